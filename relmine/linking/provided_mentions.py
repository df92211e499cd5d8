"""Linking the mentions that a document provides: by id, or else by name."""

from collections.abc import Iterable
from functools import cached_property

from relmine.data.errors import RelmineError
from relmine.data.records import Mention
from relmine.data.relations import get_last_segment
from relmine.linking.disambiguation import Disambiguator
from relmine.linking.matcher import Matcher
from relmine.linking.passage import Link, Passage
from relmine.linking.surface_forms import SurfaceForm


class ProvidedMentionLinker:
    def __init__(
        self, ids: list[str], matcher: Matcher[SurfaceForm], disambiguator: Disambiguator
    ) -> None:
        self._ids, self._matcher, self._disambiguator = ids, matcher, disambiguator

    def link_mentions(self, passage: Passage, mentions: Iterable[Mention]) -> list[Link]:
        """Return a link for each mention. Mentions corefer if their id, or else text, is equal."""
        text = passage.text
        groups: dict[str, list[Mention]] = {}
        for mention in mentions:
            if not 0 <= mention.start < mention.end <= len(text):
                raise RelmineError(f"{mention} lies outside its {len(text)} characters.")
            groups.setdefault(mention.id or text[mention.start : mention.end], []).append(mention)
        entities: dict[str, int | None] = {}
        ambiguous_forms: dict[str, SurfaceForm] = {}
        for key, group in groups.items():
            entities_by_id = self._entities_by_id if group[0].id else {}
            entities[key] = entities_by_id.get(key, entities_by_id.get(_shorten_id(key)))
            for mention in group:
                form = self._matcher.get_value(text[mention.start : mention.end])
                if entities[key] is None and form and len(form.entities) == 1:
                    entities[key] = form.entities[0]
                elif form and form.entities:
                    ambiguous_forms.setdefault(key, form)
        context = {entity for entity in entities.values() if entity is not None}
        links = []
        for key, group in groups.items():
            entity = entities[key]
            if entity is None and key in ambiguous_forms:
                entity = self._disambiguator.resolve_name(ambiguous_forms[key], context, None, None)
            target = key if entity is None else entity
            links += [
                Link(mention.start, mention.end, target, "given", mention.type) for mention in group
            ]
        return links

    @cached_property
    def _entities_by_id(self) -> dict[str, int | None]:
        """Each full and short id. A short id that several entities share maps to None."""
        by_short_id: dict[str, int | None] = {}
        for entity, short_id in enumerate(map(_shorten_id, self._ids)):
            by_short_id[short_id] = None if short_id in by_short_id else entity
        return by_short_id | {identifier: entity for entity, identifier in enumerate(self._ids)}


def _shorten_id(identifier: str) -> str:
    """Return `Q42` for its IRI, and `D003920` for `MESH:D003920`."""
    return get_last_segment(identifier).removeprefix("MESH:")
