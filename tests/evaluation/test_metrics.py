"""Curves, metrics and thresholds, on synthetic scores."""

from dataclasses import asdict

import numpy as np
import pytest
from sklearn import metrics as sk

from relmine.data.relations import Relation
from relmine.evaluation.curve import Curve, compute_precision_at
from relmine.evaluation.metrics import compute_metrics
from relmine.evaluation.thresholds import tune_thresholds

RELATIONS = [Relation(name, name) for name in "abc"]


def generate_scores(seed, bag_count=600):
    """Return scores that correlate with the targets and have many ties, and the targets."""
    rng = np.random.default_rng(seed)
    targets = rng.random((bag_count, 3)) < [0.2, 0.1, 0.08]
    scores = (rng.random(targets.shape) + targets * np.array([0.6, 0.4, 0.2])) / 1.6
    return scores.round(2).astype(np.float32), targets


def test_metrics_match_hand_computed_values():
    # The ranking is hit, error, hit, error, hit. A fourth fact has an unlearned relation.
    scores = np.array([[0.9, 0.1, 0.05], [0.8, 0.7, 0.6], [0.4, 0.2, 0.05]], np.float32)
    targets = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]], bool)
    result = compute_metrics(scores, targets, RELATIONS, np.full(3, 0.5), {"d": 1}, 8)
    assert result.auc == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    assert result.max_f1 == pytest.approx(2 * 3 / (5 + 4))
    assert (result.precision, result.recall, result.f1) == (0.5, 0.5, 0.5)
    assert result.macro_f1 == pytest.approx((0.5 + 1 + 0) / 3)
    assert result.recall_of_all_heldout == 0.25
    assert result.p_at == {"100": None, "200": None, "300": None}
    assert (result.per_relation["c"].predicted, result.per_relation["c"].f1) == (1, None)


@pytest.mark.parametrize("seed", range(5))
def test_metrics_match_scikit_learn(seed):
    scores, targets = generate_scores(seed)
    thresholds = np.array([0.5, 0.6, 0.55], np.float32)
    result = compute_metrics(scores, targets, RELATIONS, thresholds, {}, 0)
    precision, recall, _ = sk.precision_recall_curve(targets.ravel(), scores.ravel())
    assert result.auc == pytest.approx(sk.average_precision_score(targets, scores, average="micro"))
    assert result.max_f1 == pytest.approx((2 * precision * recall / (precision + recall)).max())
    for actual, average in ((result.f1, "micro"), (result.macro_f1, "macro")):
        assert actual == pytest.approx(sk.f1_score(targets, scores >= thresholds, average=average))
    expected = sk.average_precision_score(targets[:, 1], scores[:, 1])
    assert result.per_relation["b"].auc == pytest.approx(expected)


def test_metrics_are_independent_of_row_order():
    scores, targets = generate_scores(0)
    order = np.random.default_rng(1).permutation(len(scores))
    first, second = (
        asdict(compute_metrics(scores[rows], targets[rows], RELATIONS, np.full(3, 0.5), {}, 0))
        for rows in (slice(None), order)
    )
    assert first == second


def test_precision_at_k_averages_ties_at_cutoff():
    scores, targets = np.array([0.9, 0.5, 0.5, 0.5, 0.5]), np.array([1, 1, 0, 0, 0], bool)
    assert compute_precision_at(3, scores, targets) == pytest.approx((1 + 2 * 0.25) / 3)


@pytest.mark.parametrize("seed", range(5))
def test_tuned_thresholds_reach_f1_of_best_shared_threshold(seed):
    scores, targets = generate_scores(seed)
    f1 = sk.f1_score(targets, scores >= tune_thresholds(scores, targets), average="micro")
    assert f1 >= Curve.from_scores(scores, targets).max_f1 - 1e-9


def test_threshold_is_robust_to_outlier_among_few_facts():
    def tune_threshold(positive_scores, negative_scores):
        scores = np.array([*positive_scores, *negative_scores], np.float32)[:, None]
        return tune_thresholds(scores, np.arange(len(scores))[:, None] < len(positive_scores))[0]

    assert 0.3 < tune_threshold([0.99] * 12 + [0.12], [0.08] * 50) < 0.5
    assert tune_threshold([0.99] * 40 + [0.12], [0.08] * 50) == pytest.approx(0.1)
    assert 0.02 < tune_threshold([0.2] * 5, [0.02] * 50) < 0.2  # an underconfident model
