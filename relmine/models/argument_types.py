"""Type constraints: the entity types that each relation allows as its head and its tail."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.bags import NIL_ENTITY, NIL_VALUE, BoolArray, IntArray, to_int_array
from relmine.data.mention_types import NAME_TYPES
from relmine.lang.values import DATE, NUMBER
from relmine.linking.gazetteer import Gazetteer
from relmine.models.mention_type_learning import learn_allowed_types
from relmine.models.mention_type_mask import (
    BUILTIN_TYPES,
    DATE_INDEX,
    FIRST_NAME_INDEX,
    NUMBER_INDEX,
    UNKNOWN_INDEX,
    MentionTypeMask,
    take_or_default,
)
from relmine.models.type_declarations import (
    TypeDeclaration,
    exclude_entities,
    load_type_declarations,
    select_mention_types,
)
from relmine.storage.run_directory import Run

_FILE_NAME = "arguments.json"
_UNTYPED, _VALUE = 0, 1  # the first two type indices; the KB's types follow
# A type with no facts is excluded only if it has this many entities, and expected facts.
_MIN_TYPE_SIZE, _MIN_EXPECTED_FACTS = 30, 5


@dataclass(frozen=True)
class ArgumentTypes:
    """An argument needs an allowed KB type and an allowed mention type, or else an exemption."""

    types: IntArray  # (entities,) KB type indices; the NIL entities of a run are beyond the end
    allowed: BoolArray  # (2, types, relations): as the head, and as the tail
    mention_mask: MentionTypeMask
    # The (head, tail) types of provided mentions that occur in training. Empty allows all.
    signatures: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def fit(
        cls, main_types: IntArray, is_value: BoolArray, facts: IntArray, relation_count: int
    ) -> Self:
        """`main_types` is -1 for an entity with none. A fact is (head, relation index, tail)."""
        types = np.where(is_value, _VALUE, np.where(main_types < 0, _UNTYPED, main_types + 2))
        type_sizes = np.bincount(types, minlength=2)
        counts = np.zeros((2, len(type_sizes), relation_count))
        for role_index, entities in enumerate((facts[:, 0], facts[:, 2])):
            np.add.at(counts[role_index], (types[entities], facts[:, 1]), 1)
        expected = counts.sum(2, keepdims=True) * counts.sum(1, keepdims=True) / max(len(facts), 1)
        allowed = (
            (counts > 0) | (expected < _MIN_EXPECTED_FACTS) | (type_sizes < _MIN_TYPE_SIZE)[:, None]
        )
        # A relation's tails are values, entities or both, as in its facts.
        value_counts = counts[1, _VALUE]
        allowed[:, _UNTYPED] = True
        allowed[1] &= (counts[1].sum(0) > value_counts) | (value_counts == 0)
        allowed[1, _VALUE] = value_counts > 0
        return cls(types, allowed, MentionTypeMask.allow_all(relation_count))

    @classmethod
    def load(cls, directory: Path) -> Self:
        content = json.loads((directory / _FILE_NAME).read_bytes())
        allowed = np.ones(content["shape"], np.bool_)
        allowed.flat[content["ruled_out"]] = False
        signatures = frozenset(map(tuple, content.get("signatures", ())))
        mention_mask = (
            MentionTypeMask.from_json(content["mentions"])
            if "mentions" in content
            else MentionTypeMask.allow_all(allowed.shape[2])
        )
        return cls(np.array(content["types"], np.int64), allowed, mention_mask, signatures)

    def save(self, directory: Path) -> None:
        content = {
            "types": self.types.tolist(),
            "shape": self.allowed.shape,
            "ruled_out": np.flatnonzero(~self.allowed).tolist(),
            "signatures": sorted(self.signatures),
            "mentions": self.mention_mask.to_json(len(self.types)),
        }
        (directory / _FILE_NAME).write_text(json.dumps(content, separators=(",", ":")), "utf-8")

    def with_run_entities(self, run: Run) -> Self:
        """Return a copy that knows the types of the NIL entities of `run`, its training run."""
        if is_imported(run):
            return self
        entities = run.table("entities")
        type_names, ids = entities["type"].to_pylist(), entities["id"].to_pylist()
        return replace(self, mention_mask=self.mention_mask.with_entities(type_names, ids))

    def get_nil_key(self, type_name: str | None, value: str = "") -> int:
        """Return the key of a mention outside the KB. `value` is the id of a date or a number."""
        type_index = self.mention_mask.get_type_index(type_name, value)
        return self.mention_mask.encode_key(NIL_ENTITY, type_index)

    def get_entity_key(self, entity: int, mention_type: str | None) -> int:
        """Return the key of a KB entity. It carries `mention_type` if the entity has no type."""
        if self.get_type_name(entity):
            return entity
        type_index = self.mention_mask.get_type_index(mention_type, "")
        return self.mention_mask.encode_key(entity, type_index)

    def get_type_name(self, key: int) -> str | None:
        _, (type_index,) = self.mention_mask.decode_keys(np.array([key]))
        return None if type_index == UNKNOWN_INDEX else self.mention_mask.type_names[type_index]

    def list_allowed_types(self, relation_index: int) -> tuple[list[str], list[str]]:
        """Return the allowed mention types of the head and the tail. Empty is unconstrained."""
        return self._list_role_types(0, relation_index), self._list_role_types(1, relation_index)

    def describe_types(self, relation_index: int) -> str:
        """Return the allowed mention types as text, such as "person -> organization or other"."""
        roles = self.list_allowed_types(relation_index)
        return " -> ".join(" or ".join(type_names) or "any" for type_names in roles)

    def get_allowed_relations(self, head: IntArray, tail: IntArray) -> BoolArray:
        """Return a (pairs, relations) mask."""
        return self.get_role_mask(0, head) & self.get_role_mask(1, tail)

    def get_role_mask(self, role_index: int, keys: IntArray) -> BoolArray:
        """Return a (keys, relations) mask. `role_index` is 0 for the head and 1 for the tail."""
        entities, mention_types = self.mention_mask.decode_keys(keys)
        kb_types = take_or_default(self.types, entities, _UNTYPED)
        mask = self.mention_mask.get_allowed_relations(role_index, mention_types)
        mask &= self.allowed[role_index, np.where(entities == NIL_VALUE, _VALUE, kb_types)]
        mask[self.mention_mask.find_exempt_cells(role_index, entities)] = True
        return mask

    def _list_role_types(self, role_index: int, relation_index: int) -> list[str]:
        is_allowed = self.mention_mask.allowed[role_index, :, relation_index]
        allows_names, allows_values = self.allowed[role_index, [_UNTYPED, _VALUE], relation_index]
        if allows_names and is_allowed[FIRST_NAME_INDEX:].all():
            return []
        indices = [*range(FIRST_NAME_INDEX, len(is_allowed))] if allows_names else []
        indices += [DATE_INDEX, NUMBER_INDEX] if allows_values and role_index == 1 else []
        return [self.mention_mask.type_names[index] for index in indices if is_allowed[index]]


def fit_argument_types(run: Run, relation_ids: list[str]) -> ArgumentTypes:
    """Return the types that `run` declares, or else that its training facts have."""
    entities = run.table("entities")
    is_value = np.asarray(pc.not_equal(entities.filter(~pc.field("nil"))["kind"], "entity"))
    kb_types = Gazetteer.load(run.tables).types  # Values found in the text come after these.
    types = np.array(kb_types + [-1] * (len(is_value) - len(kb_types)), np.int64)
    table = run.table("facts", [("split", "=", "train")])
    relation_indices = pc.index_in(table["relation"], pa.array(relation_ids, pa.string()))
    columns = (table["head"], relation_indices.fill_null(-1), table["tail"])
    facts = np.stack([*map(to_int_array, columns)], 1)
    facts = facts[facts[:, 1] >= 0]
    argument_types = ArgumentTypes.fit(types, is_value, facts, len(relation_ids))
    if is_imported(run):
        return argument_types
    argument_types.allowed[1, _VALUE] |= ~np.isin(np.arange(len(relation_ids)), facts[:, 1])

    other_names = set(pc.unique(entities["type"]).drop_null().to_pylist()) - set(BUILTIN_TYPES)
    type_names = (*BUILTIN_TYPES, *sorted(other_names))
    mask = replace(argument_types.mention_mask, type_names=type_names).with_entities(
        entities["type"].to_pylist(), entities["id"].to_pylist()
    )
    arguments = [np.unique(facts[:, [column, 1]], axis=0) for column in (0, 2)]
    allowed = np.stack(
        [
            learn_allowed_types(mask.entity_types, rows, len(type_names), len(relation_ids))
            for rows in arguments
        ]
    )
    argument_types = replace(argument_types, mention_mask=replace(mask, allowed=allowed))
    declarations = list(load_type_declarations(run, relation_ids))
    for declaration in declarations:
        _apply_declaration(argument_types, declaration)
        role_index, relation_index, _, members, excluded = declaration
        rows = np.column_stack([members, np.full(len(members), relation_index)])
        rows = np.unique(np.concatenate([arguments[role_index], rows]), axis=0)
        is_excluded = np.isin(rows[:, 0], [] if excluded is None else excluded)
        arguments[role_index] = rows[~(is_excluded & (rows[:, 1] == relation_index))]
    types, allowed = exclude_entities(argument_types.types, argument_types.allowed, declarations)
    return _exempt_arguments(replace(argument_types, types=types, allowed=allowed), arguments)


def _apply_declaration(argument_types: ArgumentTypes, declaration: TypeDeclaration) -> None:
    """Overwrite the learned masks of one role of one relation, in place."""
    role_index, relation_index, type_names, members, excluded = declaration
    mask = argument_types.mention_mask
    mask.allowed[role_index, :, relation_index] = select_mention_types(declaration, mask)

    is_kb_type_allowed = argument_types.allowed[role_index, :, relation_index]
    if type_names is not None:
        # An ontology's empty set is a contradiction, which the mention types enforce.
        has_name_type = not type_names.isdisjoint(NAME_TYPES) or (
            excluded is not None and not type_names
        )
        is_kb_type_allowed[:] = True
        is_kb_type_allowed[np.delete(argument_types.types, members)] = has_name_type
        is_kb_type_allowed[_UNTYPED] = has_name_type or len(members) > 0
    is_kb_type_allowed[_VALUE] = not {DATE, NUMBER}.isdisjoint(type_names or ())


def _exempt_arguments(argument_types: ArgumentTypes, arguments: list[IntArray]) -> ArgumentTypes:
    """Allow each role's (entity, relation index) rows. Only those that need it are stored."""
    mask, exemptions = argument_types.mention_mask, []
    for role_index, rows in enumerate(arguments):
        entities, relations = rows.T
        mention_types, allowed = mask.entity_types[entities], mask.allowed[role_index]
        is_allowed = np.where(
            mention_types == UNKNOWN_INDEX,  # At extraction, such an entity can get any type.
            allowed[FIRST_NAME_INDEX:].all(0)[relations],
            allowed[mention_types, relations],
        )
        is_allowed &= argument_types.allowed[role_index, argument_types.types[entities], relations]
        exemptions.append(rows[~is_allowed])
    return replace(argument_types, mention_mask=replace(mask, exemptions=tuple(exemptions)))


def is_imported(run: Run) -> bool:
    return bool(run.manifest["settings"]["command"] == "import")


def find_type_signatures(run: Run) -> frozenset[tuple[str, str]]:
    """Return the type pairs of an imported run's training bags. No other pair is trained on."""
    if not is_imported(run):
        return frozenset()
    bags = run.table("bags", [("split", "=", "train")]).select(["head", "tail"])
    for role in ("head", "tail"):
        types = run.table("types").rename_columns([role, f"{role}_type"])
        bags = bags.join(types.filter(pc.field(f"{role}_type") != ""), role, join_type="inner")
    return frozenset(zip(bags["head_type"].to_pylist(), bags["tail_type"].to_pylist(), strict=True))
