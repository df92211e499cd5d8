"""Output files at user-chosen paths. An edited file is replaced only with `overwrite`.

A hidden sidecar file beside each output records its SHA-256 and its content type on one line.
An optional second line holds metadata as JSON.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from relmine.data.errors import RelmineError
from relmine.storage.generated_files import HIDDEN_PREFIX
from relmine.storage.hashing import hash_file
from relmine.storage.staging import reject_directory, write_atomically


def check_overwrite(path: Path, content_type: str, overwrite: bool) -> None:
    """Refuse a non-empty file, unless `write_output` wrote these bytes as `content_type`."""
    reject_directory(path)
    if path.exists() and not path.is_file():
        raise RelmineError(f"{path} is not a regular file. Give the name of one.")
    if overwrite or not path.exists() or not path.stat().st_size:
        return
    sidecar = _get_sidecar_path(path)
    if not (
        sidecar.is_file() and sidecar.read_bytes().startswith(_build_record(path, content_type))
    ):
        raise RelmineError(
            f"{path} exists, and is not a file of {content_type} as relmine wrote it. It may have "
            "been edited, or be one of your inputs. Write to another path, or pass --overwrite."
        )


@contextmanager
def write_output(
    path: Path, content_type: str, overwrite: bool, metadata: Mapping[str, Any] | None = None
) -> Iterator[Path]:
    """Yield a staging path, which atomically replaces `path` if the block succeeds."""
    check_overwrite(path, content_type, overwrite)
    with write_atomically(path) as staging_path:
        yield staging_path
        # The block can run for hours, during which the file may be edited.
        check_overwrite(path, content_type, overwrite)
        record = _build_record(staging_path, content_type)
        if metadata is not None:
            record += f"{json.dumps(metadata)}\n".encode()
        _get_sidecar_path(staging_path).write_bytes(record)


def _get_sidecar_path(path: Path) -> Path:
    return path.with_name(f"{HIDDEN_PREFIX}{path.name}.sha256")


def _build_record(path: Path, content_type: str) -> bytes:
    return f"{hash_file(path)} {content_type}\n".encode()
