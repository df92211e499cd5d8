"""Fitting a trained model's argument types, calibrator and thresholds on held-out bags."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray
from relmine.data.progress import Progress
from relmine.evaluation.curve import Curve
from relmine.evaluation.target_precision import compute_dev_points, compute_expected_points
from relmine.evaluation.thresholds import maximize_expected_f1, tune_thresholds
from relmine.models.argument_types import find_type_signatures, fit_argument_types, is_imported
from relmine.models.base import Model
from relmine.models.calibrator import (
    DOCUMENT_MAX_FEATURE,
    LOGIT_FEATURE,
    SECONDARY_PREFIX,
    Calibrator,
    logit,
)
from relmine.models.calibrator_fitting import CalibrationCells, Prior, fit_calibrator
from relmine.storage.run_directory import Run
from relmine.training.score_offset import estimate_score_offset
from relmine.training.selection_bias import correct_selection_bias
from relmine.training.teacher_calibration import HeldOutCells
from relmine.weak_supervision.active_learning.teacher_labels import TeacherLabels
from relmine.weak_supervision.coverage import cross_validate_coverage, estimate_coverage
from relmine.weak_supervision.open_world import estimate_nil_label_rate

_MIN_COVERAGE_FACTS = 500  # in dev; with fewer, the coverage is cross-validated on train
_SECONDARY_FEATURE = SECONDARY_PREFIX + LOGIT_FEATURE
_WEIGHT_PRIORS = {
    LOGIT_FEATURE: Prior(1.0, 0.3, 0.1),
    DOCUMENT_MAX_FEATURE: Prior(-0.3, 0.3, 0.1),
    _SECONDARY_FEATURE: Prior(0.5, 0.3, 0.1),
    SECONDARY_PREFIX + DOCUMENT_MAX_FEATURE: Prior(-0.3, 0.3, 0.1),
}
_BIAS_PRIOR = Prior(0, 2.0, 0.4)
# A network that learned from unlabelled cells has a logit near 0 where the text is unclear. That
# is much of the evidence where dev has few facts, so these priors are narrow.
_NETWORK_PRIOR, _NETWORK_BIAS_PRIOR = Prior(0.5, 0.1, 0.04), Prior(-0.3, 0.7, 0.3)
_KB_CURVE_PRIORS, _MIN_KB_SLOPE = [Prior(1, 0.5, 0.2), Prior(0, 2, 0.6)], 0.1
_ENSEMBLE_PRIORS = Prior(0.25, 0.1, 0.03), Prior(0.4, 0.1, 0.03)


class ScoredBags(NamedTuple):
    """The calibrator's inputs and targets. All arrays are (bags, relations)."""

    bags: Bags
    features: dict[str, FloatArray]
    is_allowed: BoolArray
    targets: BoolArray

    def select_cells(self, label_rate: float = 1) -> CalibrationCells:
        label_rates = np.full(len(self.bags), label_rate, np.float32)
        return CalibrationCells.from_bags(
            self.bags, self.features, self.targets, self.is_allowed, label_rates
        )


def calibrate_on_dev(
    run: Run, model: Model, progress: Progress, teacher_labels: TeacherLabels | None = None
) -> float | None:
    """Update `model` in place. Return its AUC on dev, or None if dev has no facts."""
    argument_types = fit_argument_types(run, model.relation_ids)
    model.argument_types = replace(argument_types, signatures=find_type_signatures(run))
    dev = _score_bags(model, run.bags("dev"), progress)
    has_dev_facts = bool(dev.targets[dev.is_allowed].any())
    # An imported run's dev has complete labels, which are better than a teacher's.
    if not (teacher_labels and len(teacher_labels.held_out.instance)) or (
        is_imported(run) and has_dev_facts
    ):
        teacher_labels = None
    uses_kb = ~teacher_labels.is_trusted if teacher_labels else np.True_
    if uses_kb.any():
        _calibrate_on_kb(run, model, dev, uses_kb, progress)
    if teacher_labels:
        held_out = HeldOutCells.score(run, model, teacher_labels, progress)
        _calibrate_on_teacher(run, model, dev, held_out)
    if not dev.targets.any():
        return None
    kb_scores = model.calibrator.to_kb_probabilities(
        model.calibrator(dev.features) * dev.is_allowed
    )
    return Curve.from_scores(kb_scores, dev.targets).auc


def _calibrate_on_kb(
    run: Run, model: Model, dev: ScoredBags, is_included: BoolArray | np.bool_, progress: Progress
) -> None:
    """Fit on the relations of `is_included`, since a teacher's labels shift the others' logits."""
    dev = dev._replace(is_allowed=dev.is_allowed & is_included)
    if is_imported(run) or not dev.targets[dev.is_allowed].any():  # There is no coverage to fit.
        priors = [*(_WEIGHT_PRIORS[name] for name in dev.features), _BIAS_PRIOR]
        model.calibrator = fit_calibrator(dev.select_cells(), priors, len(model.relations))
        scores = model.calibrator(dev.features) * dev.is_allowed
        model.thresholds = tune_thresholds(scores, dev.targets)
        model.dev_points = compute_dev_points(scores, dev.targets)
        return
    assert model.argument_types
    nil_bags = run.bags("calibration")
    is_allowed = model.argument_types.get_allowed_relations(nil_bags.head, nil_bags.tail)
    has_relation = (is_allowed & is_included).any(axis=1)
    nil = _score_bags(model, nil_bags.select_bags(np.flatnonzero(has_relation)), progress)
    _calibrate_for_truth(run, model, dev, nil._replace(is_allowed=nil.is_allowed & is_included))


def _score_bags(model: Model, bags: Bags, progress: Progress) -> ScoredBags:
    instance_outputs = model.score_instances(bags, progress, "Calibrating on dev")
    features = model.compute_features(bags, instance_outputs)
    is_allowed = model.get_allowed_relations(bags, instance_outputs)
    return ScoredBags(bags, features, is_allowed, bags.build_targets(model.relation_ids))


def _calibrate_for_truth(run: Run, model: Model, dev: ScoredBags, nil: ScoredBags) -> None:
    """Calibrate on the KB pairs of `dev` and the unlabelled pairs of `nil`."""
    first, second = dev.select_cells(), nil.select_cells(estimate_nil_label_rate(run))
    cells = CalibrationCells(
        {name: np.append(first.features[name], second.features[name]) for name in dev.features},
        *map(np.append, first[1:], second[1:], strict=True),
    )
    priors = _select_priors(model, cells.features)
    if cells.is_labeled.sum() < _MIN_COVERAGE_FACTS and run.funnel["train_facts"]:
        assert model.argument_types
        coverage, log_size = cross_validate_coverage(run, model.argument_types)
    else:
        weights = np.array([prior.mean for prior in priors[:-1]], np.float32)
        coverage, log_size = estimate_coverage(cells, weights @ [*cells.features.values()])
    cells = cells._replace(log_size=cells.log_size - np.float32(log_size))
    calibrator = fit_calibrator(cells, priors, len(model.relations), coverage)
    calibrator = correct_selection_bias(
        calibrator, coverage, cells, priors if model.is_neural else None
    )
    offset = estimate_score_offset(run)
    calibrator = replace(calibrator, bias=calibrator.bias + np.float32(offset), offset=offset)
    dev_scores, nil_scores = (calibrator(part.features) * part.is_allowed for part in (dev, nil))
    calibrator = _attach_coverage(
        calibrator, np.vstack([dev_scores, nil_scores]), np.vstack([dev.targets, nil.targets])
    )
    model.calibrator = replace(calibrator, kb_curve=_fit_kb_curve(dev, dev_scores))
    scores = np.append(dev_scores[dev.is_allowed], nil_scores[nil.is_allowed])
    model.dev_points = compute_expected_points(scores)
    model.thresholds = np.full_like(model.thresholds, maximize_expected_f1(scores))


def _calibrate_on_teacher(run: Run, model: Model, dev: ScoredBags, held_out: HeldOutCells) -> None:
    """A relation for which the teacher is not trusted keeps the calibration that `model` has."""
    calibrator, offset = held_out.fit_calibrator(), estimate_score_offset(run)
    calibrator = replace(calibrator, bias=calibrator.bias + np.float32(offset), offset=offset)
    if (is_kept := ~held_out.labels.is_trusted).any():
        calibrator.bias[is_kept] = model.calibrator.bias[is_kept]
        for name, weights in calibrator.weights.items():
            weights[is_kept] = model.calibrator.weights[name][is_kept]
    scores, cells = held_out.compute_scores(calibrator), held_out.cells
    is_relation = cells.relation[:, None] == np.arange(len(model.relations))
    calibrator = _attach_coverage(
        calibrator, scores[:, None] * is_relation, cells.is_in_kb[:, None]
    )
    if dev.targets.any():
        kb_curve = _fit_kb_curve(dev, calibrator(dev.features) * dev.is_allowed)
        calibrator = replace(calibrator, kb_curve=kb_curve)
    model.calibrator, model.held_out_answers = calibrator, held_out.cross_validate_answers(offset)
    model.dev_points = compute_expected_points(scores)
    model.thresholds = np.full_like(model.thresholds, maximize_expected_f1(scores))


def _select_priors(model: Model, features: dict[str, FloatArray]) -> list[Prior]:
    if not model.is_neural:
        return [_WEIGHT_PRIORS[LOGIT_FEATURE], _BIAS_PRIOR]
    if not model.secondary_model:
        return [_NETWORK_PRIOR, _NETWORK_BIAS_PRIOR]
    # The secondary model's logits have no fixed origin, so match their quantile to the network's.
    origin = float(np.quantile(features[_SECONDARY_FEATURE], np.mean(features[LOGIT_FEATURE] < 0)))
    bias = _NETWORK_BIAS_PRIOR.mean - _ENSEMBLE_PRIORS[1].mean * origin
    return [*_ENSEMBLE_PRIORS, replace(_NETWORK_BIAS_PRIOR, mean=bias)]


def _fit_kb_curve(dev: ScoredBags, scores: FloatArray) -> FloatArray:
    """Return `Calibrator.kb_curve`, with which held-out evaluation ranks across relations."""
    cells = dev._replace(features={LOGIT_FEATURE: logit(scores)}).select_cells()
    curve = fit_calibrator(cells, _KB_CURVE_PRIORS, scores.shape[1])
    return np.stack([curve.weights[LOGIT_FEATURE].clip(min=_MIN_KB_SLOPE), curve.bias])


def _attach_coverage(calibrator: Calibrator, scores: FloatArray, targets: BoolArray) -> Calibrator:
    """Return `calibrator` with each relation's ratio of labels to expected facts."""
    # Weighting by the score keeps the many low-scoring cells from deciding the ratio.
    labeled, expected = (scores * targets).sum(axis=0), (scores**2).sum(axis=0)
    pooled = labeled.sum() / max(expected.sum(), 1e-9)
    coverage = ((labeled + 5 * pooled) / (expected + 5)).clip(1e-3, 1)
    return replace(calibrator, coverage=coverage.astype(np.float32))
