"""Hashes of values, files and directories. Saved files hold them, so no result may change."""

import hashlib
from functools import cache
from pathlib import Path

from relmine.data.errors import build_read_error

type FileDescription = dict[str, str | int]  # one input file, as a manifest records it


def hash_bytes(data: bytes) -> str:
    """Return the SHA-256 of `data` as 64 hexadecimal digits."""
    return hashlib.sha256(data).hexdigest()


def hash_text(text: str, byte_count: int = 64) -> bytes:
    """Return the BLAKE2b of `text` in UTF-8. Each `byte_count` gives an unrelated hash."""
    return hashlib.blake2b(text.encode(), digest_size=byte_count).digest()


def hash_values(*values: object) -> str:
    """Hash the raw bytes of each `bytes` or array, and the `repr` of any other value."""
    hasher = hashlib.sha256()
    for value in values:
        tobytes = getattr(value, "tobytes", None)
        data = value if isinstance(value, bytes) else tobytes() if tobytes else repr(value).encode()
        hasher.update(b"%d:" % len(data))
        hasher.update(data)
    return hasher.hexdigest()[:32]


def hash_file(path: Path) -> str:
    """Return the SHA-256 of the file's bytes as 64 hexadecimal digits."""
    try:
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise build_read_error(path, error) from error


def describe_file(path: Path) -> FileDescription:
    checksum = hash_file(path)
    return {"path": str(path), "bytes": path.stat().st_size, "sha256": checksum}


def hash_directory(directory: Path) -> str:
    """Hash the relative path and the content of each file under `directory`."""
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return hash_values(
        *((path.relative_to(directory).as_posix(), hash_file(path)) for path in files)
    )


@cache
def hash_source_code() -> str:
    """Hash relmine's source, so that results of another version are never reused."""
    root = Path(__file__).parent.parent
    files = sorted(path for pattern in ("*.py", "*.toml") for path in root.rglob(pattern))
    return hash_values(*(path.read_bytes() for path in files))
