"""Estimating precision from reviewers' annotations of a sample that is stratified by score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from relmine.evaluation.bootstrap import Interval

_DRAW_COUNT = 20_000
_TAIL_PROBABILITY = 0.025


class Stratum(NamedTuple):
    size: int
    accepted: int  # in the random sample, as are the next two
    rejected: int
    skipped: int
    unsampled_accepted: int = 0  # annotated outside the random sample, as is the next
    unsampled_rejected: int = 0


@dataclass(frozen=True)
class ReviewedPrecision:
    source: str  # the name of the batch of facts
    facts: int  # the number that the KB lacks
    known: int
    accepted: int  # in the sample or before the batch was opened, as are the next two
    rejected: int
    skipped: int
    precision: float  # of the facts that the KB lacks
    interval: Interval
    overall: float  # with the known facts counted as correct, as in held-out precision
    overall_interval: Interval

    @classmethod
    def from_strata(
        cls,
        source: str,
        strata: Sequence[Stratum],
        known_count: int,
        earlier: Stratum | None = None,
    ) -> Self | None:
        """Estimate the precision, or return None if `strata` has facts and no sampled annotation.

        `earlier` counts the facts that were annotated before the batch was opened. They count as
        annotated, but do not predict the others, since the model may have been trained on them.

        >>> strata = [Stratum(30, 9, 1, 0), Stratum(10, 5, 5, 0)]
        >>> ReviewedPrecision.from_strata("", strata, 40).overall
        0.9
        """
        counts = np.array([*strata, earlier or Stratum(0, 0, 0, 0)], int)
        sizes, accepted, rejected, skipped, unsampled_accepted, unsampled_rejected = counts.T
        annotated = accepted + rejected
        predictive = slice(-1) if sizes[:-1].any() else slice(None)
        if not annotated[predictive].any():
            return None
        pooled_rate = accepted[predictive].sum() / annotated[predictive].sum()
        rates = np.where(annotated, accepted / annotated.clip(min=1), pooled_rate)
        minimum, maximum = accepted + unsampled_accepted, sizes - rejected - unsampled_rejected
        correct_count = float(np.clip(rates * sizes, minimum, maximum).sum())
        # Skipped facts may be the hard ones, so each bound assumes the worst case for them.
        sampled, fact_count = annotated + skipped, int(sizes.sum())
        low = max(_compute_lower_bound(sizes, sampled, accepted), int(minimum.sum()))
        high = min(fact_count - _compute_lower_bound(sizes, sampled, rejected), int(maximum.sum()))
        totals = (correct_count, min(low, correct_count), max(high, correct_count))
        new = [total / fact_count for total in totals]
        overall = [(known_count + total) / (known_count + fact_count) for total in totals]
        return cls(
            source=source,
            facts=fact_count,
            known=known_count,
            accepted=int(accepted.sum()),
            rejected=int(rejected.sum()),
            skipped=int(skipped.sum()),
            precision=new[0],
            interval=(new[1], new[2]),
            overall=overall[0],
            overall_interval=(overall[1], overall[2]),
        )


def _compute_lower_bound(sizes: np.ndarray, sampled: np.ndarray, successes: np.ndarray) -> int:
    """Return a lower confidence bound on the number of successes in all strata.

    For one stratum, this beta-binomial quantile is the exact hypergeometric (Clopper-Pearson)
    bound. Several strata are pooled with Kish's effective sample size. A stratum with no sampled
    fact adds no successes.
    """
    unsampled = np.where(sampled, sizes - sampled, 0)
    weights = unsampled / sampled.clip(min=1)  # unsampled facts per sampled fact
    success_weight, failure_weight = weights @ successes, weights @ (sampled - successes)
    if not success_weight:
        return int(successes.sum())
    scale = unsampled.sum() / (weights**2 @ sampled)
    rng = np.random.default_rng(0)
    rates = rng.beta(scale * success_weight, scale * failure_weight + 1, _DRAW_COUNT)
    draws = rng.binomial(unsampled.sum(), rates)
    return int(successes.sum() + np.quantile(draws, _TAIL_PROBABILITY, method="lower"))
