"""The facts stored in a model directory: the KB's, and those rejected in review."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from relmine.annotation import rejections
from relmine.annotation.store import AnnotationStore
from relmine.data.errors import RelmineError
from relmine.data.records import Status
from relmine.data.relations import Relation
from relmine.distant.dates import list_stated_values

_FILE_NAME = "facts.json"


def save_known_facts(facts: pa.Table, model_directory: Path) -> None:
    """`facts` has the columns head, relation and tail."""
    grouped = facts.group_by("relation", use_threads=False).aggregate(
        [("head", "list"), ("tail", "list")]
    )
    content = {
        row["relation"]: {"heads": row["head_list"], "tails": row["tail_list"]}
        for row in grouped.to_pylist()
    }
    (model_directory / _FILE_NAME).write_text(json.dumps(content, separators=(",", ":")), "utf-8")


def save_rejections(store: AnnotationStore, model_directory: Path) -> None:
    store.fetch_rejections().update_file(model_directory)


def load_rejected_keys(model_directory: Path) -> set[str]:
    """Return the model's saved rejections, updated from its run's annotations, if it has a run.

    The result is cached, since a server needs it for every request. Do not modify it.
    """
    model_directory = model_directory.resolve()
    parent = model_directory.parent
    store = AnnotationStore(parent.parent if parent.name == "models" else parent)
    file_version = None
    with suppress(OSError):
        stat = (model_directory / rejections.FILE_NAME).stat()
        file_version = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
    revision = store.fetch_revision() if store.path.exists() else None
    return _read_rejected_keys(model_directory, store.path.parent, (file_version, revision))


@lru_cache(1)
def _read_rejected_keys(model_directory: Path, run_directory: Path, version: object) -> set[str]:
    """`version` only invalidates the cache."""
    current = AnnotationStore(run_directory).fetch_rejections()
    saved = set(rejections.read_aliases(model_directory))
    return (saved - current.decided_aliases).union(current.relation_by_rejected)


class KnownFacts:
    """The KB's facts as entity indices, which give an extracted fact its status."""

    def __init__(self, model_directory: Path, value_entities: Mapping[str, int]) -> None:
        """`value_entities` maps each date and number of the KB to its entity index."""
        path, self._value_entities = model_directory / _FILE_NAME, value_entities
        try:
            content = json.loads(path.read_bytes())
            self._pairs = {
                relation: set(zip(facts["heads"], facts["tails"], strict=True))
                for relation, facts in content.items()
            }
        except (OSError, ValueError, KeyError) as error:
            raise RelmineError(f"{path} is missing or damaged ({error}).") from error
        self._heads = {relation: set(facts["heads"]) for relation, facts in content.items()}

    def get_status(
        self, head: int, relation: Relation, tail: int, rank: int, tail_date: str | None = None
    ) -> Status:
        """`rank` is the fact's rank, from 1, among those extracted with its head and relation.

        `tail_date` is the tail's value if it is a date. It also matches a less precise date:
        2004-03-12 does not conflict with the KB's 2004.
        """
        stated_values = list_stated_values(tail_date) if tail_date else []
        tails = [tail, *map(self._value_entities.get, stated_values)]
        known_pairs = self._pairs.get(relation.id, ())
        if any((head, candidate) in known_pairs for candidate in tails):
            return "known"
        has_other_value = rank > 1 or head in self._heads.get(relation.id, ())
        return "conflict" if relation.single_valued and has_other_value else "new"
