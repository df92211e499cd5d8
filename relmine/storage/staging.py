"""Atomic writes: a stage writes to a staging directory, then renames the result into place.

A process holds the lock of its staging directory while it lives. A later process recovers each
unlocked one: it finishes the renames if the write was complete, and removes the directory.
"""

import glob
import os
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock

from relmine.data.errors import RelmineError, build_write_error
from relmine.storage.discovery import walk_directory
from relmine.storage.generated_files import HIDDEN_PREFIX, is_generated, list_checksummed_files

_READY_NAME = "ready"  # the subdirectory of a complete write
_OLD_PREFIX = "old-"  # of a directory that was moved into staging to be replaced
_LOCK_SUFFIX = ".lock"
_RENAME_POLL_COUNT = 200


@contextmanager
def create_staging_directory(parent: Path) -> Iterator[Path]:
    """Yield a locked, private directory in `parent`, and finalize it when the block exits."""
    directory = parent / f"{HIDDEN_PREFIX}{uuid.uuid4().hex}"
    lock = Path(f"{directory}{_LOCK_SUFFIX}")
    try:
        with FileLock(lock):
            try:
                directory.mkdir(0o700)
                yield directory
            finally:
                _finalize_staging_directory(directory)
    finally:
        if not directory.exists():
            lock.unlink(missing_ok=True)


def create_temp_directory() -> AbstractContextManager[Path]:
    """Create a staging directory in the system's temporary directory."""
    return create_staging_directory(_recover_once(tempfile.gettempdir()))


@cache
def _recover_once(parent: str) -> Path:
    recover_staging_directories(Path(parent))
    return Path(parent)


def recover_staging_directories(parent: Path) -> None:
    """Finalize the staging directories that this user's killed processes left in `parent`."""
    for lock in parent.glob(f"{HIDDEN_PREFIX}*{_LOCK_SUFFIX}"):
        with suppress(OSError):  # A lock that is held raises TimeoutError.
            directory = lock.with_suffix("")
            owners = {path.lstat().st_uid for path in (lock, directory) if os.path.lexists(path)}
            if not directory.is_symlink() and (os.name == "nt" or owners == {os.getuid()}):
                with FileLock(lock, timeout=0):
                    _finalize_staging_directory(directory)
                lock.unlink()


def _finalize_staging_directory(directory: Path) -> None:
    """Rename the entries of a complete write into place, then remove `directory`."""
    for new_path in sorted((directory / _READY_NAME).glob("*"), key=Path.is_file):
        target = directory.parent / new_path.name
        if new_path.is_dir() and target.is_dir():
            target.rename(directory / f"{_OLD_PREFIX}{new_path.name}")
        new_path.replace(target)
    for old_path in directory.glob(f"{_OLD_PREFIX}*"):
        _restore_user_files(old_path, directory.parent / old_path.name.removeprefix(_OLD_PREFIX))
    shutil.rmtree(directory, ignore_errors=True)


def _restore_user_files(old_directory: Path, target: Path) -> None:
    """Move back to `target` each file of `old_directory` that relmine did not generate."""
    if old_directory.is_symlink():  # Only the link was moved.
        return
    model_files = list_checksummed_files(old_directory)
    for directory, _, names in walk_directory(old_directory):
        for name in names:
            relative_path = (directory / name).relative_to(old_directory)
            if relative_path in model_files or is_generated(target, relative_path):
                continue
            if not os.path.lexists(destination := target / relative_path):
                destination.parent.mkdir(parents=True, exist_ok=True)
                (directory / name).rename(destination)


@contextmanager
def write_entries_atomically(parent: Path, reported_path: Path | None = None) -> Iterator[Path]:
    """Yield an empty directory. If the block succeeds, its entries replace those of `parent`."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        recover_staging_directories(parent)
        with create_staging_directory(parent) as directory:
            (new_path := directory / "new").mkdir()
            yield new_path
            new_path.rename(directory / _READY_NAME)
    except OSError as error:
        raise build_write_error(reported_path or parent, error) from error


@contextmanager
def write_atomically(target: Path, *, is_directory: bool = False) -> Iterator[Path]:
    """Yield a staging path, which replaces `target` only if the block succeeds."""
    if not is_directory:
        reject_directory(target)
    elif target.is_file():
        raise RelmineError(f"{target} is a file, where relmine writes a directory. Move it.")
    with write_entries_atomically(target.parent, target) as new_path:
        if is_directory:
            (new_path / target.name).mkdir()
        yield new_path / target.name


def reject_directory(output_file: Path) -> None:
    if output_file.is_dir():
        raise RelmineError(f"{output_file} is a directory. Give the name of a file.")


def read_consistently[Result](directory: Path, read: Callable[[], Result]) -> Result:
    """Call `read` again until `directory` was not replaced during the call."""

    def get_inode() -> int | None:
        # Between the two renames of a replacement, the directory exists only in staging.
        for _ in range(_RENAME_POLL_COUNT):
            is_staged = any(
                directory.parent.glob(
                    f"{HIDDEN_PREFIX}*/{_OLD_PREFIX}{glob.escape(directory.name)}"
                )
            )
            with suppress(OSError):
                return directory.stat().st_ino
            if not is_staged:
                break
            time.sleep(0.01)
        return None

    while True:
        inode = get_inode()
        try:
            result = read()
        except RelmineError, OSError:
            if get_inode() == inode:
                raise
        else:
            if get_inode() == inode:
                return result


def remove_generated_files(directory: Path) -> None:
    """Atomically remove the generated files in `directory`, and `directory` too if then empty."""
    if directory.is_dir():
        with create_staging_directory(directory.parent) as staging_directory:
            directory.rename(staging_directory / f"{_OLD_PREFIX}{directory.name}")


def remove_hidden_files(directory: Path) -> None:
    """Remove relmine's hidden files from `directory`, and `directory` too if that empties it."""
    for path in directory.glob(f"{HIDDEN_PREFIX}*"):
        with suppress(OSError):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    with suppress(OSError):
        directory.rmdir()


@contextmanager
def lock_directory(directory: Path, reported_path: Path) -> Iterator[bool]:
    """Exclude other commands from `directory`. Errors name `reported_path`.

    The lock is reentrant. Yield whether this is the thread's outermost acquisition.
    """
    lock = FileLock(directory.resolve() / f"{HIDDEN_PREFIX}busy", timeout=0, is_singleton=True)
    try:
        lock.acquire()
    except TimeoutError as error:
        raise RelmineError(
            f"Another relmine command is working on {reported_path}. "
            "Wait for it to end, or stop it."
        ) from error
    except OSError as error:
        raise build_write_error(reported_path, error) from error
    try:
        yield lock.lock_counter == 1
    finally:
        lock.release()
