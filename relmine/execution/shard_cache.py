"""The work directory, local or at an fsspec URL: cached shard results and files for workers."""

import io
import json
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from relmine.data.errors import RelmineError, build_write_error
from relmine.execution.plugin_versions import hash_plugins
from relmine.storage.hashing import hash_source_code, hash_values
from relmine.storage.paths import PathLike, is_url, to_path_or_url
from relmine.storage.staging import create_temp_directory

_COMPLETION_MARKER = "complete"  # written last in a shared directory
_IPC_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class WorkDirectory:
    """Each entry's name is a hash of all its inputs, so a stale entry is never read."""

    def __init__(self, location: PathLike) -> None:
        self.directory = to_path_or_url(location).absolute()
        self.used_names: set[str] = set()

    def share_directory(self, source: Path, identity: str) -> Path:
        """Copy `source` here, for `fetch_directory`. `identity` is its `hash_directory`."""
        target = self.get_path(f"shared-{identity}")
        with self.prepare_write():
            if not (target / _COMPLETION_MARKER).exists():
                # `Path.copy` refuses a directory that an interrupted or concurrent job created.
                for directory, _, names in source.walk(follow_symlinks=True):
                    destination = target.joinpath(*directory.relative_to(source).parts)
                    destination.mkdir(parents=True, exist_ok=True)
                    for name in names:
                        (directory / name).copy(destination / name)
                (target / _COMPLETION_MARKER).write_bytes(b"")
        return target

    def get_path(self, name: str) -> Path:
        self.used_names.add(name)
        return self.directory / name

    @contextmanager
    def prepare_write(self) -> Iterator[None]:
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            yield
        except OSError as error:
            raise build_write_error(self.directory, error) from error

    def remove_unused(self) -> None:
        """Remove the entries that this job did not use. No other job may share the directory."""
        for path in self.directory.glob("*"):
            if path.name not in self.used_names:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def fetch_directory(shared: Path) -> Iterator[Path]:
    """Yield a local path for `shared`, which `share_directory` returned."""
    if not shared.exists():
        raise RelmineError(
            f"A worker cannot see {shared}. Give --work a directory or URL that all machines share."
        )
    if not is_url(shared):
        yield shared
        return
    with create_temp_directory() as temp_directory:
        shared.copy(local_copy := temp_directory / shared.name)
        yield local_copy


@dataclass(frozen=True)
class ShardSource[Shard]:
    """A group of input files. It is not read while the results of all its shards are cached."""

    identity: str
    shards: Iterable[Shard]  # lazy; raises if the files have changed since `identity` was computed


class ShardCache[Shard, Result]:
    """The results of one shard function. A result is a tuple of tables, counters and None."""

    def __init__(
        self,
        work: WorkDirectory,
        identity: str,
        result_type: Callable[..., Result],
        hash_shard: Callable[[Shard], str],
    ) -> None:
        """`identity` is a hash of the shard function's inputs and settings."""
        self._work, self._result_type, self._hash_shard = work, result_type, hash_shard
        self._identity = hash_values(hash_source_code(), hash_plugins(), identity)
        self.hit_count = self.lookup_count = 0

    def look_up(
        self, item: Shard | ShardSource[Shard]
    ) -> Iterator[tuple[Shard | None, str, Result | None]]:
        """Yield each shard, its key and its cached result or None. A cached shard may be None."""
        if not isinstance(item, ShardSource):
            key = self._build_key("shard", self._hash_shard(item), "zip")
            self.lookup_count += 1
            yield item, key, self._read_result(key)
            return
        index_path = self._work.get_path(self._build_key("origin", item.identity, "json"))
        indexed_keys = None
        with suppress(OSError, ValueError):
            indexed_keys = json.loads(index_path.read_bytes())
        keys: list[str] = []
        for key in indexed_keys or ():
            if (result := self._read_result(key)) is None:
                break
            keys.append(key)
            self.lookup_count += 1
            yield None, key, result
        if keys != indexed_keys:
            for shard in islice(item.shards, len(keys), None):
                for lookup_result in self.look_up(shard):
                    keys.append(lookup_result[1])
                    yield lookup_result
            with self._work.prepare_write():
                index_path.write_text(json.dumps(keys))

    def _build_key(self, prefix: str, content_hash: str, suffix: str) -> str:
        return f"{prefix}-{hash_values(self._identity, content_hash)}.{suffix}"

    def _read_result(self, key: str) -> Result | None:
        """A truncated or corrupt file fails its checksums, and counts as a cache miss."""
        with suppress(OSError, ValueError, zipfile.BadZipFile):
            archive = zipfile.ZipFile(io.BytesIO(self._work.get_path(key).read_bytes()))
            result = self._result_type(
                *(_decode_entry(name, archive.read(name)) for name in archive.namelist())
            )
            self.hit_count += 1
            return result
        return None

    def put(self, key: str, result: Any) -> None:
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for position, part in enumerate(result):
                if isinstance(part, pa.Table):
                    sink = io.BytesIO()
                    with pa.ipc.new_stream(sink, part.schema, options=_IPC_OPTIONS) as writer:
                        writer.write_table(part)
                    archive.writestr(f"{position}.arrows", sink.getvalue())
                else:
                    archive.writestr(f"{position}.json", json.dumps(part))
        with self._work.prepare_write():
            self._work.get_path(key).write_bytes(content.getvalue())


def _decode_entry(name: str, data: bytes) -> Any:
    if name.endswith(".arrows"):
        return pa.ipc.open_stream(data).read_all()
    counts = json.loads(data)
    return None if counts is None else Counter(counts)
