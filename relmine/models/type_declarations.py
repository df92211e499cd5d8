"""The argument types that a run's settings and ontology declare, resolved against its tables."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.bags import BoolArray, IntArray, to_int_array
from relmine.data.mention_types import NAME_TYPES
from relmine.data.relations import match_relations
from relmine.data.settings import Settings
from relmine.kb.declared_types import MENTION_TYPES, match_kb_types
from relmine.kb.signatures import load_constraints
from relmine.kb.vocabulary import Vocabulary
from relmine.models.mention_type_learning import learn_allowed_types
from relmine.models.mention_type_mask import (
    BUILTIN_TYPES,
    DATE_INDEX,
    FIRST_NAME_INDEX,
    UNKNOWN_INDEX,
    YEAR_INDEX,
    MentionTypeMask,
)
from relmine.storage.run_directory import Run


class TypeDeclaration(NamedTuple):
    """One relation's `head_types` or `tail_types`, or else its domain or range."""

    role_index: int  # 0 for the head, 1 for the tail
    relation_index: int
    # The declared types that are built in. None for an ontology's class that maps to none.
    mention_types: set[str] | None
    members: IntArray  # the entities that have one of the declared KB types
    # For a domain or a range, the entities that it rules out, even in a training fact.
    excluded: IntArray | None = None


def load_type_declarations(run: Run, relation_ids: list[str]) -> Iterator[TypeDeclaration]:
    yield from _load_ontology_declarations(run, relation_ids)
    settings = Settings.model_validate(run.manifest["settings"].get("file", {}))
    vocabulary = Vocabulary(settings)
    relations = {relation.id: relation for relation in run.relations()}
    for name, definition in settings.relations.items():
        matches = match_relations(vocabulary.expand_name(name), relations.values())
        relation_id = name if name in relations or not matches else matches[0].id
        for role_index, type_names in enumerate((definition.head_types, definition.tail_types)):
            if type_names and relation_id in relation_ids:
                kb_names = [name for name in type_names if name.casefold() not in MENTION_TYPES]
                yield TypeDeclaration(
                    role_index,
                    relation_ids.index(relation_id),
                    {*map(str.casefold, type_names)}.intersection(MENTION_TYPES),
                    _find_members(run, kb_names, vocabulary),
                )


def select_mention_types(declaration: TypeDeclaration, mask: MentionTypeMask) -> BoolArray:
    """Return whether `declaration` allows each type of `mask`, which has the learned types."""
    role_index, relation_index, type_names, members, excluded = declaration
    has_typed_member = (mask.entity_types[members] != UNKNOWN_INDEX).any()
    is_allowed = np.isin(mask.type_names, list(type_names or ()))
    is_allowed[YEAR_INDEX] |= is_allowed[DATE_INDEX]
    if type_names is None and not has_typed_member:
        learned_types = mask.allowed[role_index, FIRST_NAME_INDEX:, relation_index]
        is_allowed[FIRST_NAME_INDEX:] = learned_types
    elif has_typed_member or (len(members) and set(NAME_TYPES).isdisjoint(type_names or ())):
        # A NIL entity has no KB type, so it needs a mention type that the members have. If an
        # ontology's class maps to built-in types, its members' other built-in types are errors.
        start = len(BUILTIN_TYPES) if excluded is not None and type_names else FIRST_NAME_INDEX
        rows = np.column_stack([members, np.zeros_like(members)])
        member_types = learn_allowed_types(mask.entity_types, rows, len(mask.type_names), 1)
        is_allowed[start:] |= member_types[start:, 0]
    return is_allowed


def exclude_entities(
    types: IntArray, allowed: BoolArray, declarations: list[TypeDeclaration]
) -> tuple[IntArray, BoolArray]:
    """Return the `types` and `allowed` of `ArgumentTypes`, with each `excluded` entity disallowed.

    Such an entity can share its main type with allowed ones. So it moves to a new type, which it
    shares with the entities that have the same main type and exclusions.
    """
    exclusions = [
        (role_index, relation_index, excluded)
        for role_index, relation_index, _, _, excluded in declarations
        if excluded is not None and len(excluded)
    ]
    if not exclusions:
        return types, allowed
    entities = np.unique(np.concatenate([excluded for _, _, excluded in exclusions]))
    groups = types[entities]
    for _, _, excluded in exclusions:
        keys = 2 * groups + np.isin(entities, excluded)
        _, first_rows, groups = np.unique(keys, return_index=True, return_inverse=True)
    new_types = types.copy()
    new_types[entities] = allowed.shape[1] + groups
    new_allowed = np.concatenate([allowed, allowed[:, types[entities[first_rows]]]], axis=1)
    for role_index, relation_index, excluded in exclusions:
        new_allowed[role_index, new_types[excluded], relation_index] = False
    return new_types, new_allowed


def _load_ontology_declarations(run: Run, relation_ids: list[str]) -> Iterator[TypeDeclaration]:
    constraints = [row for row in load_constraints(run.tables) if row.relation in relation_ids]
    if not constraints:
        return
    types, entities = run.table("types"), run.table("entities", [("nil", "=", False)])
    is_value = np.asarray(pc.not_equal(entities["kind"], "entity"), np.bool_)
    for row in constraints:
        is_member = np.full(len(is_value), bool(row.member_types))
        is_excluded = ~np.where(is_value, row.allows_values, row.allows_entities)
        for type_lists in zip(row.member_types, row.excluded_types, strict=True):
            has_member_type, has_excluded_type = (
                np.isin(np.arange(len(is_value)), _find_instances(types, ids)) for ids in type_lists
            )
            is_member &= has_member_type
            is_excluded |= has_excluded_type & ~has_member_type
        yield TypeDeclaration(
            row.role_index,
            relation_ids.index(row.relation),
            None if row.mention_types is None else set(row.mention_types),
            np.flatnonzero(is_member),
            np.flatnonzero(is_excluded),
        )


def _find_members(run: Run, type_names: list[str], vocabulary: Vocabulary) -> IntArray:
    if not type_names:
        return np.zeros(0, np.int64)
    types, entities = run.table("types"), run.table("entities", [("nil", "=", False)])
    type_ids = pc.unique(types["type"])
    names = entities["name"].take(pc.index_in(type_ids, entities["id"]))
    labels = dict(zip(type_ids.to_pylist(), names.to_pylist(), strict=True))
    matches = [key for name in type_names for key in match_kb_types(name, labels, vocabulary)]
    return _find_instances(types, matches)


def _find_instances(types: pa.Table, type_ids: list[str]) -> IntArray:
    is_instance = pc.is_in(types["type"], pa.array(type_ids, pa.string()))
    return np.unique(to_int_array(types["entity"].filter(is_instance)))
