"""Uncertainty sampling, for the review's informative queue and for `distill`'s sheet."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from relmine.data.bags import BoolArray, IntArray


@dataclass(frozen=True)
class UncertaintySampler:
    """Selects facts in order of the distance of their scores from 0.5.

    >>> sampler = UncertaintySampler(score_range=(0.3, 0.7), limit=2)
    >>> sampler.select_indices(np.array([0.9, 0.35, 0.55, 0.4])).tolist()
    [2, 3]
    """

    score_range: tuple[float, float] | None = None  # half-open; other scores are excluded
    limit: int | None = None

    def select_indices(
        self,
        scores: NDArray[np.floating],
        groups: Sequence[Hashable] = (),
        has_priority: BoolArray | None = None,
    ) -> IntArray:
        """Return indices into `scores`, the most uncertain first. Ties keep their input order.

        With a group for each score, the order is round-robin: the first of each group, then the
        second of each. The scores of the mask `has_priority` precede the others of their group.
        """
        indices = np.arange(len(scores))
        if self.score_range:
            low, high = self.score_range
            indices = np.flatnonzero((scores >= low) & (scores < high))
        indices = indices[np.argsort(np.abs(scores[indices] - 0.5), kind="stable")]
        if has_priority is not None:
            indices = indices[np.argsort(~has_priority[indices], kind="stable")]
        if groups:
            group_sizes: Counter[Hashable] = Counter()
            ranks = []
            for index in indices.tolist():
                group_sizes[groups[index]] += 1
                ranks.append(group_sizes[groups[index]])
            indices = indices[np.argsort(ranks, kind="stable")]
        return np.asarray(indices[: self.limit], np.int64)
