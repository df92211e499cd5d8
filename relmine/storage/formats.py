"""The versioned JSON file that describes a saved directory."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from relmine.data.errors import RelmineError
from relmine.storage.staging import write_atomically


@dataclass(frozen=True)
class DirectoryFormat:
    """The format of one kind of saved directory, which the JSON file `file_name` identifies."""

    kind: str
    file_name: str
    version: int
    created_by: str  # the command, for error messages

    def write(self, directory: Path, content: dict[str, Any]) -> None:
        header = {"format": f"relmine-{self.kind}", "format_version": self.version}
        with write_atomically(directory / self.file_name) as path:
            path.write_text(json.dumps(header | content, indent=2) + "\n", "utf-8")

    def read(self, directory: Path) -> dict[str, Any]:
        path = directory / self.file_name
        if not path.is_file():
            raise RelmineError(
                f"{directory} is not a {self.kind} directory: it has no {self.file_name}. "
                f"{self.created_by} creates one."
            )
        try:
            content: dict[str, Any] = json.loads(path.read_bytes())
            kind, version = content["format"], int(content["format_version"])
        except (ValueError, KeyError, TypeError) as error:
            raise RelmineError(f"{path} is damaged, or was not written by relmine.") from error
        if kind != f"relmine-{self.kind}":
            raise RelmineError(f"{path} does not describe a relmine {self.kind}.")
        if version > self.version:
            raise RelmineError(
                f"{directory} has {self.kind} format {version}, and this relmine reads up to "
                f"format {self.version}. Upgrade relmine."
            )
        return content
