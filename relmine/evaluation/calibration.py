"""Reliability bins, which compare scores with the observed precision."""

from dataclasses import dataclass

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.evaluation.curve import EXCLUDED

_BIN_COUNT = 10


@dataclass(frozen=True)
class ReliabilityBin:
    """The predictions with a score from `low` up to `high`."""

    low: float
    high: float
    predictions: int
    correct: int
    mean_score: float
    precision: float


def compute_reliability_bins(scores: FloatArray, targets: BoolArray) -> list[ReliabilityBin]:
    """Return the non-empty bins, in ascending order of score."""
    scores, targets = scores[scores > EXCLUDED], targets[scores > EXCLUDED]
    bin_indices = np.minimum(scores * _BIN_COUNT, _BIN_COUNT - 1).astype(np.int8)
    sizes, score_sums, correct_counts = (
        np.bincount(bin_indices, weights) for weights in (None, scores, targets)
    )
    return [
        ReliabilityBin(
            low=index / _BIN_COUNT,
            high=(index + 1) / _BIN_COUNT,
            predictions=int(size),
            correct=int(correct_counts[index]),
            mean_score=float(score_sums[index] / size),
            precision=float(correct_counts[index] / size),
        )
        for index, size in enumerate(sizes)
        if size
    ]
