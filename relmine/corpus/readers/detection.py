"""Readers for the suffixes that several formats share. The content overrides the suffix."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

from relmine.corpus.readers import annotated, html_text, markup, plain, records
from relmine.data.records import Document
from relmine.data.settings.inputs import Columns
from relmine.storage.files import MAX_DOCUMENT_LENGTH, join_lines, peek_first_line, read_lines
from relmine.storage.paths import get_format_suffix

type _Format = Literal["text", "html", "markdown", "json", "json_lines"]


def _read_file(
    declared_format: _Format, path: Path, name: str, columns: Columns
) -> Iterator[Document]:
    """Read `path` as `declared_format`, unless its first characters identify another format."""
    head = markup.read_head(path)
    markup_format = markup.detect_markup_format(head, get_format_suffix(path))
    # Markdown can open with any tag, and so can an HTML fragment.
    is_page = declared_format in ("html", "markdown") and not head.lstrip().startswith("<?xml")
    if is_page and markup_format == markup.GENERIC_XML:
        markup_format = None
    markup.reject_xml(path, markup_format)
    is_html = declared_format == "html" or (
        markup_format == markup.HTML and declared_format != "markdown"
    )
    encoding = markup.find_declared_encoding(head) if is_html else None
    first_line, lines = peek_first_line(read_lines(path, encoding))
    if markup_format == markup.WIKIEXTRACTOR:
        return plain.read_wikiextractor(path, name, lines)
    if annotated.PUBTATOR_TEXT.match(first_line):
        return (record.document for record in annotated.read_pubtator(path, lines))
    is_json_object = re.match(r'\{\s*"', first_line) and first_line.endswith("}")
    if is_json_object or (declared_format == "json_lines" and not first_line.startswith("[")):
        return records.read_json_lines(path, name, lines, columns)
    if declared_format in ("json", "json_lines"):
        return records.read_json(path, name, join_lines(path, lines), columns)
    if is_html or declared_format == "markdown":
        parse = html_text.read_html if is_html else html_text.read_markdown
        return iter([parse(name, join_lines(path, lines, MAX_DOCUMENT_LENGTH))])
    return plain.read_plain(name, lines)


read_text = partial(_read_file, "text")
read_html = partial(_read_file, "html")
read_markdown = partial(_read_file, "markdown")
read_json = partial(_read_file, "json")
read_json_lines = partial(_read_file, "json_lines")
