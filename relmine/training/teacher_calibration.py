"""Calibrating a model on the posteriors of held-out cells, which a teacher has checked."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray
from relmine.data.held_out_answers import HeldOutAnswers
from relmine.data.progress import Progress
from relmine.models.base import Model
from relmine.models.calibrator import (
    DOCUMENT_MAX_FEATURE,
    LOGIT_FEATURE,
    SECONDARY_PREFIX,
    Calibrator,
)
from relmine.models.calibrator_fitting import CalibrationCells, Prior, fit_calibrator
from relmine.storage.run_directory import Run
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.active_learning.teacher_labels import HELD_OUT_SPLITS, TeacherLabels

_SINGLE_PRIOR, _BIAS_PRIOR = Prior(0.8, 0.3, 0.1), Prior(0, 2.0, 0.3)
_ENSEMBLE_PRIORS = {
    LOGIT_FEATURE: Prior(0.5, 0.15, 0.05),
    SECONDARY_PREFIX + LOGIT_FEATURE: Prior(0.4, 0.1, 0.05),
}
_DOCUMENT_MAX_PRIOR = Prior(-0.2, 0.2, 0.05)
_FOLD_COUNT = 5


@dataclass(frozen=True)
class HeldOutCells:
    """A model's features on the cells of `labels.held_out`. Each array is (cells,)."""

    labels: TeacherLabels
    cells: CandidateCells
    features: dict[str, FloatArray]
    is_allowed: BoolArray

    @classmethod
    def score(cls, run: Run, model: Model, labels: TeacherLabels, progress: Progress) -> Self:
        bags: Bags = run.bags(*HELD_OUT_SPLITS)
        held_out = labels.held_out
        cells = CandidateCells(run, bags, model.relations, held_out.instance, held_out.relation)
        singletons, rows = cells.distinct_instances
        outputs = model.score_instances(singletons, progress, "Calibrating on held-out answers")
        features = model.compute_features(singletons, outputs)
        return cls(
            labels,
            cells,
            {name: values[rows, cells.relation] for name, values in features.items()},
            model.get_allowed_relations(singletons, outputs)[rows, cells.relation],
        )

    def compute_scores(self, calibrator: Calibrator) -> FloatArray:
        return calibrator.select_relations(self.cells.relation)(self.features) * self.is_allowed

    def fit_calibrator(self, mask: BoolArray | bool = True) -> Calibrator:
        """Fit on the cells of `mask`, weighted as they were sampled."""
        labels = self.labels.held_out
        weights = labels.weight * self.is_allowed * mask * self.labels.is_trusted[labels.relation]
        # The weights of the sample do not make it larger.
        weights /= np.mean([*weights[labels.is_answered & (weights > 0)], 1])
        rows = np.flatnonzero(weights)
        sample = CalibrationCells(
            {name: values[rows] for name, values in self.features.items()},
            labels.relation[rows],
            labels.posterior[rows],
            np.ones(len(rows), np.float32),
            np.zeros(len(rows), np.float32),
        )
        is_ensemble = SECONDARY_PREFIX + LOGIT_FEATURE in self.features
        logit_priors = _ENSEMBLE_PRIORS if is_ensemble else {LOGIT_FEATURE: _SINGLE_PRIOR}
        priors = [
            _DOCUMENT_MAX_PRIOR if name.endswith(DOCUMENT_MAX_FEATURE) else logit_priors[name]
            for name in self.features
        ]
        relation_count = len(self.cells.relations)
        return fit_calibrator(
            sample, [*priors, _BIAS_PRIOR], relation_count, cell_weights=weights[rows]
        )

    def cross_validate_answers(self, offset: float) -> HeldOutAnswers:
        """Score each answered cell with a calibrator that was fitted without its sentence."""
        labels, scores = self.labels.held_out, np.zeros(len(self.cells), np.float32)
        folds = self.cells.bags.sentence[self.cells.instance] % _FOLD_COUNT
        for fold in range(_FOLD_COUNT):
            calibrator = self.fit_calibrator(folds != fold)
            calibrator = replace(calibrator, bias=calibrator.bias + np.float32(offset))
            scores[folds == fold] = self.compute_scores(calibrator)[folds == fold]
        rows = np.flatnonzero(labels.is_answered & (labels.weight > 0))
        return HeldOutAnswers(
            self.labels.summary.name,
            self.labels.descriptions,
            labels.relation[rows],
            scores[rows],
            labels.answer[rows] >= 0.5,
            labels.weight[rows],
        )
