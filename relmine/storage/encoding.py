"""The text encoding of an input file: Unicode, or the one that the `encoding` setting names."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from relmine.data.errors import RelmineError, build_line_error
from relmine.data.settings.inputs import validate_encoding
from relmine.storage.decompression import open_bytes

_ENVIRONMENT_VARIABLE = "RELMINE_ENCODING"
_setting: ContextVar[str | None] = ContextVar("encoding", default=None)
_BYTE_ORDER_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's.
    (codecs.BOM_UTF8,): "utf-8-sig",
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
}
_BLOCK_SIZE = 1 << 18
_SAMPLE_SIZE = 1000  # non-ASCII characters


@contextmanager
def use_encoding(name: str | None) -> Iterator[None]:
    """Set the `encoding` setting for every file that is opened in this context."""
    token = _setting.set(name or _setting.get())
    try:
        yield
    finally:
        _setting.reset(token)


def get_encoding_setting() -> str | None:
    """Return the value of `use_encoding`, or else of the environment variable."""
    name = _setting.get() or os.environ.get(_ENVIRONMENT_VARIABLE)
    try:
        return validate_encoding(name) if name else None
    except ValueError as error:
        raise RelmineError(f"{_ENVIRONMENT_VARIABLE}: {error}") from error


def select_encoding(path: Path, prefix: bytes, legacy_encoding: str | None) -> str:
    """Return the encoding of `path`, whose first four bytes are `prefix`. It is never guessed."""
    for marks, encoding in _BYTE_ORDER_MARKS.items():
        if prefix.startswith(marks):
            return encoding
    return legacy_encoding if legacy_encoding and not _is_utf8(path) else "utf-8"


def _is_utf8(path: Path) -> bool:
    """Tolerate a few invalid bytes, since another encoding would garble the valid ones."""
    non_ascii_count = invalid_count = 0
    with open_bytes(path) as stream:
        text = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
        while non_ascii_count < _SAMPLE_SIZE and (block := text.read(_BLOCK_SIZE)):
            if "\0" in block:
                return False
            non_ascii_count += len(block) - len(block.encode("ascii", "ignore"))
            invalid_count += len(block) - len(block.encode("utf-8", "ignore").decode())
    return invalid_count <= non_ascii_count / 2


def build_decode_error(
    path: Path, line_count: int, encoding: str, error: UnicodeDecodeError
) -> RelmineError:
    """Locate `error`, which was raised after `line_count` complete lines of `path`."""
    lines = re.split(r"\r\n?|\n", error.object[: error.start].decode(error.encoding, "replace"))
    position = f" after {lines[-1][-20:]!r}" if lines[-1] else ""
    return build_line_error(
        path,
        line_count + len(lines),
        f"byte 0x{error.object[error.start]:02X}{position} is not valid "
        f"{encoding.removesuffix('-sig').upper()}. If the rest of the file is, correct this byte. "
        'Otherwise save it as UTF-8, or name its encoding: encoding = "cp1252" (or cp1250, '
        f"mac_roman, gbk, ...) in the --settings file, or {_ENVIRONMENT_VARIABLE}=cp1252 in the "
        "environment.",
    )
