"""An index of the entities that share one name, which avoids a linear scan per mention."""

from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest

from relmine.linking.entity_graph import EntityGraph
from relmine.linking.surface_forms import SurfaceForm

MAX_SCANNED_ENTITIES = 32  # a name or a neighbor with more candidates is not scanned per mention


class HomonymIndex:
    def __init__(self, form: SurfaceForm, graph: EntityGraph) -> None:
        self._form, self._graph = form, graph
        self._entities, self._labeled = frozenset(form.entities), frozenset(form.labeled)
        self._works = frozenset(form.works)
        self._entities_by_neighbor: defaultdict[int | str | None, list[int]] = defaultdict(list)
        for entity in form.entities:
            for neighbor in graph.get_neighbors(entity):
                self._entities_by_neighbor[neighbor].append(entity)
        self._most_prominent = {
            *nlargest(2, form.entities, key=graph.get_degree),
            *nlargest(2, form.labeled, key=graph.get_degree),
        }
        self._find_best_supported = lru_cache(1000)(self._rank_by_support)

    def prune_candidates(self, context: Set[int], qualifier: int | str | None) -> SurfaceForm:
        """Return the form with only the entities that affect its resolution: two per criterion."""
        candidates = self._most_prominent | (self._entities & context)
        candidates.update(self._entities_by_neighbor.get(qualifier, ())[:2])
        hubs = set()
        for neighbor in context:
            entities = self._entities_by_neighbor.get(neighbor, ())
            if len(entities) > MAX_SCANNED_ENTITIES:
                hubs.add(neighbor)
            else:
                candidates.update(entities)
        candidates.update(self._find_best_supported(frozenset(hubs)))
        return replace(
            self._form,
            entities=tuple(sorted(candidates)),
            labeled=tuple(sorted(candidates & self._labeled)),
            works=tuple(sorted(candidates & self._works)),
        )

    def _rank_by_support(self, hubs: frozenset[int]) -> Iterable[int]:
        entities = {entity for hub in hubs for entity in self._entities_by_neighbor[hub]}
        return nlargest(2, entities, key=lambda entity: self._graph.compute_support(entity, hubs))
