"""Reading a `--names` file: one name per line, or a table of names, ids, types and aliases."""

import re
from collections.abc import Iterator
from itertools import islice

from relmine.data.errors import build_line_error
from relmine.kb.cells import is_spreadsheet_error
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.triples import ALIAS, CELL, LABEL, LITERAL, TYPE, Triple
from relmine.storage.delimited import (
    SAMPLE_ROWS,
    Row,
    list_header_candidates,
    normalize_header,
    read_rows,
    repeats_header,
)

# For each role, patterns of the header keys that name it, in order of priority.
_ALIAS_HEADER = re.compile(
    r"(alias|synonym|aka|alsoknownas|(alt(ernat\w+)?|other)(name|label))(e?s)?\d*"
)
_NAME_HEADERS = [
    "(full|entity|pref(erred)?)?names?",
    "(pref(erred)?)?label",
    "entity|entities|term",
    ".+name",
]
_ID_HEADERS = ["id|identifier", "entityid|qid|curie|[ui]ri"]
_TYPE_HEADERS = ["(entity)?types?", "class|category|kind"]
_SINGLE_COLUMN_HEADER = re.compile(f"{_NAME_HEADERS[0]}|entity|entities")
# A separator between fields, unlike the commas of "Norva, Inc." and "1,2-dioxane".
_SEPARATOR = re.compile(r"[|;]|(?<!\d),\S|,[^\s\d]")
_ALIAS_COMMA = re.compile(r"(?i)(?:(?<!\d),|,(?!\d))(?!\s*(?:inc|ltd|llc|plc|corp|co|[js]r)\b)")
_EXPECTED_FORMAT = (
    "Expected one name a line, or a table whose header has the column name, and optionally id, "
    "type and aliases (separated by |)."
)
_MISSING_HEADER = f"several fields, but no header. {_EXPECTED_FORMAT}"


def read_names(file: KbFile) -> Iterator[Triple]:
    sample, rows = read_rows(file.path)
    name_pattern = "|".join(_NAME_HEADERS)
    other_role_pattern = "|".join([*_ID_HEADERS, *_TYPE_HEADERS, _ALIAS_HEADER.pattern])
    for header_line, header in list_header_candidates(sample):
        keys = [normalize_header(cell) for cell in header if cell]
        has_name = any(re.fullmatch(name_pattern, key) for key in keys)
        has_other_role = any(re.fullmatch(other_role_pattern, key) for key in keys)
        # "Entity, Inc." is a name, and "Name,City" a header if the rows below have cells too.
        widths = [len(cells) for line_number, cells in sample if line_number > header_line]
        has_columns = widths.count(len(header)) > len(widths) / 2 and "entity" not in keys[:1]
        if has_name and len(keys) > 1 and (has_other_role or has_columns):
            return _read_table(file, (header_line, header), rows)
    return _read_list(file, sample)


def _read_list(file: KbFile, sample: list[Row]) -> Iterator[Triple]:
    """Read one name per line. A comma is part of the name."""
    header_line = _find_list_header(sample)

    def read_entries() -> Iterator[tuple[int, str]]:
        for line_number, line in file.read_lines():
            if line_number > header_line and (entry := line.strip().strip(",;|").strip()):
                yield line_number, entry

    first_entries = list(islice(read_entries(), SAMPLE_ROWS))
    delimited_lines = [
        line_number
        for line_number, entry in first_entries
        if _SEPARATOR.search(re.sub(r'"[^"]*"', "x", entry))
    ]
    if len(delimited_lines) > len(first_entries) / 2:
        raise build_line_error(file.path, delimited_lines[0], _MISSING_HEADER)
    for line_number, entry in read_entries():
        if "\t" in entry or "||" in entry:
            raise build_line_error(file.path, line_number, _MISSING_HEADER)
        if re.fullmatch(r'"([^"]|"")*"', entry):
            entry = entry[1:-1].replace('""', '"')
        if is_spreadsheet_error(entry):
            file.skip_line(line_number, f'"{entry}" is a spreadsheet error, not a name.')
        elif name := " ".join(entry.split()):
            yield Triple(name, LABEL, name, LITERAL)


def _find_list_header(sample: list[Row]) -> int:
    """Return the line of a header such as `Name`: the first, or the one after a title and a gap."""
    line_numbers = [line_number for line_number, _ in sample]
    for index, (line_number, cells) in enumerate(sample[:3]):
        follows_title = line_number - 1 not in line_numbers and line_number + 1 in line_numbers
        is_header = _SINGLE_COLUMN_HEADER.fullmatch(normalize_header("".join(cells)))
        if is_header and (index == 0 or follows_title):
            return line_number
    return 0


def _read_table(file: KbFile, header_row: Row, rows: Iterator[Row]) -> Iterator[Triple]:
    header_line, header = header_row
    keys = [normalize_header(cell) for cell in header]
    alias_columns = [index for index, key in enumerate(keys) if _ALIAS_HEADER.fullmatch(key)]

    def find_column(patterns: list[str], role: str) -> int:
        """Return the column's index, or that of the empty cell that pads each row."""
        for pattern in patterns:
            matches = [
                index
                for index, key in enumerate(keys)
                if re.fullmatch(pattern, key) and index not in alias_columns
            ]
            if len(matches) > 1:
                names = " and ".join(f'"{header[index]}"' for index in matches)
                raise build_line_error(
                    file.path, header_line, f"{names} each match the {role}. {_EXPECTED_FORMAT}"
                )
            if matches:
                return matches[0]
        return len(header)

    name_column = find_column(_NAME_HEADERS, "name")
    prefixed_id = re.escape(keys[name_column].removesuffix("name")) + "id"  # "Company ID"
    columns = [
        name_column,
        find_column([*_ID_HEADERS, prefixed_id], "id"),
        find_column(_TYPE_HEADERS, "type"),
    ]
    for line_number, row in rows:
        if line_number <= header_line or repeats_header(row, header):
            continue
        if any(row[len(header) :]):
            file.skip_line(line_number, "too many cells. Put a name with the separator in quotes.")
            continue
        cells = ["" if is_spreadsheet_error(cell) else " ".join(cell.split()) for cell in row]
        cells += [""] * len(header)
        name, identifier, entity_type = (cells[index] for index in columns)
        aliases = [
            alias
            for index in alias_columns
            for alias in _split_aliases(cells[index], keys[index][-1] == "s")
        ]
        if not (name or aliases):
            file.skip_line(line_number, "the name is missing.")
            continue
        name = name or aliases[0]
        entity = identifier or name
        yield Triple(entity, LABEL, name, LITERAL)
        if entity_type:
            yield Triple(entity, TYPE, entity_type, CELL)
        yield from (Triple(entity, ALIAS, alias, LITERAL) for alias in aliases)


def _split_aliases(cell: str, is_plural: bool) -> list[str]:
    """Split `cell` at bars or semicolons. If it has none and `is_plural`, split it at commas.

    >>> _split_aliases("NV, Norva, Inc.", True), _split_aliases('["NV", "Norva"]', True)
    (['NV', 'Norva, Inc.'], ['NV', 'Norva'])
    """
    if re.fullmatch(r"""\[(["'].*["'])?\]""", cell):
        parts = re.split(r"""["'], ?["']""", cell[2:-2])
    elif re.search("[|;]", cell) or not is_plural:
        parts = re.split("[|;]", cell)
    else:
        parts = _ALIAS_COMMA.split(cell)
    return [part.strip() for part in parts if part.strip()]
