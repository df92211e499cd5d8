"""Read CSV and TSV files with any common separator, title rows and empty rows."""

import csv
import re
from collections import Counter, deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from statistics import mode

from relmine.data.errors import RelmineError
from relmine.storage.files import MAX_LINE_LENGTH, read_lines

type Row = tuple[int, list[str]]  # a line number and its cells

BOOLEAN_VALUES = dict.fromkeys(["yes", "y", "true", "1", "accept", "accepted", "correct"], True)
BOOLEAN_VALUES |= dict.fromkeys(["no", "n", "false", "0", "reject", "rejected", "wrong"], False)
SAMPLE_ROWS = 50
_HEADER_CELL_LENGTH = 30
_MAX_CELL_LINES = 2000  # A quote that stays open for longer is taken as an ordinary character.


def escape_formula(cell: str) -> str:
    """Prevent a spreadsheet from evaluating `cell` as a formula. Numbers are unchanged.

    >>> escape_formula("=SUM(A1)"), escape_formula("-4.5")
    ("'=SUM(A1)", '-4.5')
    """
    is_formula = cell[:1] in tuple("=+-@\t\r") and not re.fullmatch(r"-?[\d.]+", cell)
    return "'" + cell if is_formula else cell


def read_rows(
    path: Path, encoding: str | None = None, sample_size: int = SAMPLE_ROWS
) -> tuple[list[Row], Iterator[Row]]:
    """Return the first `sample_size` rows, and all rows. Strip cells and skip empty rows."""
    csv.field_size_limit(MAX_LINE_LENGTH)
    lines = read_lines(path, encoding)
    first_lines = list(islice(lines, 4 * SAMPLE_ROWS))
    tab_counts = Counter(line.count("\t") for _, line in first_lines if "\t" in line)
    tab_count = max(tab_counts, key=tab_counts.__getitem__, default=-1)
    if first_lines and re.fullmatch(r"sep=.\s*", first_lines[0][1]):
        separator = first_lines.pop(0)[1][4]
    else:
        separator = max(
            "\t,;|", key=lambda candidate: _score_separator(first_lines, candidate, tab_count)
        )
    rows = _split_rows(chain(first_lines, lines), separator, tab_count)
    sample = list(islice(rows, sample_size))
    return sample, chain(sample, rows)


def read_records(
    path: Path,
    column_names: Mapping[str, list[str]],
    required: Sequence[str],
    encoding: str | None = None,
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield the line number and the cells, by role, of each row below the header."""
    sample, rows = read_rows(path, encoding)
    if not (header := find_header(path, sample, column_names, {}, required)):
        expected = f"{', '.join(required[:-1])} and {required[-1]}"
        actual = describe_widest_row(sample) if sample else "It is empty."
        raise RelmineError(f"{path}: no header has the columns {expected}. {actual}")
    header_line, columns = header
    header_cells = dict(sample)[header_line]
    for line_number, cells in rows:
        if line_number > header_line and not repeats_header(cells, header_cells):
            yield line_number, select_cells(cells, columns)


def select_cells(cells: list[str], columns: Mapping[str, int]) -> dict[str, str]:
    """Return the cell at each role's index in `columns`, or "" if the row is too short."""
    return {role: cells[index] if index < len(cells) else "" for role, index in columns.items()}


def _score_separator(
    lines: list[tuple[int, str]], separator: str, tab_count: int
) -> tuple[int, bool]:
    """Return the number of rows with the most common width, and a tie-breaker.

    DuckDB's `sniff_csv` prefers the most columns, so it splits a TSV of prose at its commas.
    """
    rows = _split_rows(iter(lines), separator, tab_count)
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    width, row_count = (widths.most_common(1) or [(0, 0)])[0]
    return row_count, width > 2 or separator == "\t"


def _split_rows(lines: Iterator[tuple[int, str]], separator: str, tab_count: int) -> Iterator[Row]:
    """Split `lines` into rows. `tab_count` is the most common number of tabs in a line."""
    lookahead: deque[tuple[int, str]] = deque()

    def iterate_continuation_lines() -> Iterator[str]:
        for index in range(_MAX_CELL_LINES):
            if index == len(lookahead):
                lookahead.extend(islice(lines, 1))
            if index == len(lookahead):
                return
            yield lookahead[index][1]

    while item := (lookahead.popleft() if lookahead else next(lines, None)):
        line_number, line = item
        cells = line.split(separator)
        if '"' in line:
            source = chain([line], iterate_continuation_lines())
            reader = csv.reader(source, delimiter=separator, strict=True, skipinitialspace=True)
            with suppress(csv.Error):  # The quotes are part of the text, as in `"Paris"@en`.
                parsed = next(reader)
                # TSV is often unquoted: `"Live` and a later `7"` enclose no cell.
                is_complete = separator == "\t" and len(cells) == tab_count + 1
                if not (is_complete and any("\t" in cell for cell in parsed)):
                    cells = parsed
                    for _ in range(reader.line_num - 1):
                        lookahead.popleft()
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield line_number, cells


def normalize_header(name: str) -> str:
    """Return `name` in lower case, without spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def repeats_header(cells: list[str], header: list[str]) -> bool:
    """Return whether `cells` is `header` again, as where two files were concatenated."""
    return (
        len(cells) == len(header) > 1
        and cells[1].casefold() == header[1].casefold()
        and [*map(normalize_header, cells)] == [*map(normalize_header, header)]
    )


def list_header_candidates(sample: list[Row]) -> list[Row]:
    """Return the rows that can be the header: titles, and the first full row after them."""
    sizes = [sum(map(bool, cells)) for _, cells in sample]
    full_size = mode(sizes[::-1] or [0])
    for index, (line_number, cells) in enumerate(sample[:-1]):
        next_number, next_cells = sample[index + 1]
        # In a narrow table, a title can be as wide as a row. Short cells may be its header.
        is_narrow = full_size < 3 and max(map(len, next_cells)) <= _HEADER_CELL_LENGTH
        is_title = index == 0 and (is_narrow or next_number > line_number + 1)
        if sizes[index] >= full_size and not is_title and cells[0][:1] != "#":
            return sample[: index + 1]
    return sample


def match_columns(
    header: list[str],
    column_names: Mapping[str, list[str]],
    configured: Mapping[str, str | int | None],
) -> dict[str, int]:
    """Map each role to its `configured` column, or else to the first of its `column_names`."""
    keys = [normalize_header(cell) for cell in header]
    columns: dict[str, int] = {}
    for role in sorted(column_names, key=lambda role: configured.get(role) is None):
        selector = configured.get(role)
        if isinstance(selector, int):
            indices = [selector - 1] if 0 < selector <= len(keys) else []
        else:
            candidate_keys = map(
                normalize_header, column_names[role] if selector is None else [selector]
            )
            indices = [keys.index(key) for key in candidate_keys if key in keys]
        if unassigned := [index for index in indices if index not in columns.values()]:
            columns[role] = unassigned[0]
    return columns


def find_header(
    path: Path,
    sample: list[Row],
    column_names: Mapping[str, list[str]],
    configured: Mapping[str, str | int | None],
    required: Collection[str],
) -> tuple[int, dict[str, int]] | None:
    """Return the header's line number (0 for none) and each role's column index, or None.

    A header that names a column for a role overrides that role's column number in `configured`.
    """
    settings = {role: value for role in column_names if (value := configured.get(role)) is not None}
    names = {role: value for role, value in settings.items() if isinstance(value, str)}
    for line_number, cells in list_header_candidates(sample):
        by_name = match_columns(cells, column_names, names)
        columns = match_columns(cells, column_names, settings)
        if {*required, *names} <= set(by_name):
            is_consistent = all(
                role in columns
                and (role not in by_name or _has_name(cells[columns[role]], column_names[role]))
                for role in settings.keys() - names
            )
            return line_number, columns if is_consistent else by_name
        if names and {*required, *settings} <= set(columns):
            return line_number, columns
    widest_row = max((cells for _, cells in sample), key=len, default=[])
    columns = match_columns([""] * len(widest_row), column_names, settings)
    if {*required, *settings} <= set(columns):
        return 0, columns
    if names or settings.keys() & set(required):
        raise build_missing_columns_error(path, sample, settings)
    return None


def _has_name(cell: str, names: list[str]) -> bool:
    return normalize_header(cell) in map(normalize_header, names)


def build_missing_columns_error(
    path: Path, sample: list[Row], settings: Mapping[str, str | int]
) -> RelmineError:
    expected = ", ".join(f"{role} = {value!r}" for role, value in settings.items())
    return RelmineError(
        f"{path}: no header has the columns {expected}. {describe_widest_row(sample)}"
    )


def describe_widest_row(sample: list[Row]) -> str:
    line_number, cells = max(sample[:SAMPLE_ROWS], key=lambda row: sum(map(bool, row[1])))
    return f"Line {line_number} has: {', '.join(cell[:30] for cell in cells[:12])}."
