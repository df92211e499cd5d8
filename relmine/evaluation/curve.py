"""The precision-recall curve of one ranking."""

from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from relmine.data.bags import BoolArray, FloatArray, IntArray

EXCLUDED = np.float32("-inf")  # the score of a cell that counts as neither a hit nor an error


@dataclass(frozen=True)
class Curve:
    """One point for each distinct score of a true fact, in descending order.

    Precision only falls between those points. Ties share a point, so row order is irrelevant.

    >>> curve = Curve.from_scores(np.array([0.9, 0.8, 0.7]), np.array([True, False, True]))
    >>> round(curve.auc, 4), curve.max_f1
    (0.8333, 0.8)
    """

    scores: FloatArray
    next_scores: FloatArray  # the next lower score of any prediction, or 0
    predicted: IntArray  # the number of predictions with at least this score
    correct: IntArray
    facts: int  # the denominator of recall

    @classmethod
    def from_scores(
        cls, scores: FloatArray, targets: BoolArray, fact_count: int | None = None
    ) -> Curve:
        """Pass `fact_count` if some true facts have no score."""
        sorted_scores, fact_scores = np.sort(scores, axis=None), np.sort(scores[targets])
        levels = np.unique(fact_scores)[::-1]
        lower_counts = np.searchsorted(sorted_scores, levels)
        return cls(
            scores=levels,
            next_scores=np.where(lower_counts > 0, sorted_scores[lower_counts - 1], 0),
            predicted=len(sorted_scores) - lower_counts,
            correct=len(fact_scores) - np.searchsorted(fact_scores, levels),
            facts=len(fact_scores) if fact_count is None else fact_count,
        )

    @property
    def thresholds(self) -> FloatArray:
        """The midpoint between each point's score and the next lower score."""
        midpoints = (self.next_scores + self.scores) / 2
        return np.maximum(midpoints, np.nextafter(self.next_scores, np.float32(1)))

    @property
    def precision(self) -> NDArray[np.float64]:
        return self.correct / self.predicted

    @property
    def recall(self) -> NDArray[np.float64]:
        return self.correct / self.facts

    @property
    def f1(self) -> NDArray[np.float64]:
        return compute_f1(self.correct, self.predicted, self.facts)

    @property
    def auc(self) -> float:
        """The area under the precision-recall step function: the average precision."""
        return float(np.sum(self.precision * np.diff(self.recall, prepend=0)))

    @property
    def max_f1(self) -> float:
        return float(self.f1.max(initial=0))


@overload
def compute_f1(correct: int, predicted: int, facts: int) -> float: ...
@overload
def compute_f1(correct: NDArray[Any], predicted: Any, facts: Any) -> NDArray[np.float64]: ...
def compute_f1(correct: Any, predicted: Any, facts: Any) -> Any:
    """Return F1 from three counts, or from arrays of counts."""
    return 2 * correct / (predicted + facts)


def compute_precision_at(k: int, scores: FloatArray, targets: BoolArray) -> float | None:
    """Return the precision in the top `k`, or None if there are fewer predictions.

    Predictions that tie at the cutoff are averaged.
    """
    if np.count_nonzero(scores > EXCLUDED) < k:
        return None
    cutoff = np.partition(scores, scores.size - k, axis=None)[scores.size - k]
    top_targets, tied_targets = targets[scores > cutoff], targets[scores == cutoff]
    return float((top_targets.sum() + tied_targets.mean() * (k - len(top_targets))) / k)


def downsample_points[Point](points: list[Point], max_count: int) -> list[Point]:
    """Return at most `max_count` evenly spaced points, including the last.

    >>> downsample_points([1, 2, 3, 4, 5, 6], 4)
    [2, 4, 6]
    """
    return points[:: -(len(points) // max_count + 1)][::-1]
