"""The argument of a KB reader: one input file, and the means to read it and report bad lines."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from relmine.data.settings.inputs import Columns
from relmine.kb.triples import BadLines
from relmine.storage.decompression import open_bytes
from relmine.storage.files import read_lines


@dataclass(frozen=True)
class KbFile:
    path: Path
    columns: Columns = field(default_factory=Columns)  # [columns] in the settings
    bad_lines: BadLines = field(default_factory=BadLines)  # shared by all files of the KB

    def read_lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line number and line, decompressed and decoded. Lines keep their line end."""
        return read_lines(self.path)

    def open_bytes(self) -> AbstractContextManager[IO[bytes]]:
        """Open the file as a decompressed binary stream."""
        return open_bytes(self.path)

    def skip_line(self, line_number: int, problem: str) -> None:
        """Count and report a bad line. With the `strict` setting, raise `RelmineError` instead."""
        self.bad_lines.add(self.path, line_number, problem)
