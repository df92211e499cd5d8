"""The run directory, through which the stages exchange data. docs/formats.md describes it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from relmine.data.bags import Bags
from relmine.data.errors import RelmineError
from relmine.data.relations import Relation
from relmine.storage.formats import DirectoryFormat
from relmine.storage.generated_files import HIDDEN_PREFIX
from relmine.storage.paths import PathLike, expand_home, to_local_path
from relmine.storage.run_migration import (
    FIRST_DESCRIBED_FORMAT,
    FIRST_TYPED_FORMAT,
    TAGGED_SENTENCE_SCHEMA,
    VALUE_KIND_COLUMNS,
    add_description_columns,
    add_type_columns,
)
from relmine.storage.staging import (
    lock_directory,
    recover_staging_directories,
    remove_generated_files,
    remove_hidden_files,
)

RUN_FORMAT = DirectoryFormat("run", "manifest.json", 5, "`relmine align` or `relmine import`")

WORK_DIRECTORY = f"{HIDDEN_PREFIX}work"  # cached shards and checkpoints; safe to delete
CHECKPOINT_DIRECTORY = f"{WORK_DIRECTORY}/checkpoints"

# Each table's columns, and the order of its rows.
RUN_TABLE_LAYOUTS = {
    "entities": ("entity, id, name, kind, type, nil", "entity"),
    "types": ("entity, type", "entity, type"),
    "relations": (
        'relation, label, "symmetric", single_valued, transitive, descriptions, '
        "ontology_descriptions",
        "relation",
    ),
    "facts": ("head, relation, tail, split, outcome", "head, relation, tail, split, outcome"),
    "sentences": ("sentence, doc, start, text", "sentence"),
    "mentions": ("sentence, start, stop, entity, rule, type", "sentence, start, stop, entity"),
    "bags": ("bag, head, tail, split, labels", "bag"),
    "instances": (
        "bag, sentence, head_start, head_end, tail_start, tail_end",
        "bag, sentence, head_start, tail_start, head_end, tail_end",
    ),
    "tagged_sentences": ("text, mentions", "text, mentions"),
}


class Run:
    """An existing run directory."""

    def __init__(self, path: PathLike) -> None:
        self.path = to_local_path(path)
        recover_staging_directories(self.path)
        self.manifest = RUN_FORMAT.read(self.path)
        # PyArrow parses a relative path with a colon as a URI.
        self.tables = self.path.absolute() / "tables"
        self.model = self.path / "model"
        self.models = self.path / "models"
        self.scores = self.path / "scores"
        self.evaluation = self.path / "evaluation"
        self.votes = self.path.absolute() / "votes"
        self.gold = self.path / "gold"

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @property
    def funnel(self) -> dict[str, int]:
        """The statistics of the stage that wrote the run."""
        return dict(self.manifest["funnel"])

    @property
    def window(self) -> int:
        """The number of sentences that an instance may span, or `DOCUMENT_WINDOW`."""
        return int(self.manifest["settings"].get("window", 1))

    @property
    def exclusive(self) -> bool:
        """Whether every bag has exactly one relation, as in WRENCH."""
        return bool(self.manifest["settings"].get("exclusive"))

    @property
    def lang(self) -> str:
        return str(self.manifest["settings"]["lang"])

    @property
    def fingerprint(self) -> str:
        """A hash of the tables and the settings. A model records that of its training run."""
        return str(self.manifest["fingerprint"])

    def pipeline(self, nlp: PathLike | None) -> str | None:
        """Return `nlp` if it is set, or else the spaCy pipeline that aligned the run."""
        return expand_home(nlp) if nlp else self.manifest["settings"].get("nlp")

    def table(self, name: str, filters: list[tuple[str, str, Any]] | None = None) -> pa.Table:
        """Read the table `name`, with the columns of the current format.

        `filters` selects rows, as in `pyarrow.parquet.read_table`.
        """
        version = int(self.manifest["format_version"])
        if version < FIRST_DESCRIBED_FORMAT and name == "relations":
            return add_description_columns(self._read_table(name, filters))
        if version < FIRST_TYPED_FORMAT:
            if name == "tagged_sentences":
                return TAGGED_SENTENCE_SCHEMA.empty_table()
            if name in VALUE_KIND_COLUMNS:
                table = add_type_columns(name, self._read_table(name, None))
                return table.filter(pq.filters_to_expression(filters)) if filters else table
        return self._read_table(name, filters)

    def _read_table(self, name: str, filters: list[tuple[str, str, Any]] | None) -> pa.Table:
        path = self.tables / f"{name}.parquet"
        try:
            return pq.read_table(path, filters=filters)
        except (OSError, pa.ArrowInvalid) as error:
            raise RelmineError(f"{path} is missing or damaged. Align or import again.") from error

    def relations(self) -> list[Relation]:
        rows = self.table("relations").to_pylist()
        return [Relation.from_dict(row | {"id": row["relation"]}) for row in rows]

    def bags(self, *splits: str) -> Bags:
        """Return the bags of `splits`, each of which is "train", "calibration", "dev" or "test"."""
        bags = self.table("bags", [("split", "in", splits)])
        instances = pa.concat_tables(map(self.instances, splits))
        instances = instances.sort_by("bag") if len(splits) > 1 else instances
        return Bags.from_tables(bags, instances, self.table("sentences"))

    def instances(self, split: str) -> pa.Table:
        # A split's bags are numbered consecutively.
        bags = self.table("bags", [("split", "=", split)])["bag"]
        start = bags[0].as_py() if len(bags) else 0
        return self.table("instances", [("bag", ">=", start), ("bag", "<", start + len(bags))])


@contextmanager
def lock_run(run: PathLike) -> Iterator[Run]:
    """Lock `run` against other commands. Delete its checkpoints if the outermost block succeeds."""
    with _lock_and_clean(Run(run).path):
        yield Run(run)


@contextmanager
def lock_output_directory(directory: PathLike) -> Iterator[Path]:
    """Like `lock_run`, for a `directory` that is new, is empty, or holds an earlier run."""
    path = to_local_path(directory)
    if path.is_file():
        raise RelmineError(f"{path} is a file. Pass a new directory as --out.")
    recover_staging_directories(path)
    if (path / RUN_FORMAT.file_name).exists():
        RUN_FORMAT.read(path)
    elif path.exists() and any(not p.name.startswith(HIDDEN_PREFIX) for p in path.iterdir()):
        raise RelmineError(
            f"{path} is not empty and is not a run directory. Pass a new directory as --out."
        )
    is_new = not path.exists()
    with _lock_and_clean(path):
        try:
            yield path
        except RelmineError:
            # Remove a new directory, unless it holds enough shards to be worth resuming.
            if (
                is_new
                and not (path / RUN_FORMAT.file_name).exists()
                and len([*path.rglob("shard-*")]) < 2
            ):
                remove_hidden_files(path)
            raise


@contextmanager
def _lock_and_clean(path: Path) -> Iterator[None]:
    with lock_directory(path, path) as is_outermost:
        for directory in filter(Path.is_dir, (*path.iterdir(), path / CHECKPOINT_DIRECTORY)):
            recover_staging_directories(directory)
        yield
        if is_outermost:
            remove_generated_files(path / CHECKPOINT_DIRECTORY)
