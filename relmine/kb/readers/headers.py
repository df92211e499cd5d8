"""Mapping a table's header to the head, relation and tail columns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.kb.readers.negation import NegationColumn, find_negation_column
from relmine.storage.delimited import Row, describe_widest_row, normalize_header, repeats_header

# Header keys, as `normalize_header` returns them.
_ARGUMENT_PAIRS = [
    ("head", "tail"),
    ("subject", "object"),
    ("entity1", "entity2"),
    ("node1", "node2"),
    ("subj", "obj"),
    ("subjekt", "objekt"),
    ("sujet", "objet"),
    ("sujeto", "objeto"),
    ("e1", "e2"),
    ("h", "t"),
    ("s", "o"),
]
# These also name provenance and dates, so each is an argument only if its pair is complete.
_WEAK_ARGUMENT_PAIRS = [("source", "target"), ("from", "to"), ("start", "end"), ("src", "dst")]
_KEY_SUFFIXES = ("", "id", "entity", "node", "name", "label")
_RELATION_KEY = re.compile(
    "(relation|predicate|relationship|property|rel|pred|edge|metaedge|interaction"
    "|prädikat|prédicat|predicado)(id|type|name|label)?"
)
_WEAK_RELATION_KEY = re.compile("[rp](id)?|type|label|kind|verb|action|connection")
# Columns that describe a row or an argument, and so are neither a head nor a tail.
_METADATA_KEY = re.compile(
    r"|unnamed\d*|(row|edge|fact|triple)?(id|key|index|number|no)|type|label|kind|weight|score"
    r"|confidence|probability|count|rank|unit|date|year|time(stamp|set)?|notes?|comments?|evidence"
    r"|sentence|text|references?|provenance|url|pmids?|doc(ument)?(id)?|(data)?source|target.+"
    r"|(source|from|to|start|end)(type|kind|class|category|name|label|date|year|url|id)?"
    r"|(head|tail|subject|object|entity[12]|node[12]).+"
)
_NON_RELATION_VALUE = re.compile(r"|(un)?directed|mixed|[-+]?\d*[.,]\d+(e[-+]?\d+)?", re.IGNORECASE)
COLUMNS_HINT = (
    "Name the head, the tail and any relation column under [columns] in a --settings file."
)


@dataclass
class Layout:
    """The column index of each role. Data starts after line `header_line`."""

    columns: dict[str, int]
    width: int  # the number of columns
    header_line: int
    header: list[str] = field(default_factory=list)
    negation_columns: list[NegationColumn] = field(default_factory=list)

    def is_negated(self, cells: list[str]) -> bool:
        """Return whether the row `cells` is negated. Raise `ValueError` for an unknown value."""
        return bool(self.negation_columns) and any(
            column.negates_row(cells) for column in self.negation_columns
        )


def _find_pairs(keys: list[str], pairs: list[tuple[str, str]]) -> list[tuple[int, int]]:
    """Return the head's and the tail's index for each of `pairs` that `keys` has."""
    matches = []
    for head, tail in pairs:
        suffixes = [
            suffix for suffix in _KEY_SUFFIXES if head + suffix in keys and tail + suffix in keys
        ]
        if suffixes:
            matches.append((keys.index(head + suffixes[0]), keys.index(tail + suffixes[0])))
    return matches


def build_layout_error(path: Path, sample: list[Row], problem: str) -> RelmineError:
    return RelmineError(f"{path}: {problem} {describe_widest_row(sample)} {COLUMNS_HINT}")


class Header:
    """A row that may be the header, with the data below it."""

    def __init__(self, path: Path, row: Row, sample: list[Row]) -> None:
        self._path, self._row = path, row
        self._line_number, self._cells = row
        self._keys = [normalize_header(cell) for cell in self._cells]
        self._data_rows = [
            cells
            for line_number, cells in sample
            if line_number > self._line_number and not repeats_header(cells, self._cells)
        ]

    def is_header(self) -> bool:
        # In data, a predicate such as `property` occurs again below.
        names_relation = sum(map(bool, self._keys)) > 2 and any(
            _RELATION_KEY.fullmatch(key)
            and self._cells[index].lower() not in self._get_values(index)
            for index, key in enumerate(self._keys)
        )
        # So does an entity, as in `TP53,interaction,MDM2`.
        data_cells = {cell for cells in self._data_rows if len(cells) > 2 for cell in cells[:3:2]}
        has_entity = len(self._cells) == 3 and not data_cells.isdisjoint(self._cells[::2])
        names_argument = self._find_columns(chain(*_ARGUMENT_PAIRS))
        is_fact = has_entity and not names_argument and _RELATION_KEY.fullmatch(self._keys[1])
        return (names_relation and not is_fact) or self.names_both_arguments()

    def names_both_arguments(self) -> bool:
        pairs = _ARGUMENT_PAIRS + _WEAK_ARGUMENT_PAIRS
        return all(self._find_columns(pair[side] for pair in pairs) for side in (0, 1))

    def resolve_layout(self, by_name: dict[str, int], by_number: dict[str, int]) -> Layout:
        """Return the layout. `by_name` and `by_number` are the column indexes in the settings."""
        arguments = self._find_arguments(by_name)
        relations = [index for index in self._find_relations() if index not in arguments.values()]
        # KGX has `subject,predicate,object,relation`: prefer the column between the arguments.
        middle = arguments.get("head", -2) + 1
        if middle in relations and arguments.get("tail") == middle + 1:
            relations = [middle] if _RELATION_KEY.fullmatch(self._keys[middle]) else relations
        detected = ({"relation": relations[0]} if len(relations) == 1 else {}) | arguments
        # Column numbers that contradict this header are for another file.
        if not all(
            0 <= index < len(self._keys)
            and detected.get(role, index) == index
            and (role in detected or index not in detected.values())
            for role, index in by_number.items()
        ):
            by_number = {}
        is_reversed = by_number.get("head", 0) > by_number.get("tail", len(self._keys))
        if is_reversed and not arguments and "relation" in detected:
            raise self._build_error(
                "the column numbers in [columns] reverse this header, and may be meant for "
                "another file. Give the headers instead of numbers."
            )
        columns = arguments | by_number
        relations = [index for index in relations if index not in columns.values()]
        if "relation" not in columns and relations:
            columns["relation"] = self._choose_column(relations, "relation")
        self._fill_arguments(columns)
        self._add_name_columns(columns)
        unassigned = self._list_unassigned_columns(columns)
        negation_columns = [*filter(None, map(self._find_negation, unassigned))]
        is_pair_table = len(unassigned) == len(negation_columns) or "head" in by_name | by_number
        if "relation" not in columns and not is_pair_table:
            raise self._build_error("no relation column.")
        return Layout(columns, len(self._cells), self._line_number, self._cells, negation_columns)

    def _find_columns(self, stems: Iterable[str]) -> list[int]:
        """Return one column for each of `stems` that the header has."""
        spellings = (
            [stem + suffix for suffix in _KEY_SUFFIXES if stem + suffix in self._keys]
            for stem in stems
        )
        return [self._keys.index(keys[0]) for keys in spellings if keys]

    def _get_values(self, index: int) -> set[str]:
        return {cells[index].lower() for cells in self._data_rows if index < len(cells)}

    def _find_negation(self, index: int) -> NegationColumn | None:
        return find_negation_column(index, self._cells[index], self._get_values(index))

    def _list_unassigned_columns(self, columns: dict[str, int]) -> list[int]:
        return [
            index for index, key in enumerate(self._keys) if key and index not in columns.values()
        ]

    def _list_unknown_columns(self) -> list[int]:
        """Return the columns that may be an argument under a domain-specific header."""
        known_patterns = (_METADATA_KEY, _RELATION_KEY, _WEAK_RELATION_KEY)
        arguments = self._find_columns(chain(*_ARGUMENT_PAIRS))
        return [
            index
            for index, key in enumerate(self._keys)
            if not (index in arguments or self._find_negation(index))
            and not any(pattern.fullmatch(key) for pattern in known_patterns)
        ]

    def _find_arguments(self, configured: dict[str, int]) -> dict[str, int]:
        """Return `configured`, with the head and the tail where the header's words name them."""
        keys = ["" if index in configured.values() else key for index, key in enumerate(self._keys)]
        if pairs := _find_pairs(keys, _ARGUMENT_PAIRS):
            pair = {"head": pairs[0][0], "tail": pairs[0][1]}
            return (pair if len(pairs) == 1 else {}) | configured
        columns = dict(configured)
        for side, role in enumerate(("head", "tail")):
            # A single letter is an argument only if its pair is complete.
            stems = [pair[side] for pair in _ARGUMENT_PAIRS if len(pair[side]) > 1]
            if len(matches := [index for index in self._find_columns(stems) if keys[index]]) == 1:
                columns.setdefault(role, matches[0])
        # In `person,relation,target,source`, `person` may be the head too.
        weak_columns = self._find_columns(chain(*_WEAK_ARGUMENT_PAIRS))
        alternatives = [
            index
            for index in self._list_unknown_columns()
            if keys[index] and index not in weak_columns
        ]
        limit = min(alternatives, default=len(keys))
        if "head" in columns:
            tail_candidates = self._find_columns(["target"]) or self._find_columns(["value"])
            tails = [index for index in tail_candidates if index <= limit]
            return ({"tail": tails[0]} if tails and keys[tails[0]] else {}) | columns
        pairs = [
            (head, tail)
            for head, tail in _find_pairs(keys, _WEAK_ARGUMENT_PAIRS)[:1]
            if max(head, tail) < limit
            or (tail == head + 2 and _RELATION_KEY.fullmatch(keys[head + 1]))
        ]
        if pairs and "tail" not in columns:
            columns |= {"head": pairs[0][0], "tail": pairs[0][1]}
        return columns

    def _find_relations(self) -> list[int]:
        """Return the columns that are equally likely to be the relation."""
        by_stem: dict[str, int] = {}
        for index, key in sorted(enumerate(self._keys), key=lambda item: len(item[1])):
            if match := _RELATION_KEY.fullmatch(key):
                by_stem.setdefault(match[1], index)
        # Gephi's `Type` is a direction, `p` may be a probability and `label` a truth value.
        return sorted(by_stem.values()) or [
            index
            for index, key in enumerate(self._keys)
            if _WEAK_RELATION_KEY.fullmatch(key)
            and not self._find_negation(index)
            and not (
                self._data_rows and all(map(_NON_RELATION_VALUE.fullmatch, self._get_values(index)))
            )
        ]

    def _choose_column(self, candidates: list[int], role: str) -> int:
        if len(candidates) != 1:
            names = " and ".join(f'"{self._cells[index]}"' for index in candidates)
            raise self._build_error(f"the columns {names} each match the {role}.")
        return candidates[0]

    def _fill_arguments(self, columns: dict[str, int]) -> None:
        """Add the missing head and tail to `columns`. Raise if their columns are ambiguous."""
        if not (missing := [role for role in ("head", "tail") if role not in columns]):
            return
        unassigned = self._list_unassigned_columns(columns)
        unknown = [index for index in self._list_unknown_columns() if index in unassigned]
        relation = columns.get("relation", -1)
        if len(unassigned) == len(missing):
            # If the relation is between them, even `source` or `date` is an argument.
            candidates = unassigned if relation == len(self._keys) - 2 else unknown
            is_determined = len(candidates) == len(missing)
        else:
            # With additional columns, the arguments must be adjacent to the relation.
            candidates, adjacent = unknown, {relation - 1, relation + 1}
            has_alternatives = len(missing) == 2 and _find_pairs(
                self._keys, _ARGUMENT_PAIRS + _WEAK_ARGUMENT_PAIRS
            )
            is_determined = (
                len(unknown) == len(missing) and set(unknown) <= adjacent and not has_alternatives
            )
        if relation < 0 or not is_determined:
            raise self._build_error(f"the header does not show which column is the {missing[0]}.")
        columns.update(zip(missing, candidates, strict=True))

    def _add_name_columns(self, columns: dict[str, int]) -> None:
        for role in ("head", "tail"):
            stem = self._keys[columns[role]].removesuffix("id")
            for key in (stem + "name", stem + "label", role + "name", role + "label"):
                if stem and key in self._keys and self._keys.index(key) not in columns.values():
                    columns.setdefault(f"{role}_name", self._keys.index(key))

    def _build_error(self, problem: str) -> RelmineError:
        return build_layout_error(self._path, [self._row], problem)
