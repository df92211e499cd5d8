"""What the importers of rows and of documents have in common."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from relmine.data.relations import Relation
from relmine.data.settings.import_bags import ImportSettings
from relmine.distant.run_tables import EntityTables, RunTables
from relmine.distant.splits import build_pair_hash_sql
from relmine.execution.database import (
    Database,
    Table,
    create_empty_table,
    create_table,
    drop_tables,
)

type SplitFiles = Mapping[str, list[Path]]  # by "train", "dev" or "test"


@dataclass(frozen=True)
class ImportedDataset:
    tables: RunTables
    entity_tables: EntityTables
    stats: dict[str, int]
    window: int  # the number of sentences that an instance may span, or DOCUMENT_WINDOW
    shared_pair_count: int = 0  # unordered pairs with rows in several splits
    votes: Table | None = None  # WRENCH only: (source, bag, relation)
    is_exclusive: bool = False  # WRENCH only: whether no class is NA


def assign_dev_split(
    db: Database, table: Table, key_columns: tuple[str, str], settings: ImportSettings
) -> None:
    """Move `dev_fraction` of the training rows of `table` to dev, by a hash of `key_columns`."""
    key_hash = build_pair_hash_sql(settings.seed, *key_columns)
    db.execute(
        f"UPDATE {table} SET split = 'dev' WHERE split = 'train' AND {key_hash} < ?",
        [settings.dev_fraction],
    )


def create_entity_tables(db: Database, occurrence_query: str) -> EntityTables:
    """Number the entities in id order, and give each its most frequent name.

    `occurrence_query` selects (id, name, type) for each occurrence; name and type may be null.
    """
    name_counts = create_table(
        db,
        "name_counts",
        f"SELECT id, name, count(name) AS frequency FROM ({occurrence_query}) GROUP BY id, name",
    )
    entities = create_table(
        db,
        "imported_entities",
        f"""
        SELECT (row_number() OVER (ORDER BY id) - 1)::INTEGER AS entity, id,
               arg_min(name, (-frequency, name)) AS name, 'entity' AS kind,
               NULL::TEXT AS type, false AS nil
        FROM {name_counts} GROUP BY id
        """,
    )
    name_query = f"""
        SELECT entity, n.name FROM {name_counts} n JOIN {entities} USING (id) WHERE n.name NOT NULL
    """
    type_query = f"""
        SELECT DISTINCT entity, o.type FROM ({occurrence_query}) o JOIN {entities} USING (id)
        WHERE o.type NOT NULL
    """
    tables = EntityTables(
        entities=entities,
        names=create_table(db, "imported_names", name_query),
        types=create_table(db, "imported_types", type_query),
        people=create_empty_table(db, "imported_people", "entity INTEGER"),
    )
    drop_tables(db, name_counts)
    return tables


def list_relations(
    db: Database, facts: Table, declared_ids: Iterable[str] = (), symmetric_ids: Container[str] = ()
) -> list[Relation]:
    """Return the relations to learn: those with an aligned training fact, and `declared_ids`."""
    query = f"SELECT DISTINCT relation FROM {facts} WHERE split = 'train' AND outcome = 'aligned'"
    ids = {key for (key,) in db.execute(query).fetchall()}.union(declared_ids)
    return [
        Relation(key, key, symmetric=key in symmetric_ids, single_valued=False, transitive=False)
        for key in sorted(ids)
    ]
