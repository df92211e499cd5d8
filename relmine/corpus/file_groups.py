"""Groups of corpus files, keyed by content hash, so that a cached group is not parsed again."""

from collections.abc import Iterator
from pathlib import Path

from relmine.corpus.corpus import Corpus
from relmine.corpus.sharding import split_into_shards
from relmine.data.records import Document
from relmine.execution.shard_cache import ShardSource
from relmine.storage.decompression import build_changed_error
from relmine.storage.encoding import get_encoding_setting
from relmine.storage.files import get_file_version
from relmine.storage.hashing import FileDescription, describe_file, hash_values

_LARGE_FILE_SIZE = 128 << 10  # bytes; such a file ends a group, and smaller ones share their shards


class FileGroups:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._versions = {path: get_file_version(path) for path in corpus.files}
        self._sizes = {path: size for path, (size, _) in self._versions.items()}
        self._total_size = max(sum(self._sizes.values()), 1)
        self.file_descriptions: list[FileDescription] = []  # of the files iterated so far
        self.completed_fraction = 0.0  # of the corpus's bytes

    def __iter__(self) -> Iterator[ShardSource[list[Document]]]:
        group: list[Path] = []
        for path, size in self._sizes.items():
            group.append(path)
            if size >= _LARGE_FILE_SIZE or path is self._corpus.files[-1]:
                group_size = sum(self._sizes[member] for member in group)
                end_fraction = self.completed_fraction + group_size / self._total_size
                yield self._create_source(group)
                self.completed_fraction, group = end_fraction, []

    def hash_corpus(self) -> str:
        """Return a hash of all that decides the documents. Call it after iterating the groups."""
        return self._hash_files(self.file_descriptions)

    def reread_documents(self) -> Iterator[Document]:
        """Yield every document again. `completed_fraction` restarts from 0."""
        self.completed_fraction = 0.0
        return self._read_files(self._corpus.files)

    def _hash_files(self, descriptions: list[FileDescription]) -> str:
        return hash_values(descriptions, self._corpus.columns, get_encoding_setting())

    def _check_unchanged(self, files: list[Path]) -> None:
        for path in files:
            if get_file_version(path) != self._versions[path]:
                raise build_changed_error(path)

    def _read_files(self, files: list[Path]) -> Iterator[Document]:
        for path in files:
            yield from self._corpus.read_file(path)
            self.completed_fraction += self._sizes[path] / self._total_size
        self._check_unchanged(files)

    def _create_source(self, files: list[Path]) -> ShardSource[list[Document]]:
        descriptions = [describe_file(path) for path in files]
        self._check_unchanged(files)
        self.file_descriptions += descriptions
        return ShardSource(
            self._hash_files(descriptions), split_into_shards(self._read_files(files))
        )
