"""A teacher's accuracy and bias for each relation, measured against the KB.

The KB has a random part of the stated facts, so P(in the KB) = P(stated) * coverage. P(stated) is
a logistic function of the teacher's log-odds and of a lexical model of the KB's labels. With no
facts it keeps its prior. A relation for which the teacher is not accurate enough keeps the KB's
labels alone.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.models.calibrator import Calibrator, logit
from relmine.models.calibrator_fitting import CalibrationCells, Prior, fit_calibrator
from relmine.weak_supervision.active_learning.accuracy import measure_accuracy
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.coverage import estimate_coverage

_TEACHER, _KB_MODEL = "teacher", "kb_model"
# Of the two weights and the bias. Teachers also say yes to what is plausible but not stated.
_PRIORS = [Prior(0.6, 0.25, 0.15), Prior(0.6, 0.3, 0.15), Prior(-0.4, 0.6, 0.9)]
_COVERAGE_STD = 1.0  # of its logit, between relations
_MAX_COVERAGE, _MIN_SLOPE = 0.9, 0.15
_MATCH_PRECISION = 0.9  # the prior that the only sentence of a KB fact states it
_PRIOR_MISS_RATE, _PRIOR_COUNT = 0.3, 10


@dataclass(frozen=True)
class Evidence:
    """What is known of each of some cells, besides the KB's label. Each array is (cells,)."""

    log_odds: FloatArray  # the teacher's, or NaN
    kb_logits: FloatArray  # of the lexical model of the KB, which did not train on the cell
    scores: FloatArray  # the student's probabilities

    @classmethod
    def create_unasked(cls, kb_logits: FloatArray) -> Self:
        return cls(np.full_like(kb_logits, np.nan), kb_logits, np.zeros_like(kb_logits))


@dataclass(frozen=True)
class TeacherReliability:
    calibrator: Calibrator
    kb_logit_origins: FloatArray  # (relations,) that of a typical KB fact
    miss_rates: FloatArray  # (relations,) the fraction of KB matches that the teacher rejects
    aucs: (
        FloatArray  # (relations,) of its replies on KB matches against controls; NaN with no facts
    )
    is_accurate: BoolArray  # (relations,) whether that AUC justifies further questions

    @classmethod
    def fit(cls, cells: CandidateCells, evidence: Evidence) -> Self:
        relation_count, is_asked = len(cells.relations), ~np.isnan(evidence.log_odds)
        # Only one sentence of a fact has to state it, so its best answer represents it.
        matches = np.flatnonzero(cells.is_in_kb & is_asked & ~cells.is_mirror)
        matches = matches[np.argsort(-evidence.log_odds[matches], kind="stable")]
        keys = cells.bag[matches] * relation_count + cells.relation[matches]
        matches = matches[np.unique(keys, return_index=True)[1]]
        origins = np.full(relation_count, np.nan, np.float32)
        for relation in np.unique(cells.relation[matches]):
            relation_matches = matches[cells.relation[matches] == relation]
            origins[relation] = np.median(evidence.kb_logits[relation_matches])

        rows = np.append(matches, np.flatnonzero(~cells.is_in_kb & ~cells.is_mirror))
        aucs, is_accurate = measure_accuracy(cells, evidence.log_odds, evidence.kb_logits, matches)
        rows = rows[is_accurate[cells.relation[rows]]]
        features = _build_features(cells, evidence, origins)
        sample = CalibrationCells(
            {name: values[rows] for name, values in features.items()},
            cells.relation[rows],
            cells.is_in_kb[rows],
            cells.label_rates[rows],
            np.zeros(len(rows), np.float32),
        )
        coverage = 0.0
        if sample.is_labeled.any():
            ranking = np.sum(list(sample.features.values()), axis=0)
            coverage = min(estimate_coverage(sample, ranking).value, _MAX_COVERAGE)
        calibrator = fit_calibrator(sample, _PRIORS, relation_count, coverage, _COVERAGE_STD)
        # The fit saw only the sampled facts, so the KB's coverage is higher in proportion.
        match_counts = np.bincount(cells.relation[matches], minlength=relation_count)
        calibrator.coverage[:] *= _count_facts(cells) / match_counts.clip(min=1)
        calibrator.coverage.clip(max=_MAX_COVERAGE, out=calibrator.coverage)

        is_missed = _apply(calibrator, features, cells.relation)[matches] < 0.5
        miss_rates = _estimate_miss_rates(cells.relation[matches], is_missed, relation_count)
        return cls(calibrator, origins, miss_rates, aucs, is_accurate)

    @property
    def is_trusted(self) -> BoolArray:
        """(relations,) whether the replies add to the lexical model. If not, they are ignored."""
        return self.is_accurate & (self.calibrator.weights[_TEACHER] > _MIN_SLOPE)

    def get_threshold(self, relation_index: int) -> float | None:
        """Return the log-odds from which a reply counts as yes, or None if replies are ignored."""
        if not self.is_trusted[relation_index]:
            return None
        slope = float(self.calibrator.weights[_TEACHER][relation_index])
        return (0 - float(self.calibrator.bias[relation_index])) / slope

    def correct_answers(self, cells: CandidateCells, evidence: Evidence) -> FloatArray:
        """Return P(stated) by the teacher alone, without its bias, or NaN for an unasked cell."""
        features = {
            _TEACHER: self._select_informative(cells, evidence),
            _KB_MODEL: np.zeros(len(cells), np.float32),
        }
        with np.errstate(invalid="ignore"):
            return _apply(self.calibrator, features, cells.relation)

    def compute_posteriors(self, cells: CandidateCells, evidence: Evidence) -> FloatArray:
        """Return P(stated), given the KB's label too. An unasked cell has the student's score."""
        features = _build_features(cells, evidence, self.kb_logit_origins)
        stated = _apply(self.calibrator, features, cells.relation)
        coverage = self.calibrator.coverage[cells.relation] * cells.label_rates
        if_absent = stated * (1 - coverage) / (1 - stated * coverage)
        # A teacher that rejects many KB matches may be missing them, so its "no" counts for less.
        miss_rates = self.miss_rates[cells.relation]
        prior = _MATCH_PRECISION / np.sqrt(cells.bags.sizes[cells.bag])
        if_missed = prior * miss_rates / (prior * miss_rates + 1 - prior)
        if_present = stated + (1 - stated) * if_missed
        posteriors = np.where(
            np.isnan(self._select_informative(cells, evidence)),
            np.maximum(evidence.scores * self.is_trusted[cells.relation], prior * cells.is_in_kb),
            np.where(cells.is_in_kb, if_present, if_absent),
        )
        return posteriors.astype(np.float32)

    def _select_informative(self, cells: CandidateCells, evidence: Evidence) -> FloatArray:
        """Return the log-odds, with NaN for each relation that is not trusted."""
        return np.where(self.is_trusted[cells.relation], evidence.log_odds, np.nan)


def _count_facts(cells: CandidateCells) -> IntArray:
    """Return each relation's number of bags that have both a cell and the KB's label."""
    is_match = cells.is_in_kb & ~cells.is_mirror
    facts = np.unique([cells.relation[is_match], cells.bag[is_match]], axis=1)
    return np.bincount(facts[0], minlength=len(cells.relations))


def _estimate_miss_rates(
    relations: IntArray, is_missed: BoolArray, relation_count: int
) -> FloatArray:
    misses = np.bincount(relations, is_missed, relation_count) + _PRIOR_MISS_RATE * _PRIOR_COUNT
    counts = np.bincount(relations, minlength=relation_count) + _PRIOR_COUNT
    return np.asarray(misses / counts, np.float32)


def _build_features(
    cells: CandidateCells, evidence: Evidence, origins: FloatArray
) -> dict[str, FloatArray]:
    """An unasked cell has the answer that the student predicts."""
    predicted = (logit(evidence.scores.clip(0.01, 0.99)) - _PRIORS[-1].mean) / _PRIORS[0].mean
    return {
        _TEACHER: np.where(np.isnan(evidence.log_odds), predicted, evidence.log_odds),
        _KB_MODEL: np.nan_to_num(evidence.kb_logits - origins[cells.relation]),
    }


def _apply(
    calibrator: Calibrator, features: dict[str, FloatArray], relations: IntArray
) -> FloatArray:
    return calibrator.select_relations(relations)(features)
