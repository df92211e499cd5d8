"""Reading N-Triples, N-Quads and the Freebase dump in blocks of lines.

The fast path validates and splits well-formed lines with Arrow, without creating Python objects.
Each remaining line is parsed separately by a full parser, so a bad line affects no other.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox

from relmine.data.errors import build_line_error
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.nesting import MAX_DEPTH, TRIPLE_TERM, TRIPLE_TERMS_TOO_DEEP
from relmine.kb.readers.rdf import convert_quad, format_syntax_error, skip_byte_order_mark
from relmine.kb.triples import LITERAL, NODE, TRIPLE_SCHEMA, XSD, Triple, batch_triples
from relmine.storage.decompression import open_bytes
from relmine.storage.files import MAX_LINE_LENGTH

_BLOCK_SIZE = 8 << 20  # bytes

_UCHAR = r"\\u[0-9A-Fa-f]{4}|\\U00(?:0[0-9A-Fa-f]|10)[0-9A-Fa-f]{4}"  # a code point escape
_IRI = rf'<(?:[^\x00-\x20<>"\\]|{_UCHAR})+>'
_NODE = rf"(?:{_IRI}|_:[A-Za-z0-9_](?:[A-Za-z0-9_-]*))"
_TAG = rf"(?:@[A-Za-z]+(?:-[A-Za-z0-9]+)*|\^\^{_IRI})"
_LITERAL = rf'"(?:[^"\\\r\n]|\\[tbnrf"\'\\]|{_UCHAR})*"{_TAG}?'
_UNQUOTED = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false"  # in the Freebase dump
_TERMS = rf"^{_NODE}[ \t]+{_IRI}[ \t]+(?:{_NODE}|{_LITERAL}|{_UNQUOTED})"
_LINE_END = r"[ \t]+\.[ \t]*\r?\n$"
# Line patterns, each with the number of fields that follow the object.
_TRIPLE_LINE = _TERMS + _LINE_END, 1
_QUAD_LINE = rf"{_TERMS}[ \t]+{_NODE}{_LINE_END}", 2
_CODE_POINT_ESCAPE, _ANY_ESCAPE = re.compile(_UCHAR), re.compile(rf"{_UCHAR}|\\.")
_CONTROL_CHARACTERS = dict(zip("tbnrf", "\t\b\n\r\f", strict=True))
_VERSION_DIRECTIVE = re.compile(rb'\s*VERSION\s*"[^"]*"\s*(#|$)')  # RDF 1.2


def read_ntriples(file: KbFile) -> Iterator[pa.Table]:
    return _read_batches(file, ox.RdfFormat.N_TRIPLES, [_TRIPLE_LINE])


def read_nquads(file: KbFile) -> Iterator[pa.Table]:
    return _read_batches(file, ox.RdfFormat.N_QUADS, [_TRIPLE_LINE, _QUAD_LINE])


def _read_batches(
    file: KbFile, syntax: ox.RdfFormat, line_patterns: list[tuple[str, int]]
) -> Iterator[pa.Table]:
    # The fast path also accepts relative IRIs and unquoted numbers, which the standard forbids.
    fast_patterns = [] if file.bad_lines.strict else line_patterns
    for first_line_number, lines in _read_blocks(file.path):
        is_unparsed = np.ones(len(lines), np.bool_)
        for pattern, trailing_field_count in fast_patterns:
            is_match = np.asarray(pc.match_substring_regex(lines, pattern))
            try:
                matches = (lines if is_match.all() else lines.filter(is_match)).cast(pa.string())
            except pa.ArrowInvalid:
                is_match &= np.array([_is_utf8(line) for line in lines.to_pylist()])
                matches = lines.filter(is_match).cast(pa.string())
            if len(matches):
                yield _split_lines(matches, trailing_field_count)
            is_unparsed &= ~is_match
        indexes = np.flatnonzero(is_unparsed)
        line_numbers = (indexes + first_line_number).tolist()
        yield from batch_triples(
            triple
            for line_number, line in zip(line_numbers, lines.take(indexes).to_pylist(), strict=True)
            for triple in _parse_line(file, line_number, line, syntax)
        )


def _read_blocks(path: Path) -> Iterator[tuple[int, pa.Array]]:
    """Yield the first line number and the lines of each block."""
    line_number = 1
    with open_bytes(path) as stream:
        skip_byte_order_mark(stream)
        while block := stream.read(_BLOCK_SIZE):
            remainder = stream.readline(MAX_LINE_LENGTH)
            block += remainder if remainder.endswith(b"\n") else remainder + b"\n"
            line_ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
            if len(remainder) == MAX_LINE_LENGTH:
                problem = f"a line may have {MAX_LINE_LENGTH:,} bytes."
                raise build_line_error(path, line_number + len(line_ends) - 1, problem)
            offsets = np.concatenate([[0], line_ends]).astype(np.int32)
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block)]
            yield line_number, pa.Array.from_buffers(pa.binary(), len(line_ends), buffers)
            line_number += len(line_ends)


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line


def _split_lines(lines: pa.Array, trailing_field_count: int) -> pa.Table:
    fields = pc.ascii_split_whitespace(pc.ascii_rtrim_whitespace(lines), max_splits=2)
    subjects, predicates, remainders = (pc.list_element(fields, index) for index in range(3))
    terms = pc.list_element(
        pc.ascii_split_whitespace(remainders, max_splits=trailing_field_count, reverse=True), 0
    )
    is_quoted = pc.starts_with(terms, '"')
    is_node = pc.or_(pc.starts_with(terms, "<"), pc.starts_with(terms, "_"))
    parts = pc.split_pattern(terms.filter(is_quoted), '"', max_splits=1, reverse=True)
    values = pc.binary_slice(pc.list_element(parts, 0).cast(pa.binary()), 1, MAX_LINE_LENGTH)
    tags = pc.ascii_trim(pc.list_element(parts, 1), "^<>")
    tags = pc.if_else(pc.equal(tags, XSD + "string"), "", tags)
    columns = {
        "s": pc.ascii_trim(subjects, "<>"),
        "p": pc.ascii_trim(predicates, "<>"),
        "o": pc.replace_with_mask(pc.ascii_trim(terms, "<>"), is_quoted, values.cast(pa.string())),
        "kind": pc.if_else(is_node, NODE, LITERAL).cast(pa.int8()),
        "tag": pc.replace_with_mask(pc.if_else(is_node, "", XSD + "decimal"), is_quoted, tags),
        "escaped": pc.match_substring_regex(lines, r"\\"),
        "line": np.zeros(len(lines), np.uint32),
    }
    return pa.table(columns, schema=TRIPLE_SCHEMA)


def _parse_line(file: KbFile, line_number: int, line: bytes, syntax: ox.RdfFormat) -> list[Triple]:
    if _VERSION_DIRECTIVE.match(line):
        return []
    try:
        if line.count(TRIPLE_TERM) > MAX_DEPTH:
            raise SyntaxError(TRIPLE_TERMS_TOO_DEEP)
        return [convert_quad(quad) for quad in ox.parse(line, syntax)]
    except SyntaxError as error:
        file.skip_line(line_number, format_syntax_error(syntax, error))
        return []


def unescape_triples(triples: pa.Table) -> pa.Table:
    """Decode N-Triples escapes. This runs in Python, so callers filter `triples` first."""
    is_escaped = triples["escaped"].combine_chunks()
    if pc.any(is_escaped).as_py():
        for column_name in "spo":
            triples = _unescape_column(triples, column_name, is_escaped, _ANY_ESCAPE)
    return triples


def unescape_name_code_points(triples: pa.Table, is_name: np.ndarray) -> pa.Table:
    """Decode `\\u00E9` in names, which exports often leave undecoded or escape twice."""
    has_escape = np.asarray(pc.match_substring_regex(triples["o"], _UCHAR), np.bool_)
    return _unescape_column(triples, "o", pa.array(is_name & has_escape), _CODE_POINT_ESCAPE)


def _unescape_column(
    triples: pa.Table, column_name: str, mask: pa.Array, escape: re.Pattern[str]
) -> pa.Table:
    column = triples[column_name].combine_chunks()
    terms = [_unescape_term(term, escape) for term in column.filter(mask).to_pylist()]
    column = pc.replace_with_mask(column, mask, pa.array(terms, pa.string()))
    return triples.set_column(triples.column_names.index(column_name), column_name, column)


def _unescape_term(term: str, escape: re.Pattern[str]) -> str:
    if "\\" not in term:
        return term
    # Older dumps write a supplementary character as a UTF-16 surrogate pair.
    utf16 = escape.sub(_decode_escape, term).encode("utf-16-le", "surrogatepass")
    return utf16.decode("utf-16-le", "replace")


def _decode_escape(match: re.Match[str]) -> str:
    body = match[0][1:]
    return chr(int(body[1:], 16)) if len(body) > 1 else _CONTROL_CHARACTERS.get(body, body)
