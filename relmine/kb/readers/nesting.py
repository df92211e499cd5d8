"""Nesting limits, checked before parsing because deep nesting crashes or stalls an RDF parser."""

import re
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

from relmine.data.errors import RelmineError, build_line_error

MAX_DEPTH = 1000
TRIPLE_TERM = b"<<("
TRIPLE_TERMS_TOO_DEEP = f"triple terms are nested over {MAX_DEPTH:,} deep."
JSON_TOO_DEEP = f"the JSON is nested about {MAX_DEPTH:,} deep, or more."

_MAX_XML_ENTITY_LENGTH = 10_000  # characters; ontologies use entities for their namespaces


def check_json_depth(path: Path, value: Any) -> None:
    """Raise if `value`, the decoded JSON of `path`, is nested deeper than `MAX_DEPTH`."""
    level = [value]
    for _ in range(MAX_DEPTH):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
    if level:
        raise RelmineError(f"{path}: {JSON_TOO_DEEP}")


class CheckedTurtleStream:
    """Limits the nesting of triple terms. Reset `term_count` whenever the parser completes one."""

    def __init__(self, stream: IO[bytes], path: Path) -> None:
        self._stream, self._path, self._pending = stream, path, b""
        self.term_count = 0

    def read(self, size: int) -> bytes:
        data = self._pending or self._stream.read(size)
        # Return few triple terms at a time, so that only nested ones add up to the limit.
        if (offset := data.find(TRIPLE_TERM)) >= 0:
            size = min(size, offset + 4 * MAX_DEPTH)
        data, self._pending = data[:size], data[size:]
        self.term_count += data.count(TRIPLE_TERM)
        if self.term_count > MAX_DEPTH:
            raise RelmineError(f"{self._path}: {TRIPLE_TERMS_TOO_DEEP}")
        return data


class CheckedXmlStream:
    """Limits the nesting of XML elements and the expanded length of XML entities."""

    def __init__(self, stream: IO[bytes], path: Path) -> None:
        self._stream, self._path, self._depth = stream, path, 0
        self._entity_lengths: dict[str, int] = {}
        self._parser = parser = expat.ParserCreate()
        parser.StartElementHandler = self._start_element
        parser.EndElementHandler = self._end_element
        parser.EntityDeclHandler = self._declare_entity

    def read(self, size: int) -> bytes:
        try:
            self._parser.Parse(data := self._stream.read(size))
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise self._build_error(f"not valid RDF/XML: {error}.") from error
        return data

    def _start_element(self, name: str, attributes: Any) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self._build_error(f"elements are nested over {MAX_DEPTH:,} deep.")

    def _end_element(self, name: str) -> None:
        self._depth -= 1

    def _declare_entity(
        self, name: str, is_parameter: bool, value: str | None, *unused: Any
    ) -> None:
        references = re.findall(r"&([^&;]+);", value or "")
        referenced_length = sum(self._entity_lengths.get(entity, 0) for entity in references)
        self._entity_lengths[name] = length = len(value or "") + referenced_length
        if length > _MAX_XML_ENTITY_LENGTH:
            raise self._build_error(
                f"an XML entity expands to over {_MAX_XML_ENTITY_LENGTH:,} characters."
            )

    def _build_error(self, problem: str) -> RelmineError:
        return build_line_error(self._path, self._parser.CurrentLineNumber, problem)
