"""Reading triples from TSV or CSV, with or without a header."""

import re
from collections.abc import Iterator
from operator import itemgetter

from relmine.kb.cells import is_spreadsheet_error
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.layout import EMPTY_CELLS, find_layout
from relmine.kb.triples import CELL, LABEL, LITERAL, NEGATED, Triple
from relmine.storage.delimited import read_rows, repeats_header

_SAMPLE_SIZE = 1000  # rows; a sorted table needs many to show which column repeats
_PLACEHOLDERS = {"unknown", "N/A", "n/a", "#N/A", "null", "NULL", "None", "nan", "NaN", "?", "-"}
_TAGGED_LITERAL = re.compile(r'"(.*)"(?:(@[\w-]+)|\^\^<?([^>]+)>?)', re.DOTALL)


def read_table(file: KbFile) -> Iterator[Triple]:
    sample, rows = read_rows(file.path, sample_size=_SAMPLE_SIZE)
    if not sample:
        return
    layout = find_layout(file.path, sample, file.columns)
    columns, width = layout.columns, layout.width
    head, tail, relation = columns["head"], columns["tail"], columns.get("relation")
    fact_columns = [head, tail] if relation is None else [head, relation, tail]
    max_fact_column, get_fact_cells = max(fact_columns), itemgetter(*fact_columns)
    name_columns = [
        (columns[role], columns[f"{role}_name"])
        for role in ("head", "tail")
        if f"{role}_name" in columns
    ]
    file_relation = file.path.name.split(".")[0]  # for a table without a relation column
    spellings: dict[str, str] = {}
    for line_number, row in rows:
        cells = [" ".join(cell.split()) for cell in row]
        is_comment = cells[0][:1] == "#" and not (any(cells[1:]) or is_spreadsheet_error(cells[0]))
        if line_number <= layout.header_line or is_comment:
            continue
        if layout.header and repeats_header(row, layout.header):
            file.skip_line(line_number, "the header row is repeated.")
        elif len(cells) > width and any(cell not in EMPTY_CELLS for cell in cells[width:]):
            file.skip_line(line_number, "too many cells. Put a cell with the separator in quotes.")
        elif len(cells) <= max_fact_column or not all(fact_cells := get_fact_cells(cells)):
            file.skip_line(line_number, "the head, the relation or the tail is missing.")
        elif cell := next(filter(is_spreadsheet_error, fact_cells), None):
            file.skip_line(line_number, f'the cell "{cell}" is a spreadsheet error, not a value.')
        elif cells[tail] in _PLACEHOLDERS:
            file.skip_line(line_number, f'the tail "{cells[tail]}" denotes a missing value.')
        else:
            try:
                is_negated = layout.is_negated(cells)
            except ValueError as error:
                file.skip_line(line_number, str(error))
                continue
            predicate = file_relation if relation is None else _strip_brackets(cells[relation])
            predicate = spellings.setdefault(predicate.casefold(), predicate)
            if predicate.lower() == "label" and _is_name_of(cells[head], cells[tail]):
                predicate = LABEL
            subject = _strip_brackets(cells[head])
            triple = _build_triple(subject, predicate, cells[tail], line_number)
            yield triple._replace(kind=NEGATED) if is_negated else triple
            for id_column, name_column in name_columns:
                name = cells[name_column] if name_column < len(cells) else ""
                if name and not is_spreadsheet_error(name):
                    yield Triple(_strip_brackets(cells[id_column]), LABEL, name, LITERAL)


def _is_name_of(head: str, label: str) -> bool:
    """`Q1,label,Dune` gives a name, and `Dune,label,Sony Music` a record label."""
    is_readable = re.fullmatch(r"[^\W\d_a-z][^\d/:_]*", head)
    return not is_readable or head.lower().replace(" ", "") == label.lower().replace(" ", "")


def _strip_brackets(cell: str) -> str:
    return cell[1:-1] if cell[0] == "<" and cell[-1] == ">" and ":" in cell else cell


def _build_triple(head: str, predicate: str, tail: str, line_number: int) -> Triple:
    if tail[0] == '"' and (match := _TAGGED_LITERAL.fullmatch(tail)):
        value = match[1].replace('\\"', '"')
        return Triple(head, predicate, value, LITERAL, match[2] or match[3], line=line_number)
    return Triple(head, predicate, _strip_brackets(tail), CELL, "", False, line_number)
