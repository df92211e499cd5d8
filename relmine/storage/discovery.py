"""Find input files, given the paths or URLs of files and directories."""

import stat
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, cast

from relmine.data.errors import RelmineError, build_read_error
from relmine.storage.paths import Paths, get_format_suffix, is_url, to_path_list, to_path_or_url


def find_files(paths: Paths, suffixes: Collection[str]) -> tuple[list[Path], list[Path]]:
    """Return the files to read, each once, and the files in directories that lack `suffixes`."""
    files: dict[Path, Path] = {}
    skipped_files = []
    input_paths = to_path_list(paths)
    for path in input_paths:
        if path.is_file():
            files.setdefault(path.resolve(), path)
            continue
        if not path.is_dir():
            raise RelmineError(f"{path}: no such file or directory.")
        try:
            for file in sorted(_walk_files(path)):
                # `stat` raises for a broken symbolic link, whose target may be a directory.
                is_regular = is_url(path) or stat.S_ISREG(file.stat().st_mode)
                if is_regular and get_format_suffix(file) in suffixes:
                    files.setdefault(file.resolve(), file)
                else:
                    skipped_files.append(file)
        except OSError as error:
            raise build_read_error(error.filename or path, error.strerror or error) from error
    if skipped_files and not files:
        raise RelmineError(
            f"{', '.join(map(str, input_paths))}: no file that can be read "
            f"(found {skipped_files[0].name}). "
            f"Known suffixes: {' '.join(sorted(filter(None, suffixes)))}."
        )
    return list(files.values()), skipped_files


def _walk_files(top: Path) -> Iterator[Path]:
    """Yield the files below `top`, except hidden ones and those of runs and models.

    Symbolic links are followed last, so a directory is listed once, under its own name.
    """
    roots, visited = [top], set()
    for root in roots:
        for directory, subdirectories, names in walk_directory(root):
            if (resolved := directory.resolve()) in visited or _is_relmine_output(directory, names):
                subdirectories.clear()
                continue
            visited.add(resolved)
            subdirectories[:] = sorted(name for name in subdirectories if name[0] != ".")
            for path in sorted(directory / name for name in names if name[0] != "."):
                if is_url(top) or not path.is_dir():
                    yield path
                elif path.resolve() not in top.resolve().parents:  # That would be a cycle.
                    roots.append(path)


def walk_directory(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `Path.walk`, but also for a URL, and raising for an unreadable directory.

    A symbolic link to a directory is listed among the files.
    """

    def raise_error(error: OSError) -> None:
        raise error

    if is_url(root):
        return (
            (to_path_or_url(path), subdirectories, names)
            for path, subdirectories, names in cast(Any, root).walk()
        )
    return root.walk(on_error=raise_error)


def _is_relmine_output(directory: Path, names: list[str]) -> bool:
    markers = (directory / name for name in ("manifest.json", "model.json") if name in names)
    return any(b'"format": "relmine-' in marker.read_bytes()[:40] for marker in markers)
