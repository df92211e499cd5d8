"""Convert user-supplied paths and fsspec URLs to `Path` objects."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from relmine.data.errors import RelmineError

type PathLike = str | os.PathLike[str]
type Paths = PathLike | Iterable[PathLike]

COMPRESSION_SUFFIXES = {".gz", ".bz2", ".xz", ".zst"}
_URL = re.compile(r"\w{2,}://")


def get_format_suffix(path: Path) -> str:
    """Return the lower-case suffix of `path`, ignoring a compression suffix.

    >>> get_format_suffix(Path("dump.NT.gz"))
    '.nt'
    """
    is_compressed = path.suffix.lower() in COMPRESSION_SUFFIXES
    return Path(path.stem if is_compressed else path.name).suffix.lower()


def is_url(path: PathLike) -> bool:
    return bool(_URL.match(str(path)))


def to_local_path(path: PathLike) -> Path:
    """Convert a user's local `path` to a `Path`, expanding a leading `~` as a shell does.

    >>> to_local_path("~/run") == Path.home() / "run", to_local_path("~$facts.csv").name
    (True, '~$facts.csv')
    """
    return Path(expand_home(path))


def expand_home(name: PathLike) -> str:
    """Expand a leading `~` in `name`, which is a path or the name of a package or Hub model."""
    # `Path.expanduser` raises for a name such as `~$facts.csv`, which names no user.
    return os.path.expanduser(name)  # noqa: PTH111


def to_path_or_url(path: PathLike) -> Path:
    """Convert a local path to a `Path`, and an fsspec URL to a `UPath` with the same interface."""
    if not is_url(path):
        return to_local_path(path)
    try:
        from upath import UPath

        (url := UPath(str(path))).fs  # noqa: B018
    except (ImportError, ValueError) as error:
        raise RelmineError(
            f"{path}: {error}. A URL needs relmine's `dask` extra, and fsspec's package for it."
        ) from error
    return cast(Path, url)


def to_path_list(paths: Paths) -> list[Path]:
    """Convert one path or URL, or an iterable of them, to a list."""
    return [*map(to_path_or_url, [paths] if isinstance(paths, str | os.PathLike) else paths)]
