"""Texts stored as records: JSON Lines, JSON, CSV and Parquet."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from relmine.corpus.readers.annotated import parse_docred_document
from relmine.corpus.readers.plain import decode_wikiextractor_text
from relmine.data.errors import RelmineError, build_json_error, build_line_error, build_record_error
from relmine.data.records import Document
from relmine.data.settings.inputs import Columns
from relmine.storage.delimited import (
    Row,
    describe_widest_row,
    find_header,
    read_rows,
    repeats_header,
    select_cells,
)
from relmine.storage.files import Lines
from relmine.storage.paths import is_url

_COLUMN_NAMES = {
    "text": ["text", "abstract", "body", "content", "sentence", "article", "document"],
    "id": ["id", "doc id", "document id", "pmid", "url"],
    "title": ["title"],
}
_COLUMNS_HINT = "Name the text column under [columns] in a --settings file."


def read_json_lines(path: Path, name: str, lines: Lines, columns: Columns) -> Iterator[Document]:
    for number, line in lines:
        if line.strip():
            try:
                yield _parse_record(json.loads(line), f"{name}:{number}", columns)
            except json.JSONDecodeError as error:
                raise build_line_error(path, number, f"not a line of JSON: {error.msg}.") from error
            except (ValueError, RecursionError) as error:
                raise build_line_error(path, number, str(error)) from error


def read_json(path: Path, name: str, source: str, columns: Columns) -> Iterator[Document]:
    """Parse `source` as one record, or an array of records."""
    try:
        content = json.loads(source)
    except (ValueError, RecursionError) as error:
        raise build_json_error(path, error) from error
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        try:
            yield _parse_record(record, f"{name}:{number}", columns)
        except ValueError as error:
            raise build_record_error(path, number, error) from error


def _parse_record(record: Any, default_id: str, columns: Columns) -> Document:
    if not isinstance(record, dict):
        raise ValueError('expected an object such as {"text": "..."}.')
    if "vertexSet" in record:
        return parse_docred_document(record, default_id)
    fields = {key.lower(): value for key, value in record.items()}
    # A column number is for tables: a record's keys are its header.
    text_key, id_key, title_key = (
        key.lower() if isinstance(key := getattr(columns, role), str) else role
        for role in _COLUMN_NAMES
    )
    if not isinstance(fields.get(text_key, 0), str | None):
        raise ValueError(
            f'no "{text_key}" string. The keys are: {", ".join(record)}. {_COLUMNS_HINT}'
        )
    identifier = default_id if fields.get(id_key) in (None, "") else fields[id_key]
    document = Document(
        identifier, fields[text_key] or "", fields.get(title_key)
    ).replace_invalid_strings()
    if "title" in fields and ("revid" in fields or "wiki" in str(fields.get("url"))):
        # WikiExtractor's --json escapes the text, and writes one paragraph on each line.
        decoded_text = decode_wikiextractor_text(document.text)
        decoded_title = document.title and decode_wikiextractor_text(document.title)
        return document._replace(text=decoded_text, title=decoded_title, wrapped=False)
    return document


def read_csv(path: Path, name: str, columns: Columns) -> Iterator[Document]:
    sample, rows = read_rows(path)
    if not sample:
        return
    header = find_header(path, sample, _COLUMN_NAMES, columns.model_dump(), ["text"])
    header_line, role_columns = header or (0, _infer_text_column(path, sample))
    width = max(len(cells) for number, cells in sample if number == header_line or not header_line)
    header_cells = dict(sample).get(header_line, [])
    for number, cells in rows:
        if number > header_line and not repeats_header(cells, header_cells):
            if any(cells[width:]):
                raise build_line_error(path, number, "too many cells. Put the text in quotes.")
            values = select_cells(cells, role_columns)
            yield _parse_record(values, f"{name}:{number}", Columns())


def _infer_text_column(path: Path, sample: list[Row]) -> dict[str, int]:
    """Without a known header, take the only column of prose as the text."""
    width = len(sample[-1][1])
    rows = [cells for _, cells in sample if len(cells) == width]
    prose_columns = [
        index
        for index in range(width)
        if sum(row[index].count(" ") for row in rows) > 4 * len(rows)
    ]
    if len(prose_columns) != 1 or len(rows) < len(sample) - 2:
        raise RelmineError(
            f'{path}: no column is called "text". {describe_widest_row(sample)} {_COLUMNS_HINT}'
        )
    return {"text": prose_columns[0]} | ({"id": 1 - prose_columns[0]} if width == 2 else {})


def read_parquet(path: Path, name: str, columns: Columns) -> Iterator[Document]:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path.open("rb") if is_url(path) else path)
        names = file.schema_arrow.names
        header = find_header(path, [(1, names)], _COLUMN_NAMES, columns.model_dump(), ["text"])
        if header is None:
            raise RelmineError(
                f'{path}: no column is called "text": {", ".join(names)}. {_COLUMNS_HINT}'
            )
        role_columns = {role: names[index] for role, index in header[1].items()}
        batches = file.iter_batches(1024, columns=list(role_columns.values()))
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            values = {role: row[column] for role, column in role_columns.items()}
            yield _parse_record(values, f"{name}:{number}", Columns())
    except (OSError, ValueError, pa.ArrowException) as error:
        raise RelmineError(
            f"{path}: cannot be read as Parquet with a text column: {error}"
        ) from error
