"""Selecting the threshold that reaches a target precision on dev."""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.errors import RelmineError
from relmine.evaluation.curve import Curve, downsample_points

MIN_DEV_PREDICTIONS = 50  # with fewer, the error of a precision estimate exceeds 0.1

# A threshold, the number of dev predictions that reach it, and the number of correct ones,
# which is an expectation if the labels are incomplete.
type DevPoint = tuple[float, int, float]

_MAX_POINT_COUNT = 500
_MIN_SCORE = 0.05


def compute_dev_points(scores: FloatArray, targets: BoolArray) -> list[DevPoint]:
    """Return the dev curve that a model saves, so that it can select a threshold with no run."""
    curve = Curve.from_scores(scores, targets)
    columns = (curve.thresholds, curve.predicted, curve.correct)
    points = list(zip(*(column[curve.scores > 0].tolist() for column in columns), strict=True))
    return downsample_points(points, _MAX_POINT_COUNT)


def compute_expected_points(scores: FloatArray) -> list[DevPoint]:
    """Like `compute_dev_points`, with each of `scores` as the probability of a correct label.

    >>> compute_expected_points(np.array([0.5, 1, 0.5, 0]))
    [(1.0, 1, 1.0), (0.5, 3, 2.0)]
    """
    levels, counts = (
        values[::-1] for values in np.unique(scores[scores >= _MIN_SCORE], return_counts=True)
    )
    columns = (levels, np.cumsum(counts), np.cumsum(levels * counts).round(2))
    points = list(zip(*(column.tolist() for column in columns), strict=True))
    return downsample_points(points, _MAX_POINT_COUNT)


def check_precision(precision: float | None) -> None:
    if precision is not None and not 0 < precision < 1:
        raise RelmineError(f"--precision is between 0 and 1, such as 0.9, and not {precision:g}.")


def select_thresholds(
    target_precision: float | None, default_thresholds: FloatArray, points: list[DevPoint] | None
) -> FloatArray:
    """Return the lowest threshold with `target_precision` on dev, for every relation.

    Relations can share it because their scores are calibrated.

    >>> points = [(0.9, 60, 57), (0.75, 100, 81), (0.5, 200, 120)]
    >>> select_thresholds(0.8, np.zeros(2), points).tolist()
    [0.75, 0.75]
    """
    check_precision(target_precision)
    if target_precision is None:
        return default_thresholds
    if points is None:
        raise RelmineError("--precision needs a calibrated model. Run `relmine train` again.")
    candidates = [
        (threshold, correct / predicted)
        for threshold, predicted, correct in points
        if predicted >= MIN_DEV_PREDICTIONS
    ]
    if not candidates:
        fact_count = round(points[-1][2]) if points else 0
        raise RelmineError(
            f"The data are too few for --precision: dev has {fact_count} facts, and measuring "
            f"precision needs {MIN_DEV_PREDICTIONS} predictions. Add text or facts, or omit "
            "--precision to use the thresholds with the best F1."
        )
    thresholds = [threshold for threshold, precision in candidates if precision >= target_precision]
    if thresholds:
        return np.full_like(default_thresholds, thresholds[-1])
    max_precision = int(100 * max(precision for _, precision in candidates)) / 100
    raise RelmineError(
        f"The data are too few for a precision of {target_precision:g}: no threshold with "
        f"{MIN_DEV_PREDICTIONS} dev predictions reaches it. Ask for {max_precision:g} or less, or "
        "add text or facts."
    )
