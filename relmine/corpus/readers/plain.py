"""Plain text and WikiExtractor files."""

import html
import re
from collections.abc import Iterator
from pathlib import Path

from relmine.data.errors import build_line_error
from relmine.data.records import Document
from relmine.storage.files import MAX_DOCUMENT_LENGTH, Lines, build_length_error

# In characters. A longer file holds many texts, and is linked in chunks of complete paragraphs.
_CHUNK_LENGTH = 200_000
_ATTRIBUTE = re.compile(r' (id|url|title)="((?:[^"]++|"(?!\s+\w+="|\s*>\s*$))*)"')
_CHARACTER_REFERENCE = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});")
_LINK_TAG = re.compile(r'<a href="[^"<>]*">|</a>')


def read_plain(name: str, lines: Lines) -> Iterator[Document]:
    chunk: list[str] = []
    offset = length = 0
    for _, line in lines:
        chunk.append(line)
        length += len(line)
        if length > _CHUNK_LENGTH and (
            line.isspace() or line.rstrip()[-1] == "." or length > 2 * _CHUNK_LENGTH
        ):
            yield Document(name, "".join(chunk), offset=offset)
            chunk, offset, length = [], offset + length, 0
    if chunk or not offset:
        yield Document(name, "".join(chunk), offset=offset)


def read_wikiextractor(path: Path, name: str, lines: Lines) -> Iterator[Document]:
    """Yield the decoded text between each `<doc>` line and its `</doc>` line."""
    body: list[str] = []
    opening_line, length, attributes = 0, 0, {}
    for line_number, line in lines:
        if opening_line and not line.startswith(("<doc ", "</doc>")):
            body.append(line)
            if (length := length + len(line)) > MAX_DOCUMENT_LENGTH:
                raise build_length_error(path, opening_line, MAX_DOCUMENT_LENGTH)
        elif line.startswith("<doc "):
            if opening_line:
                break
            opening_line, attributes = line_number, dict(_ATTRIBUTE.findall(line))
        elif opening_line:
            identifier = html.unescape(attributes.get("url") or attributes.get("id") or "")
            title = html.unescape(attributes.get("title", "")) or None
            text = decode_wikiextractor_text("".join(body))
            yield Document(identifier or f"{name}:{opening_line}", text, title, wrapped=False)
            body, opening_line, length = [], 0, 0
        elif line.strip():
            raise build_line_error(path, line_number, "text outside <doc> and </doc>.")
    if opening_line:
        raise build_line_error(path, opening_line, "this <doc> has no </doc>. Is the file cut off?")


def decode_wikiextractor_text(text: str) -> str:
    """Decode character references, and remove the link tags that `--links` writes.

    >>> decode_wikiextractor_text('&lt;a href="Norva"&gt;N&amp;V&lt;/a&gt; R&D')
    'N&V R&D'
    """
    if "&" in text:
        text = _CHARACTER_REFERENCE.sub(lambda match: html.unescape(match[0]), text)
    return _LINK_TAG.sub("", text) if "</a>" in text else text
