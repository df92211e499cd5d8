from dataclasses import replace

import numpy as np
import pytest

from relmine import RelmineError
from relmine.data.bags import NIL_ENTITY, NIL_VALUE
from relmine.evaluation.curve import Curve
from relmine.evaluation.target_precision import (
    compute_dev_points,
    compute_expected_points,
    select_thresholds,
)
from relmine.evaluation.thresholds import maximize_expected_f1
from relmine.models.argument_types import ArgumentTypes
from relmine.models.calibrator import Calibrator, sigmoid
from relmine.models.calibrator_fitting import (
    CalibrationCells,
    Prior,
    fit_calibrator,
)
from relmine.training.score_offset import fit_offset
from relmine.training.selection_bias import correct_selection_bias
from relmine.weak_supervision.coverage import estimate_coverage

WEIGHT_PRIOR, BIAS_PRIOR = Prior(1, 0.3, 0.1), Prior(0, 2, 0.4)


def generate_logits(bag_count, seed=0):
    """Return scaled and shifted logits, targets sampled from the true probabilities, and those."""
    rng = np.random.default_rng(seed)
    true_logits = rng.normal(-1, 2.5, (bag_count, 3)).astype(np.float32)
    return (
        2 * true_logits + np.float32([3, 3, 5]),
        rng.random(true_logits.shape) < sigmoid(true_logits),
        sigmoid(true_logits),
    )


def build_cells(features, targets, mask=None):
    mask = np.ones_like(targets) if mask is None else mask
    ones, inputs = np.ones(mask.sum()), {name: row[mask] for name, row in features.items()}
    return CalibrationCells(inputs, np.nonzero(mask)[1], targets[mask], ones, 0 * ones)


def test_calibrator_recovers_the_true_probabilities():
    logits, targets, probabilities = generate_logits(8000)
    noise = np.random.default_rng(1).normal(size=logits.shape).astype(np.float32)
    features = {"own": logits, "partner_own": noise}
    calibrator = fit_calibrator(
        build_cells(features, targets), [*[WEIGHT_PRIOR] * 2, BIAS_PRIOR], 3
    )
    assert np.abs(calibrator(features) - probabilities).mean() < 0.02
    assert np.abs(calibrator.weights["partner_own"]).max() < 0.08


def test_rare_relation_stays_near_the_shared_weights():
    logits, targets, _ = generate_logits(8000)
    mask = np.ones_like(targets)
    mask[3:, 2], targets[:3, 2] = False, True
    calibrator = fit_calibrator(
        build_cells({"own": logits}, targets, mask), [WEIGHT_PRIOR, BIAS_PRIOR], 3
    )
    assert calibrator.bias[2] == pytest.approx(calibrator.bias[:2].mean(), abs=0.5)


@pytest.mark.parametrize("coverage", [0.15, 0.5])
def test_true_probabilities_are_recovered_from_a_fraction_of_the_labels(coverage):
    logits, is_stated, probabilities = generate_logits(8000)
    targets = is_stated & (np.random.default_rng(1).random(is_stated.shape) < coverage)
    cells = build_cells({"own": logits}, targets)
    estimate, _ = estimate_coverage(cells, probabilities.ravel())
    assert estimate == pytest.approx(coverage, rel=0.15)
    scores = fit_calibrator(cells, [WEIGHT_PRIOR, BIAS_PRIOR], 3, estimate)({"own": logits})
    assert np.abs(scores - probabilities).mean() < 0.06

    predicted = scores >= maximize_expected_f1(scores.ravel())
    f1 = 2 * np.sum(predicted & is_stated) / (predicted.sum() + is_stated.sum())
    assert f1 > Curve.from_scores(probabilities, is_stated).max_f1 - 0.015
    thresholds = select_thresholds(0.8, np.zeros(3), compute_expected_points(scores.ravel()))
    assert is_stated[scores >= thresholds].mean() == pytest.approx(0.8, abs=0.08)


def test_unlabeled_cells_with_no_chance_of_a_label_do_not_lower_the_coverage():
    logits, targets, probabilities = generate_logits(2000)
    is_nil = np.arange(targets.size).reshape(targets.shape) % 2 == 0
    cells = build_cells({"own": logits}, targets & ~is_nil)
    assert estimate_coverage(cells, probabilities.ravel())[0] < 0.5
    cells = cells._replace(label_rate=1.0 - is_nil.ravel())
    assert estimate_coverage(cells, probabilities.ravel())[0] > 0.85


@pytest.mark.parametrize(
    ("fitted_bias", "coverage", "has_priors", "expected_bias"),
    [(-4, 1, True, -4), (-4, 0.5, True, 0), (-4, 0.2, False, -3), (2, 0.4, True, 2.5)],
)
def test_selection_bias_correction_grows_with_incompleteness_and_never_lowers_scores(
    fitted_bias, coverage, has_priors, expected_bias
):
    logits, targets, _ = generate_logits(200)
    fitted = replace(Calibrator.create_identity(3), bias=np.full(3, fitted_bias, np.float32))
    cells, priors = build_cells({"own": logits}, targets), [WEIGHT_PRIOR, BIAS_PRIOR]
    corrected = correct_selection_bias(fitted, coverage, cells, priors if has_priors else None)
    assert corrected.bias == pytest.approx([expected_bias] * 3)


def test_annotations_move_the_offset_from_its_prior_to_the_planted_value():
    _, is_true, probabilities = generate_logits(400)
    logits, is_true = np.log(probabilities / (1 - probabilities)).ravel() + 1, is_true.ravel()
    assert fit_offset(logits[:0], is_true[:0]) == 0
    assert fit_offset(logits, is_true) == pytest.approx(-1, abs=0.2)


@pytest.mark.parametrize("precision", [0.6, 0.8, 0.9])
def test_target_precision_holds_on_new_data(precision):
    (_, dev_targets, dev_scores), (_, targets, scores) = (
        generate_logits(4000),
        generate_logits(4000, seed=1),
    )
    thresholds = select_thresholds(
        precision, np.zeros(3, np.float32), compute_dev_points(dev_scores, dev_targets)
    )
    assert targets[scores >= thresholds].mean() == pytest.approx(precision, abs=0.03)


def test_unreachable_precision_is_rejected():
    _, targets, scores = generate_logits(10)
    for precision, points, message in (
        (0.9, compute_dev_points(scores, targets), "too few for --precision"),
        (0.9, compute_dev_points(scores, targets & False), "dev has 0 facts"),
        (0.9, [(0.9, 10, 10), (0.5, 100, 71)], "Ask for 0.71 or less"),
        (90, [], "between 0 and 1"),
        (0.9, None, "train` again"),
    ):
        with pytest.raises(RelmineError, match=message):
            select_thresholds(precision, np.zeros(3), points)


def test_argument_types_exclude_only_types_that_the_facts_contradict(tmp_path):
    """People 0-49 are born in towns 50-99, on date 101, and know people. Towns lie in towns.

    100 is an entity of a rare type.
    """
    types, people = np.array([0] * 50 + [1] * 50 + [2, -1]), np.arange(50)
    facts = [(p, 0, p + 50) for p in people] + [(p + 50, 1, 99 - p) for p in people]
    facts += [(p, 2, 101) for p in people] + [(p, 3, 49 - p) for p in people]
    ArgumentTypes.fit(types, np.arange(102) == 101, np.array(facts), 4).save(tmp_path)
    pairs = {
        (3, 60): [True, False, False],
        (3, 4): [False, False, False],
        (60, 70): [False, True, False],
        (100, 60): [True, True, False],
        (NIL_ENTITY, NIL_ENTITY): [True, True, False],
        (3, NIL_VALUE): [False, False, True],
    }
    is_allowed = ArgumentTypes.load(tmp_path).get_allowed_relations(*np.array(list(pairs)).T)
    assert is_allowed[:, :3].tolist() == list(pairs.values())
