"""Building and writing a run's tables. `align` and every importer end here."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa

from relmine.data.relations import Relation
from relmine.data.settings.base import StageSettings
from relmine.distant.outcomes import LABELING_OUTCOMES
from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_table,
    create_view,
    register_table,
)
from relmine.kb.tables import KbTables
from relmine.storage.hashing import FileDescription, hash_directory, hash_values
from relmine.storage.run_directory import RUN_FORMAT, RUN_TABLE_LAYOUTS, Run
from relmine.storage.run_migration import TAGGED_SENTENCE_SCHEMA
from relmine.storage.staging import write_entries_atomically

_RELATION_SCHEMA = pa.schema(
    dict.fromkeys(("relation", "label"), pa.string())
    | dict.fromkeys(("symmetric", "single_valued", "transitive"), pa.bool_())
    | dict.fromkeys(("descriptions", "ontology_descriptions"), pa.list_(pa.string()))
)


@dataclass(frozen=True)
class EntityTables:
    """The tables of `KbTables` that an imported data set has too, with the same columns."""

    entities: Table
    names: Table
    types: Table
    people: Table


@dataclass(frozen=True)
class RunTables:
    """Each table has at least the columns that `RUN_TABLE_LAYOUTS` lists."""

    entities: Table
    types: Table
    relations: Table
    facts: Table
    sentences: Table
    mentions: Table
    bags: Table
    instances: Table
    tagged_sentences: Table

    def build_sorted_query(self, name: str) -> str:
        """Return the query for the rows of the table `name`, as a run directory stores them."""
        columns, order = RUN_TABLE_LAYOUTS[name]
        return f"SELECT {columns} FROM {getattr(self, name)} ORDER BY {order}"


@dataclass(frozen=True)
class RunRecord:
    """What the manifest records of a run."""

    settings: Mapping[str, Any]  # These enter the fingerprint, so a new key invalidates models.
    stage_settings: StageSettings
    stats: Mapping[str, int]
    inputs: Mapping[str, list[FileDescription]]


def add_value_entities(db: Database, entities: Table, value_query: str) -> None:
    """Append to `entities` the dates and numbers (id, kind) of `value_query`, in id order."""
    db.execute(f"""
        INSERT INTO {entities} BY NAME
        SELECT (SELECT count(*) FROM {entities}) + row_number() OVER (ORDER BY id, kind) - 1
               AS entity, id, id AS name, kind
        FROM ({value_query})
    """)


def build_run_tables(
    db: Database,
    entity_tables: KbTables | EntityTables,
    relations: Iterable[Relation],
    *,
    facts: Table,
    sentences: Table,
    mentions: Table,
    bag_keys: Table,
    pairs: Table,
    tagged_sentences: Table | None = None,
    scope_column: Literal["document", "split"] | None = None,
) -> RunTables:
    """Number the bags, label them with `facts`, and assign each row of `pairs` to its bag.

    A bag's key is (head, tail), with `scope_column` if one pair can have several bags. `facts`
    and `pairs` have the key's columns. `bag_keys` has one row for each bag: its key and `split`.
    """
    entities = entity_tables.entities
    scope = f"{scope_column}, " if scope_column else ""
    key = f"{scope}head, tail"
    bags = create_table(
        db,
        "run_bags",
        f"""
        -- Sort by id: a value's number depends on whether any fact has it, a test fact included.
        SELECT row_number() OVER (ORDER BY split, {scope}h.id, h.kind, h.nil, t.id, t.kind, t.nil)
               - 1 AS bag,
               k.*, coalesce(labels, []) AS labels
        FROM {bag_keys} k JOIN {entities} h ON h.entity = head JOIN {entities} t ON t.entity = tail
        LEFT JOIN (SELECT {key}, list(relation ORDER BY relation) AS labels FROM {facts}
                   WHERE outcome IN {LABELING_OUTCOMES} GROUP BY {key}) USING ({key})
        """,
    )
    rows = [asdict(relation) | {"relation": relation.id} for relation in relations]
    relation_table = register_table(
        db, "run_relations", pa.Table.from_pylist(rows, _RELATION_SCHEMA)
    )
    return RunTables(
        entities=entities,
        types=entity_tables.types,
        relations=relation_table,
        facts=facts,
        sentences=sentences,
        mentions=mentions,
        bags=bags,
        instances=create_view(db, "run_instances", f"FROM {pairs} JOIN {bags} USING ({key})"),
        tagged_sentences=tagged_sentences
        or register_table(db, "tagged_sentences", TAGGED_SENTENCE_SCHEMA.empty_table()),
    )


def count_bags_and_facts(db: Database, tables: RunTables) -> dict[str, int]:
    """Return the statistics that every run has."""
    counts = {"relations": count_rows(db, tables.relations)}
    for split in ("train", "dev", "test"):
        counts[f"{split}_bags"] = count_rows(db, f"{tables.bags} WHERE split = '{split}'")
        counts[f"{split}_facts"] = count_rows(
            db, f"{tables.facts} WHERE split = '{split}' AND outcome IN {LABELING_OUTCOMES}"
        )
    return counts


def write_run(
    run_directory: Path,
    db: Database,
    tables: RunTables,
    record: RunRecord,
    write_extra_files: Callable[[Path], object],
) -> Run:
    """Replace the run's manifest and `tables` directory atomically. Its models are unchanged.

    `write_extra_files` receives the new `tables` directory. Its files enter the fingerprint.
    """
    with write_entries_atomically(run_directory) as staging_directory:
        (directory := staging_directory / "tables").mkdir()
        write_extra_files(directory)
        hash_inputs: list[object] = [
            json.dumps(record.settings, sort_keys=True),
            hash_directory(directory),
        ]
        for name, (columns, _) in RUN_TABLE_LAYOUTS.items():
            rows = db.sql(tables.build_sorted_query(name))
            rows.write_parquet(str(directory / f"{name}.parquet"), compression="snappy")
            # Hash the rows, since a file's bytes may depend on how threads divided the writing.
            query = f"SELECT sum(hash({columns})) FROM {getattr(tables, name)}"
            hash_inputs += db.execute(query).fetchall()
        manifest = {
            "fingerprint": hash_values(*hash_inputs),
            "settings": record.settings,
            "stage_settings": record.stage_settings.dump_record(),
            "funnel": record.stats,
            "inputs": record.inputs,
        }
        RUN_FORMAT.write(staging_directory, manifest)
    return Run(run_directory)
