"""The mention types that each relation allows, and the entity keys that carry a mention type."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from relmine.data.bags import NIL_ENTITY, NIL_VALUE, BoolArray, IntArray, concatenate_ranges
from relmine.data.mention_types import NAME_TYPES
from relmine.lang.values import DATE, NUMBER

# A year is a number that can also be a date, so it has its own index under the same name.
BUILTIN_TYPES = (DATE, NUMBER, NUMBER, *NAME_TYPES)
UNKNOWN_INDEX, DATE_INDEX, NUMBER_INDEX, YEAR_INDEX, FIRST_NAME_INDEX = -1, 0, 1, 2, 3

_FIRST_TYPED_KEY = NIL_VALUE - 1  # Typed keys descend from here.
_YEAR_PATTERN = re.compile(r"-[1-9]\d{0,3}|1?\d{3}|20\d\d")


@dataclass(frozen=True)
class MentionTypeMask:
    """A typed key is a negative number that encodes an entity, or NIL, and a type index."""

    type_names: tuple[str, ...]  # `BUILTIN_TYPES`, then the KB types that mentions have
    entity_types: IntArray  # (entities,) an entity beyond the end has `UNKNOWN_INDEX`
    allowed: BoolArray  # (2, types, relations): as the head, and as the tail
    # For each role, the sorted (entity, relation index) rows that are allowed regardless of type.
    exemptions: tuple[IntArray, IntArray]

    @classmethod
    def allow_all(cls, relation_count: int) -> Self:
        allowed = np.ones((2, len(BUILTIN_TYPES), relation_count), np.bool_)
        no_rows = np.zeros((0, 2), np.int64)
        return cls(BUILTIN_TYPES, np.zeros(0, np.int64), allowed, (no_rows, no_rows))

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        heads, tails = (np.array(rows, np.int64).reshape(-1, 2) for rows in content["exemptions"])
        entity_types = np.array(content["entity_types"], np.int64)
        allowed = np.array(content["allowed"], np.bool_)
        return cls(tuple(content["type_names"]), entity_types, allowed, (heads, tails))

    def to_json(self, entity_count: int) -> dict[str, Any]:
        """Serialize the mask with the types of only the first `entity_count` entities."""
        return {
            "type_names": self.type_names,
            "entity_types": self.entity_types[:entity_count].tolist(),
            "allowed": self.allowed.astype(int).tolist(),
            "exemptions": [rows.ravel().tolist() for rows in self.exemptions],
        }

    def with_entities(self, type_names: list[str | None], ids: list[str]) -> Self:
        """Return a copy whose entities have `type_names`. `ids` tell years from other numbers."""
        entity_types = [*map(self.get_type_index, type_names, ids, strict=True)]
        return replace(self, entity_types=np.array(entity_types, np.int64))

    def get_type_index(self, type_name: str | None, value: str) -> int:
        if type_name == NUMBER and _YEAR_PATTERN.fullmatch(value):
            return YEAR_INDEX
        return self.type_names.index(type_name) if type_name in self.type_names else UNKNOWN_INDEX

    def encode_key(self, entity: int, type_index: int) -> int:
        """Return the key of `entity`, or of `NIL_ENTITY`, with the type at `type_index`."""
        if type_index == UNKNOWN_INDEX:
            return entity
        return _FIRST_TYPED_KEY - (entity + 1) * len(self.type_names) - type_index

    def decode_keys(self, keys: IntArray) -> tuple[IntArray, IntArray]:
        """Return each key's entity (or `NIL_ENTITY`, or `NIL_VALUE`), and its type index."""
        is_typed = keys <= _FIRST_TYPED_KEY
        quotients, key_types = np.divmod(_FIRST_TYPED_KEY - keys, len(self.type_names))
        types = np.where(is_typed, key_types, take_or_default(self.entity_types, keys, -1))
        entities = np.where(is_typed, quotients - 1, keys)
        is_nil_value = is_typed & (entities == NIL_ENTITY) & (types < FIRST_NAME_INDEX)
        return np.where(is_nil_value, NIL_VALUE, entities), types

    def get_allowed_relations(self, role_index: int, types: IntArray) -> BoolArray:
        """Return a (len(types), relations) mask. An unknown type is allowed."""
        return np.asarray(self.allowed[role_index, types] | (types == UNKNOWN_INDEX)[:, None])

    def find_exempt_cells(self, role_index: int, entities: IntArray) -> tuple[IntArray, IntArray]:
        """Return the indices into `entities`, and the relation indices, of their exemptions."""
        exempt_entities, relations = self.exemptions[role_index].T
        starts = np.searchsorted(exempt_entities, entities)
        counts = np.searchsorted(exempt_entities, entities, "right") - starts
        rows = np.repeat(np.arange(len(entities)), counts)
        return rows, relations[concatenate_ranges(starts, counts)]


def take_or_default(values: IntArray, indices: IntArray, default: int) -> IntArray:
    """Return `values[indices]`, with `default` for an index that is negative or too large.

    >>> take_or_default(np.array([7, 8]), np.array([1, -1, 2]), 0).tolist()
    [8, 0, 0]
    """
    result = np.full(len(indices), default)
    is_valid = (indices >= 0) & (indices < len(values))
    result[is_valid] = values[indices[is_valid]]
    return result
