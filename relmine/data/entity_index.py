"""Matching external references to entities, by id, name or any other key."""

from collections.abc import Iterable, Mapping
from itertools import product
from typing import Self

import pyarrow as pa

from relmine.data.bags import IntArray

type EntityRecord = Mapping[str, str | None]  # an entity's key for some levels, by level name


class EntityIndex:
    """Maps keys to entity numbers, through levels of decreasing priority.

    A match at one level hides the lower ones, so an id is never shadowed by a name.

    >>> index = EntityIndex(id=enumerate(["Q90", "Q830149"]), name=enumerate(["Paris", "Paris"]))
    >>> index.find_unique("Q830149"), index.find_all("Paris"), index.find_unique("Paris")
    (1, [0, 1], None)
    """

    def __init__(self, **levels: Iterable[tuple[int, str | None]]) -> None:
        """Each level yields (entity number, key), and is consumed by the first lookup to reach it.

        An entity may have several keys at a level. A key of None matches nothing.
        """
        self._levels = levels
        self._entities_by_level: dict[str, dict[str | None, list[int]]] = {}

    @classmethod
    def from_table(cls, entities: pa.Table, rows: IntArray) -> Self:
        """Index the `rows` of `entities` at the levels "id" and "name", by row number."""
        numbers = rows.tolist()
        ids, names = (entities[column].take(rows).to_pylist() for column in ("id", "name"))
        return cls(id=zip(numbers, ids, strict=True), name=zip(numbers, names, strict=True))

    def find_all(self, *keys: str | None) -> list[int]:
        """Return, in ascending order, the matches of `keys` at the first level that has any."""
        for level in self._levels:
            if matches := {entity for key in keys for entity in self._get_entities(level, key)}:
                return sorted(matches)
        return []

    def find_unique(self, *keys: str | None) -> int | None:
        """Return the only result of `find_all`, or None if `keys` are unknown or ambiguous."""
        matches = self.find_all(*keys)
        return matches[0] if len(matches) == 1 else None

    def find_record(self, record: EntityRecord) -> int | None:
        """Return the first match of `record`. Each key is compared at its own level only."""
        for level in self._levels:
            if matches := self._get_entities(level, record.get(level)):
                return matches[0]
        return None

    def find_pairs(self, head: EntityRecord, tail: EntityRecord) -> set[tuple[int, int]]:
        """Return every pair that `head` and `tail` match at a common level.

        This is the lookup for a leak check: ambiguous keys count, and no level hides another.
        """
        return {
            pair
            for level in self._levels
            for pair in product(
                self._get_entities(level, head.get(level)),
                self._get_entities(level, tail.get(level)),
            )
        }

    def _get_entities(self, level: str, key: str | None) -> list[int]:
        if key is None:
            return []
        if level not in self._entities_by_level:
            entities_by_key = self._entities_by_level[level] = {}
            for entity, entity_key in self._levels[level]:
                entities_by_key.setdefault(entity_key, []).append(entity)
        return self._entities_by_level[level].get(key, [])
