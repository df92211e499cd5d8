"""Bootstrap intervals for one model, and a paired bootstrap test for two.

Each has a fixed seed, and none depends on the order of the bags.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.evaluation.curve import Curve, compute_f1

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type Interval = tuple[float, float]
type _Draws = NDArray[np.float64]

_DRAW_COUNT = 1000
_MAX_SEGMENT_COUNT = 500  # a curve with more points is resampled in this many segments
_PSEUDOCOUNT = 0.5  # without it, 3 correct of 3 would have the interval (1, 1)
_WEIGHTS_PER_CHUNK = 4_000_000  # bags times draws that are in memory at once
_TIE_DECIMALS = 12  # a smaller difference is floating-point error


@dataclass(frozen=True)
class Difference:
    """One model's metric minus another's, with its 95% interval and two-sided p-value."""

    difference: float
    interval: Interval
    p_value: float


def compute_intervals(
    curve: Curve, correct_count: int, predicted_count: int, estimates: Mapping[str, float | None]
) -> dict[str, Interval]:
    """Return 95% intervals for the `estimates` of auc, precision, recall and f1 that are not None.

    This is the Bayesian bootstrap. Each prediction gets an exponential weight, so the total weight
    of a group of predictions is one draw from a gamma distribution.
    """
    rng = np.random.default_rng(0)
    counts = np.array([correct_count, predicted_count - correct_count, curve.facts - correct_count])
    hits, errors, misses = rng.gamma(counts + _PSEUDOCOUNT, size=(_DRAW_COUNT, 3)).T
    return _summarize_draws(hits, errors, misses, estimates, auc=_sample_aucs(curve, rng))


def compute_weighted_intervals(
    is_predicted: BoolArray,
    targets: BoolArray,
    weights: FloatArray,
    estimates: Mapping[str, float | None],
) -> dict[str, Interval]:
    """Like `compute_intervals` without auc, for a sample with inverse-probability `weights`."""
    rng = np.random.default_rng(0)

    def sample_totals(stratum: BoolArray, is_counted: BoolArray) -> _Draws:
        # The pseudocount is an unobserved row, which is as likely as its weight is large.
        pool = weights[stratum] if stratum.any() else weights
        pseudocount_weight = pool @ pool / pool.sum() if len(pool) else 1
        values, counts = np.unique(weights[stratum & is_counted], return_counts=True)
        draws = rng.gamma([*counts, _PSEUDOCOUNT], size=(_DRAW_COUNT, len(counts) + 1))
        return np.asarray(draws @ [*values, pseudocount_weight])

    hits, errors = sample_totals(is_predicted, targets), sample_totals(is_predicted, ~targets)
    return _summarize_draws(hits, errors, sample_totals(~is_predicted, targets), estimates)


def _summarize_draws(
    hits: _Draws,
    errors: _Draws,
    misses: _Draws,
    estimates: Mapping[str, float | None],
    **other_draws: _Draws,
) -> dict[str, Interval]:
    draws = other_draws | {
        "precision": hits / (hits + errors),
        "recall": hits / (hits + misses),
        "f1": 2 * hits / (2 * hits + errors + misses),
    }
    return {
        name: _compute_percentile_interval(draws[name], estimate)
        for name, estimate in estimates.items()
        if estimate is not None
    }


def compute_paired_differences(
    model: tuple[FloatArray, FloatArray],
    reference: tuple[FloatArray, FloatArray],
    targets: BoolArray,
    fact_counts: IntArray,
) -> dict[str, Difference]:
    """Return the "auc" and "f1" of `model` minus those of `reference`, with their uncertainty.

    Each model is a pair: (bags, relations) scores and (relations,) thresholds. `fact_counts` is
    (bags,), and includes the facts that have no column in `targets`.

    Each draw resamples whole bags with replacement, and evaluates both models on the same sample.
    Bayesian weights would not do: they are never 0, so one discordant bag would be significant.
    """
    from scipy import sparse

    outcomes = [_Outcomes(*pair, targets, int(fact_counts.sum())) for pair in (model, reference)]
    # With the models in a canonical order, swapping them exactly negates the result.
    first, second = sorted(outcomes, key=lambda outcome: outcome.estimates)
    sign = 1 if first is outcomes[0] else -1
    counts = sparse.hstack(
        [first.counts, second.counts, sparse.csr_array(fact_counts[:, None])], format="csr"
    )
    first_totals, second_totals, fact_totals = np.split(
        _resample_column_totals(counts), [first.counts.shape[1], -1], axis=1
    )
    draws = sign * (  # (2, draws)
        first.compute_draws(first_totals, fact_totals[:, 0])
        - second.compute_draws(second_totals, fact_totals[:, 0])
    )
    estimates = np.subtract(outcomes[0].estimates, outcomes[1].estimates).tolist()
    return {
        name: _summarize_difference(draws[index], estimates[index])
        for index, name in enumerate(("auc", "f1"))
    }


class _Outcomes:
    """One model's counts in each bag. AUC and F1 are functions of their column totals."""

    def __init__(
        self, scores: FloatArray, thresholds: FloatArray, targets: BoolArray, fact_count: int
    ) -> None:
        from scipy import sparse

        self.curve = Curve.from_scores(scores, targets, fact_count)
        lower_bounds = self.curve.scores[_find_segment_ends(self.curve)]  # descending
        bag_indices, columns = np.nonzero(scores >= lower_bounds.min(initial=np.inf))
        segments = np.searchsorted(-lower_bounds, -scores[bag_indices, columns])
        is_error = ~targets[bag_indices, columns]
        segment_counts = sparse.csr_array(
            (np.ones(len(segments), np.int32), (bag_indices, 2 * segments + is_error)),
            shape=(len(scores), 2 * len(lower_bounds)),
        )
        is_predicted = scores >= thresholds
        predictions = np.stack([(is_predicted & targets).sum(1), is_predicted.sum(1)], axis=1)
        # (bags, 2 * segments + 2): the hits and errors of each segment, then correct and predicted
        self.counts = sparse.hstack([segment_counts, sparse.csr_array(predictions)], format="csr")
        correct_count, predicted_count = predictions.sum(axis=0).tolist()
        self.estimates = (self.curve.auc, compute_f1(correct_count, predicted_count, fact_count))

    def compute_draws(self, totals: _Draws, fact_totals: _Draws) -> _Draws:
        """Return (2, draws): the AUC and F1 for each row of `totals`, a resampling of `counts`."""
        fact_totals = fact_totals.clip(min=1)  # A draw with no fact scores 0.
        aucs = _compute_aucs(self.curve, totals[:, 0:-2:2], totals[:, 1:-2:2], fact_totals)
        return np.stack([aucs, compute_f1(totals[:, -2], totals[:, -1], fact_totals)])


def _resample_column_totals(counts: csr_array) -> _Draws:
    """Return (draws, columns): the column totals of the rows sampled with replacement."""
    rng = np.random.default_rng(0)
    row_count, column_count = counts.shape
    # Sorting by a hash of each row's content makes the draws independent of the row order.
    row_hashes = counts @ rng.integers(2**40, size=column_count)
    transposed = counts[np.argsort(row_hashes)].astype(np.float32).T
    chunk_size = max(_WEIGHTS_PER_CHUNK // row_count, 1)
    totals = np.empty((_DRAW_COUNT, column_count))
    for start in range(0, _DRAW_COUNT, chunk_size):
        weights = np.empty((min(chunk_size, _DRAW_COUNT - start), row_count), np.float32)
        for draw in weights:
            draw[:] = np.bincount(rng.integers(row_count, size=row_count), minlength=row_count)
        totals[start : start + chunk_size] = (transposed @ weights.T).T
    return totals


def _summarize_difference(draws: _Draws, estimate: float) -> Difference:
    draws = draws.round(_TIE_DECIMALS) + 0.0  # Adding 0.0 turns -0.0 into 0.0.
    tail_count = int(min(np.sum(draws <= 0), np.sum(draws >= 0)))
    p_value = min(2 * (tail_count + 1) / (len(draws) + 1), 1.0)
    return Difference(estimate, _compute_percentile_interval(draws, estimate), p_value)


def _compute_percentile_interval(draws: _Draws, estimate: float) -> Interval:
    """Return the central 95% of `draws`, widened to include `estimate`."""
    low, high = np.quantile(draws, [0.025, 0.975]).tolist()
    return min(low, estimate), max(high, estimate)


def _sample_aucs(curve: Curve, rng: np.random.Generator) -> _Draws:
    if not len(curve.correct):
        return np.zeros(_DRAW_COUNT)
    ends = _find_segment_ends(curve)
    correct, predicted = curve.correct[ends], curve.predicted[ends]
    shape = (_DRAW_COUNT, len(ends))
    hits = rng.gamma(np.diff(correct, prepend=0), size=shape)
    error_counts = np.diff(predicted - correct, prepend=0)
    errors = rng.gamma(error_counts + _PSEUDOCOUNT / len(ends), size=shape)
    unscored = rng.gamma(curve.facts - correct[-1] + _PSEUDOCOUNT, size=_DRAW_COUNT)
    return np.clip(_compute_aucs(curve, hits, errors, hits.sum(1) + unscored), 0, 1)


def _find_segment_ends(curve: Curve) -> IntArray:
    """Return the index of the last point in each segment of `curve`."""
    point_count = len(curve.correct)
    ends = np.linspace(0, point_count - 1, min(point_count, _MAX_SEGMENT_COUNT))
    return np.asarray(ends.round(), np.int64)


def _compute_aucs(curve: Curve, hits: _Draws, errors: _Draws, fact_totals: _Draws) -> _Draws:
    """Return each draw's AUC. `hits` and `errors` are (draws, segments of `curve`)."""
    predicted_totals = (hits + errors).cumsum(1)
    precisions = hits.cumsum(1) / np.where(predicted_totals, predicted_totals, 1)
    areas = (precisions * hits).sum(1) / fact_totals
    # Merging points into segments biases the area. Remove the bias that it has on `curve` itself.
    ends = _find_segment_ends(curve)
    segment_hits = np.diff(curve.correct[ends], prepend=0)
    segmented_auc = (curve.precision[ends] * segment_hits).sum() / curve.facts
    return np.asarray(areas + curve.auc - segmented_auc)
