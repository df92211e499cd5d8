"""Open a file that may be compressed, with a limit on its expansion ratio."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from relmine.data.errors import RelmineError, build_read_error

MAX_EXPANSION = 250  # as a ratio; prose reaches 5, and N-Triples 50
_UNCHECKED_SIZE = 128 << 20  # decompressed bytes, up to which the ratio is not checked
_BUFFER_SIZE = 1 << 18
_DAMAGED_MESSAGE = "the compressed file is damaged ({}). Get it again."
_CHECKSUM_DISTANCE = 16 << 20  # bytes that are read past a parse error, to reach a checksum


class _BoundedReader(io.RawIOBase):
    def __init__(self, stream: IO[bytes], raw: IO[bytes], path: Path) -> None:
        self._stream, self._raw, self._path = stream, raw, path
        self._pending, self._decompressed_size = bytearray(), 0
        self._file_version, self._has_failed = self._get_file_version(), False

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._pending:
            try:
                self._fill_buffer()
            except RelmineError:
                self._has_failed = True
                raise
        size = min(len(buffer), len(self._pending))
        buffer[:size] = self._pending[:size]
        del self._pending[:size]
        return size

    def verify_next_blocks(self) -> None:
        """Decompress and discard up to `_CHECKSUM_DISTANCE` bytes. Raise if they are damaged."""
        for _ in range(_CHECKSUM_DISTANCE // _BUFFER_SIZE):
            if self._has_failed or not self._read_block():
                return

    def _fill_buffer(self) -> None:
        """Buffer one compressed block's output, to detect a decompression bomb before parsing."""
        block_end = None
        while data := self._read_block():
            self._pending += data
            self._decompressed_size += len(data)
            compressed_size = self._raw.tell()
            if self._decompressed_size > max(_UNCHECKED_SIZE, MAX_EXPANSION * compressed_size):
                raise RelmineError(
                    f"{self._path}: it expands to over {MAX_EXPANSION} times its size, which no "
                    "real text or KB does. If it is genuine, decompress it first."
                )
            block_end = block_end or compressed_size
            if (
                compressed_size != block_end
                and self._decompressed_size <= MAX_EXPANSION * block_end
            ):
                break

    def _read_block(self) -> bytes:
        try:
            data = self._stream.read(_BUFFER_SIZE)
            if not data and self._stream is not self._raw and not self._raw.tell():
                raise EOFError  # An empty file is no archive, although gzip reads it as one.
        except Exception as error:  # Each of xopen's decompressors has its own exception class.
            self._check_unchanged()
            if isinstance(error, EOFError):
                problem = "the compressed file is cut off. Get it again."
            elif self._stream is self._raw:
                raise build_read_error(self._path, error) from error
            else:
                problem = _DAMAGED_MESSAGE.format(error)
            raise RelmineError(f"{self._path}: {problem}") from error
        if not data:
            self._check_unchanged()
            # The bzip2 and xz readers take a damaged second stream for the end of the file.
            if self._stream is not self._raw and self._raw.read(1):
                raise RelmineError(f"{self._path}: {_DAMAGED_MESSAGE.format('invalid stream')}")
        return data

    def _get_file_version(self) -> tuple[int, int] | None:
        """Return the open file's size and modification time, or None for a remote file."""
        try:
            status = os.fstat(self._raw.fileno())
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def _check_unchanged(self) -> None:
        if self._get_file_version() != self._file_version:
            raise build_changed_error(self._path)


def build_changed_error(path: Path) -> RelmineError:
    return RelmineError(
        f"{path}: the file changed while it was being read. Run again when nothing writes to it."
    )


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader[Any]]:
    """Yield a stream of decompressed bytes. Corruption, or a change during the read, raises."""
    try:
        with path.open("rb") as raw, xopen(raw, "rb", threads=0) as stream:
            reader = io.BufferedReader(
                bounded_reader := _BoundedReader(stream, raw, path), _BUFFER_SIZE
            )
            try:
                yield reader
            except RelmineError:
                # Damaged data can fail to parse before it fails its checksum: report the cause.
                if stream is not raw:
                    bounded_reader.verify_next_blocks()
                raise
    except OSError as error:
        raise build_read_error(path, error) from error
