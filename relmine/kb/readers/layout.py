"""Finding the column layout of a table of triples: from the settings, its header or its cells."""

import re
from itertools import permutations
from pathlib import Path
from statistics import mode

from relmine.data.errors import RelmineError
from relmine.data.settings.inputs import Columns
from relmine.kb.readers.column_order import has_predicate_syntax, is_head_relation_tail
from relmine.kb.readers.headers import COLUMNS_HINT, Header, Layout, build_layout_error
from relmine.storage.delimited import (
    Row,
    build_missing_columns_error,
    describe_widest_row,
    list_header_candidates,
    match_columns,
    normalize_header,
)

EMPTY_CELLS = ("", ".")  # A lone period is the terminator of an N-Triples line.
_ROLES = ("head", "relation", "tail", "head_name", "tail_name")
# Words that start a domain-specific header, such as `Person,Employer,City`.
_GENERIC_HEADER = re.compile(
    "(full|first|last)?(name|id|entity|item|title|person|people|employee|author|company|firm"
    "|organi[sz]ation|drug|chemical|gene|protein|disease|city|country|product"
    "|head|subject|source)(name|id)?"
)


def find_layout(path: Path, sample: list[Row], settings: Columns) -> Layout:
    """Return the layout of the table that starts with `sample`. Raise if it is ambiguous."""
    configured = settings.model_dump(include=set(_ROLES), exclude_none=True)
    names = {role: value for role, value in configured.items() if isinstance(value, str)}
    indexes = {role: value - 1 for role, value in configured.items() if isinstance(value, int)}
    candidates = list_header_candidates(sample)
    # A table that has none of the configured headers is not the one that they describe.
    matches = [(row, _match_names(row[1], names)) for row in candidates]
    if any(columns for _, columns in matches):
        row, columns = max(matches, key=lambda match: len(match[1]))
        if len(columns) == len(names):
            return Header(path, row, sample).resolve_layout(columns, indexes)
        if not Header(path, row, sample).names_both_arguments():
            raise build_missing_columns_error(path, sample, configured)
    for row in candidates:
        if (header := Header(path, row, sample)).is_header():
            return header.resolve_layout({}, indexes)
    return _find_headerless_layout(path, sample, indexes)


def _match_names(header: list[str], names: dict[str, str]) -> dict[str, int]:
    return match_columns(header, {role: [] for role in names}, names)


def _check_indexes(path: Path, sample: list[Row], indexes: dict[str, int]) -> None:
    width, distinct = max(len(cells) for _, cells in sample), set(indexes.values())
    if len(distinct) < len(indexes) or not distinct <= set(range(width)):
        column_numbers = {role: index + 1 for role, index in indexes.items()}
        raise build_missing_columns_error(path, sample, column_numbers)


def _find_headerless_layout(path: Path, sample: list[Row], indexes: dict[str, int]) -> Layout:
    """Use the configured `indexes`. Without them, the columns must be head, relation and tail."""
    _check_indexes(path, sample, indexes)
    has_argument_indexes = {"head", "tail"} <= indexes.keys()
    cells_by_line = dict(sample)
    filled_columns = {
        line_number: [index for index, cell in enumerate(cells) if cell not in EMPTY_CELLS]
        for line_number, cells in sample
    }
    if has_argument_indexes:
        arguments = {indexes["head"], indexes["tail"]}
        fact_lines = [line for line, filled in filled_columns.items() if arguments <= set(filled)]
        irregular_count = 0
    else:
        fact_lines = [line for line, filled in filled_columns.items() if len(filled) == 3]
        irregular_count = sum(len(filled) not in (1, 3) for filled in filled_columns.values())
    if len(fact_lines) <= irregular_count:
        raise RelmineError(
            f"{path}: not a table of triples. {describe_widest_row(sample)} {COLUMNS_HINT} "
            "If the file contains text, pass it to --text."
        )
    first_line, rows = fact_lines[0], [cells_by_line[line] for line in fact_lines]
    if has_argument_indexes:
        columns = dict(indexes)
    else:
        columns = _complete_columns(indexes, filled_columns[first_line], rows)
    triples = _select_triples(rows, columns)
    has_header = bool(triples) and _is_generic_header(triples)
    is_configured = has_argument_indexes or "relation" in indexes
    if not is_configured and (has_header or not triples or not is_head_relation_tail(triples)):
        problem = "the second column does not look like the relation, or another does too."
        raise build_layout_error(path, sample, problem)
    if has_header:
        return Header(path, (first_line, rows[0]), sample).resolve_layout(columns, {})
    # A title has one cell, or an empty row below it. Any other irregular row is a bad line.
    title_lines = [
        line
        for line, filled in filled_columns.items()
        if line < first_line and (len(filled) == 1 or line + 1 not in cells_by_line)
    ]
    width = mode(map(len, rows)) if has_argument_indexes else 0
    return Layout(columns, max(width, max(columns.values()) + 1), max(title_lines, default=0))


def _complete_columns(
    indexes: dict[str, int], filled_columns: list[int], rows: list[list[str]]
) -> dict[str, int]:
    """Assign the remaining `filled_columns` to the roles that `indexes` lacks.

    They are assigned in order, unless `indexes` has one argument and `rows` show the reverse.
    """
    unassigned = [index for index in filled_columns if index not in indexes.values()]
    missing_roles = [role for role in _ROLES[:3] if role not in indexes]
    options = [
        indexes | dict(zip(missing_roles, order, strict=False))
        for order in permutations(unassigned)
    ]
    if len(missing_roles) == len(unassigned) == 2 and "relation" in missing_roles:
        for columns in sorted(options, key=lambda option: option["relation"] != filled_columns[1]):
            if (triples := _select_triples(rows, columns)) and is_head_relation_tail(triples):
                return columns
    return options[0]


def _select_triples(rows: list[list[str]], columns: dict[str, int]) -> list[list[str]]:
    indexes = [columns[role] for role in _ROLES[:3] if role in columns]
    return [[row[index] for index in indexes] for row in rows if len(row) > max(columns.values())]


def _is_generic_header(rows: list[list[str]]) -> bool:
    """Return whether the first of `rows` is a domain-specific header."""
    first, second = rows[0][:2]
    is_fact = has_predicate_syntax(second) or any(row[1] == second for row in rows[1:])
    return bool(_GENERIC_HEADER.fullmatch(normalize_header(first))) and not is_fact
