"""Detecting the format of labelled files, and loading them with that format's importer."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from relmine.corpus.readers.annotated import is_annotated
from relmine.data.bags import Bags
from relmine.data.errors import RelmineError
from relmine.data.settings.import_bags import ImportSettings
from relmine.execution.database import Database, open_temp_database
from relmine.importers.dataset import ImportedDataset, SplitFiles
from relmine.importers.documents import import_documents
from relmine.importers.row_tables import import_rows, import_wrench
from relmine.importers.wrench import is_wrench

_IMPORTERS = {
    "WRENCH rows": import_wrench,
    "annotated documents": import_documents,
    "rows": import_rows,
}


@dataclass(frozen=True)
class LabeledFile:
    """One file's bags, in memory."""

    bags: Bags
    entities: pa.Table
    fact_counts: dict[str, int]  # by relation, including the facts that have no bag
    votes: pa.Table | None  # (source, bag, relation); None unless the format is WRENCH
    stats: dict[str, int]


def import_files(db: Database, files: SplitFiles, settings: ImportSettings) -> ImportedDataset:
    """Build a run's tables from `files`. The statistics count either `documents` or `rows`."""
    examples = {_detect_format(path): path for paths in files.values() for path in paths}
    if len(examples) > 1:
        conflict = ", but ".join(f"{path} holds {name}" for name, path in examples.items())
        raise RelmineError(f"{conflict}. Pass files of one kind.")
    return _IMPORTERS[next(iter(examples), "rows")](db, files, settings)


def read_test_file(path: Path, window: int, lang: str) -> LabeledFile:
    """Read `path` as the test split of an import that has no other files."""
    with open_temp_database() as db:
        dataset = import_files(db, {"test": [path]}, ImportSettings(window=window, lang=lang))
        bags, instances, sentences, entities = (
            db.sql(dataset.tables.build_sorted_query(name)).to_arrow_table()
            for name in ("bags", "instances", "sentences", "entities")
        )
        count_query = f"SELECT relation, count(*) FROM {dataset.tables.facts} GROUP BY relation"
        return LabeledFile(
            bags=Bags.from_tables(bags, instances, sentences),
            entities=entities,
            fact_counts=dict(db.execute(count_query).fetchall()),
            votes=db.table(dataset.votes).to_arrow_table() if dataset.votes else None,
            stats=dataset.stats,
        )


def _detect_format(path: Path) -> str:
    """Return a key of `_IMPORTERS`."""
    if is_wrench(path):
        return "WRENCH rows"
    return "annotated documents" if is_annotated(path) else "rows"
