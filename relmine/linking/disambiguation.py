"""Disambiguation among the entities that share a name, independent of the KB's order."""

from collections.abc import Set
from functools import lru_cache

from relmine.linking.homonyms import MAX_SCANNED_ENTITIES, HomonymIndex
from relmine.linking.lexicon import Lexicon
from relmine.linking.matcher import Matcher
from relmine.linking.surface_forms import SurfaceForm
from relmine.linking.variants import strip_qualifier

# An entity's degree is its number of training pairs.
PROMINENT_DEGREE = 20  # from this degree, an entity is the default sense of its name
_KNOWN_DEGREE, _FAMOUS_DEGREE = 3, 150
_DOMINANCE_RATIO = 5  # of the highest degree among the candidates to the second highest
_MIN_SUPPORT = 0.05  # the support of one neighbor of degree 400


class Disambiguator:
    """In every method, `context` is the entities that the document mentions unambiguously."""

    def __init__(self, lexicon: Lexicon, matcher: Matcher[SurfaceForm]) -> None:
        self._graph, self._people, self._matcher = lexicon.graph, lexicon.people, matcher
        self._types = lexicon.types
        self.get_dominant_entity = lru_cache(50_000)(self._find_dominant_entity)
        self._indexes: dict[SurfaceForm, HomonymIndex] = {}

    def prune_candidates(
        self, form: SurfaceForm, context: Set[int], qualifier: int | str | None = None
    ) -> SurfaceForm:
        """Return a form with few entities that resolves as `form` does in this `context`."""
        if len(form.entities) <= MAX_SCANNED_ENTITIES:
            return form
        if form not in self._indexes:
            self._indexes[form] = HomonymIndex(form, self._graph)
        return self._indexes[form].prune_candidates(context, qualifier)

    def resolve_name(
        self, form: SurfaceForm, context: Set[int], topic: int | None, qualifier: int | str | None
    ) -> int | None:
        """Return the entity that `form` means, if any. `qualifier` follows it after a comma."""
        form = self.prune_candidates(form, context, qualifier)
        graph, candidates, labeled = self._graph, form.entities, form.labeled
        if qualifier is not None:
            qualified = [
                entity for entity in candidates if qualifier in graph.get_neighbors(entity)
            ]
            if len(qualified) == 1:
                return qualified[0]
        mentioned = (
            [topic]
            if topic in candidates
            else [entity for entity in candidates if entity in context]
        )
        if len(mentioned) == 1:
            # The label of a prominent entity is not safe as an alias: "Guatemala" for the city.
            is_reserved = any(graph.get_degree(entity) >= PROMINENT_DEGREE for entity in labeled)
            return None if is_reserved and mentioned[0] not in labeled else mentioned[0]
        dominant = self.get_dominant_entity(candidates)
        if dominant is not None and dominant not in form.works:
            # Without context, a short alias or a common word links only to a famous entity.
            is_weak = form.is_common_word or (form.needs_context and dominant not in labeled)
            if not is_weak or (
                graph.get_degree(dominant) >= _FAMOUS_DEGREE and dominant not in self._people
            ):
                return dominant if dominant in labeled or not form.is_common_word else None
        if form.needs_context and not labeled:
            return None
        ranked = sorted(
            ((graph.compute_support(entity, context), entity) for entity in candidates),
            reverse=True,
        )
        best_support, second_support = ranked[0][0], ranked[1][0] if len(ranked) > 1 else 0
        if best_support > 2 * second_support and (
            best_support >= _MIN_SUPPORT or not form.needs_context
        ):
            return ranked[0][1]
        if len(labeled) == 1 < len(candidates) and not (form.needs_context or form.is_common_word):
            return labeled[0]
        return None

    def is_unknown_homonym(self, entity: int, qualifier: int, *, ends_sentence: bool) -> bool:
        """Return whether "entity, qualifier" names a homonym outside the KB: "Venice, California".

        If `ends_sentence`, the two names are not part of a list.
        """
        graph, types = self._graph, self._types
        degree = graph.get_degree(entity)
        if degree < _KNOWN_DEGREE or graph.get_degree(qualifier) < PROMINENT_DEGREE:
            return False
        neighbors, qualifier_neighbors = graph.get_neighbors(entity), graph.get_neighbors(qualifier)
        if qualifier in neighbors or entity in self._people:
            return False
        if ends_sentence and neighbors.isdisjoint(qualifier_neighbors):
            return True
        if types[qualifier] in (-1, types[entity]) or degree >= _FAMOUS_DEGREE:
            return False
        # The KB's Abilene is in another state, which is not a neighbor of `qualifier`.
        same_type = [neighbor for neighbor in neighbors if types[neighbor] == types[qualifier]]
        return len(same_type) == 1 and same_type[0] not in qualifier_neighbors

    def _find_dominant_entity(self, candidates: tuple[int, ...]) -> int | None:
        ranked = sorted(candidates, key=self._graph.get_degree, reverse=True)
        first, second, *_ = *map(self._graph.get_degree, ranked[:2]), 0, 0
        return ranked[0] if first >= max(PROMINENT_DEGREE, _DOMINANCE_RATIO * second) else None

    def resolve_topic(self, title: str, context: Set[int]) -> int | None:
        """Return the entity that a document's `title` names."""
        graph, exact_form = self._graph, self._matcher.get_value(title)
        form = exact_form or self._matcher.get_value(strip_qualifier(title))
        if form is None:
            return None
        form = self.prune_candidates(form, context)
        supported = [
            entity for entity in form.entities if graph.compute_support(entity, context) > 0
        ]
        if exact_form is None:
            # "Paris (band)" has its qualifier because a more prominent entity is called Paris.
            is_minor = len(supported) == 1 and graph.get_degree(supported[0]) < PROMINENT_DEGREE
            return supported[0] if is_minor else None
        candidates = tuple(supported) or form.entities
        return candidates[0] if len(candidates) == 1 else self.get_dominant_entity(candidates)
