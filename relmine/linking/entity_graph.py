"""The undirected graph of the training pairs, which disambiguation uses as context."""

import math
from collections.abc import Set
from functools import lru_cache

import numpy as np

from relmine.linking.gazetteer import Gazetteer


class EntityGraph:
    def __init__(self, gazetteer: Gazetteer) -> None:
        sources = np.array(gazetteer.link_heads + gazetteer.link_tails, np.int32)
        targets = np.array(gazetteer.link_tails + gazetteer.link_heads, np.int32)
        self._targets = targets[np.argsort(sources, kind="stable")]
        degrees = np.bincount(sources, minlength=len(gazetteer.ids))
        self._ends = np.cumsum(degrees)
        self._degrees: list[int] = degrees.tolist()
        self.get_neighbors = lru_cache(20_000)(self._collect_neighbors)

    def get_degree(self, entity: int) -> int:
        return self._degrees[entity]

    def _collect_neighbors(self, entity: int) -> frozenset[int]:
        end = self._ends[entity]
        return frozenset(self._targets[end - self.get_degree(entity) : end].tolist())

    def compute_support(self, entity: int, context: Set[int]) -> float:
        """Return the weighted count of the neighbors of `entity` in `context`. Hubs weigh less."""
        neighbors = sorted(self.get_neighbors(entity) & context)
        return sum(1 / math.sqrt(self.get_degree(neighbor)) for neighbor in neighbors)
