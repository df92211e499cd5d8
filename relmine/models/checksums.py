"""SHA-256 checksums of the files in a model directory."""

from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.storage.hashing import hash_file


def compute_checksums(directory: Path) -> dict[str, str]:
    """Return the checksum of every file under `directory`, by relative path."""
    paths = sorted(path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): hash_file(path) for path in paths}


def verify_checksums(directory: Path, checksums: dict[str, str]) -> None:
    """Raise `RelmineError` if a listed file is missing or differs. Other files are ignored."""
    for name, expected in checksums.items():
        path = directory / name
        if not path.is_file():
            problem = "is missing"
        elif hash_file(path) != expected:
            problem = "does not match its checksum in model.json"
        else:
            continue
        raise RelmineError(
            f"{path} {problem}: the model is damaged, or mixes the files of two models. "
            "Copy the whole model directory again, or run `relmine train`."
        )
