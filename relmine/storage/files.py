"""Read input files as decoded lines, within length limits."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from relmine.data.errors import RelmineError, build_line_error, build_read_error
from relmine.storage.decompression import open_bytes
from relmine.storage.encoding import build_decode_error, get_encoding_setting, select_encoding

type Lines = Iterable[tuple[int, str]]  # line numbers, from 1, and lines

MAX_LINE_LENGTH = MAX_DOCUMENT_LENGTH = 64 << 20  # characters
MAX_FILE_LENGTH = 512 << 20  # characters, in a file that has to be parsed all at once
_BINARY_DATA_MESSAGE = (
    "binary data, not text. If it is UTF-16 with no byte order mark, set "
    'encoding = "utf-16-le" or "utf-16-be" in the --settings file.'
)


def read_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yield numbered lines with their original line endings, so that offsets stay exact.

    `encoding` overrides the `encoding` setting. Neither applies to UTF-8 or to a file with a BOM.
    """
    with open_bytes(path) as stream:
        encoding = select_encoding(path, stream.peek(4)[:4], encoding or get_encoding_setting())
        text = io.TextIOWrapper(stream, encoding, newline="")
        line_number = 0
        try:
            while line := text.readline(MAX_LINE_LENGTH):
                line_number += 1
                if len(line) == MAX_LINE_LENGTH:
                    raise build_line_error(
                        path, line_number, f"a line may have {MAX_LINE_LENGTH:,} characters."
                    )
                if "\0" in line:
                    raise build_line_error(path, line_number, _BINARY_DATA_MESSAGE)
                yield line_number, line
        except UnicodeDecodeError as error:
            raise build_decode_error(path, line_number, encoding, error) from error


def peek_first_line(lines: Iterator[tuple[int, str]]) -> tuple[str, Lines]:
    """Return the first non-blank line, stripped, and all of `lines`."""
    consumed = []
    for line_number, line in lines:
        consumed.append((line_number, line))
        if first_line := line.strip():
            return first_line, chain(consumed, lines)
    return "", consumed


def join_lines(path: Path, lines: Lines, max_length: int = MAX_FILE_LENGTH) -> str:
    """Concatenate `lines`, for a format that cannot be streamed. Raise past `max_length`."""
    data, length = bytearray(), 0  # Millions of short strings would use several times the memory.
    for line_number, line in lines:
        if (length := length + len(line)) > max_length:
            raise build_length_error(path, line_number, max_length)
        data += line.encode()
    return data.decode()


def build_length_error(path: Path, line_number: int, max_length: int) -> RelmineError:
    return build_line_error(
        path, line_number, f"this document has over {max_length:,} characters. Split it."
    )


def get_file_version(path: Path) -> tuple[int, float]:
    """Return the size and modification time of `path`."""
    try:
        status = path.stat()
    except OSError as error:
        raise build_read_error(path, error) from error
    return status.st_size, status.st_mtime
