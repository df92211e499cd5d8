"""Tuning the decision thresholds on dev."""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.evaluation.curve import Curve, compute_f1

MIN_FACTS_PER_THRESHOLD = 30  # a relation with fewer dev facts uses the pooled threshold
DEFAULT_THRESHOLD = 0.5  # used if dev has no facts
_MIN_COUNTED_SCORE = 0.1
_MIN_THRESHOLD = 0.2  # A few low scores on a small dev would otherwise admit nearly any pair.


def maximize_expected_f1(scores: FloatArray) -> float:
    """Return the threshold with the best expected F1, if each of `scores` is a probability.

    A prediction raises F1 if its probability exceeds half of the best F1 (Lipton et al., 2014).

    >>> round(maximize_expected_f1(np.array([0.9, 0.9, 0.1, 0.1])), 3)
    0.45
    """
    # The sum of very many small scores would be mostly calibration error.
    correct = np.cumsum(np.sort(scores * (scores >= _MIN_COUNTED_SCORE))[::-1], dtype=np.float64)
    f1 = compute_f1(correct, np.arange(1, len(correct) + 1), correct[-1])
    return max(float(f1.max()) / 2, _MIN_THRESHOLD)


def tune_thresholds(scores: FloatArray, targets: BoolArray) -> FloatArray:
    """Return the (relations,) thresholds that maximize micro F1."""
    thresholds = np.full(scores.shape[1], DEFAULT_THRESHOLD, np.float32)
    if not targets.any():
        return thresholds
    pooled = Curve.from_scores(scores, targets)
    thresholds[:] = pooled.thresholds[pooled.f1.argmax()]
    if (weight := pooled.facts / MIN_FACTS_PER_THRESHOLD) < 1:
        # With few facts one outlier decides the threshold, so shrink it towards the optimum for
        # calibrated scores.
        expected = min(pooled.max_f1 / 2, float(np.median(scores[targets])))
        thresholds[:] = weight * thresholds + (1 - weight) * expected
    for column in np.flatnonzero(targets.sum(axis=0) >= MIN_FACTS_PER_THRESHOLD):
        curve = Curve.from_scores(scores[:, column], targets[:, column])
        # A prediction raises micro F1 if its probability of being correct exceeds F1 / 2.
        gain = curve.correct - curve.predicted * pooled.max_f1 / 2
        thresholds[column] = curve.thresholds[gain.argmax()]
    return thresholds
