"""Converting labelled rows to a run's tables. A bag is a pair within one split."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import batched
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.data.settings.import_bags import ImportSettings
from relmine.distant.run_tables import build_run_tables
from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_empty_table,
    create_table,
    create_view,
    insert_rows,
)
from relmine.importers import wrench
from relmine.importers.dataset import (
    ImportedDataset,
    SplitFiles,
    assign_dev_split,
    create_entity_tables,
    list_relations,
)
from relmine.importers.rows import NA, Row, iter_named_files, read_rows

_ROW_BATCH_SIZE = 50_000


def import_rows(db: Database, files: SplitFiles, settings: ImportSettings) -> ImportedDataset:
    """Import OpenNRE or NYT10 files."""
    dataset, _ = _build_dataset(db, _load_rows(db, files, read_rows), "dev" in files, settings)
    return dataset


def import_wrench(db: Database, files: SplitFiles, settings: ImportSettings) -> ImportedDataset:
    """Import WRENCH files. Training rows keep their votes or, with `train_gold`, their labels."""
    rows = _load_rows(db, files, wrench.read_rows)
    # Row keys are unique only within a file, so the ids get the row's `doc` as a prefix.
    db.execute(f"""
        UPDATE {rows} SET head_id = doc || ' ' || head_id, tail_id = doc || ' ' || tail_id
        WHERE split <> 'test' OR {len(files.get("test", ())) > 1}
    """)
    classes = {
        relation
        for paths in files.values()
        for path in paths
        for relation in wrench.read_classes(path).values()
    }
    dataset, keyed_rows = _build_dataset(
        db,
        rows,
        "dev" in files,
        settings,
        declared_ids=classes - {NA},
        keep_training_labels=settings.train_gold,
    )
    vote_files = {} if settings.train_gold else files
    votes = wrench.load_votes(db, vote_files, keyed_rows, dataset.tables.bags)
    stats = dataset.stats | {"votes": count_rows(db, votes)}
    return replace(dataset, stats=stats, votes=votes, is_exclusive=NA not in classes)


def _load_rows(
    db: Database, files: SplitFiles, read_file: Callable[[Path], Iterator[tuple[int, Row]]]
) -> Table:
    rows = create_empty_table(
        db,
        "labeled_rows",
        """
        split TEXT, doc TEXT, line_number BIGINT, text TEXT, relation TEXT,
        head_id TEXT, head_name TEXT, head_start INTEGER, head_end INTEGER,
        tail_id TEXT, tail_name TEXT, tail_start INTEGER, tail_end INTEGER
        """,
    )
    for split, path, file_name in iter_named_files(files):
        records = (
            (split, f"{file_name}:{number}", number, row.text, row.relation, *row.head, *row.tail)
            for number, row in read_file(path)
        )
        initial_count = count_rows(db, rows)
        for batch in batched(records, _ROW_BATCH_SIZE, strict=False):
            insert_rows(db, rows, batch)
        if count_rows(db, rows) == initial_count:
            raise RelmineError(f"{path}: the file has no rows.")
    return rows


def _build_dataset(
    db: Database,
    rows: Table,
    has_dev_files: bool,
    settings: ImportSettings,
    *,
    declared_ids: Iterable[str] = (),
    keep_training_labels: bool = True,
) -> tuple[ImportedDataset, Table]:
    """Split and modify `rows`. Return the data set, and a view of `rows` with `head` and `tail`."""
    stats = {
        "rows": count_rows(db, f"(SELECT DISTINCT split, doc FROM {rows})"),
        "skipped_rows_without_their_names": count_rows(db, f"{rows} WHERE head_start IS NULL"),
    }
    if not has_dev_files:
        assign_dev_split(db, rows, ("head_id", "tail_id"), settings)
    if not keep_training_labels:
        db.execute(f"UPDATE {rows} SET relation = '{NA}' WHERE split = 'train'")
    shared_pair_count, overlap_stats = _separate_splits(db, rows, keep_shared=settings.keep_shared)

    entity_tables = create_entity_tables(
        db,
        f"SELECT head_id AS id, head_name AS name, NULL::TEXT AS type FROM {rows} "
        f"UNION ALL SELECT tail_id, tail_name, NULL FROM {rows}",
    )
    keyed_rows = create_view(
        db,
        "keyed_rows",
        f"""
        SELECT r.*, h.entity AS head, t.entity AS tail FROM {rows} r
        JOIN {entity_tables.entities} h ON h.id = head_id
        JOIN {entity_tables.entities} t ON t.id = tail_id
        """,
    )
    sentences = create_table(
        db,
        "imported_sentences",
        f"""
        SELECT row_number() OVER (ORDER BY text) - 1 AS sentence,
               arg_min(doc, (split, line_number)) AS doc, 0::BIGINT AS start, text
        FROM {rows} GROUP BY text
        """,
    )
    pairs = create_table(
        db,
        "row_pairs",
        f"""
        SELECT DISTINCT split, head, tail, sentence, head_start, head_end, tail_start, tail_end
        FROM {keyed_rows} JOIN {sentences} USING (text) WHERE head_start IS NOT NULL
        """,
    )
    mentions = create_table(
        db,
        "imported_mentions",
        f"""
        SELECT DISTINCT sentence, unnest([head_start, tail_start]) AS start,
               unnest([head_end, tail_end]) AS stop, unnest([head, tail]) AS entity,
               'given' AS rule, NULL::TEXT AS type
        FROM {pairs}
        """,
    )
    facts = create_table(
        db,
        "imported_facts",
        f"SELECT DISTINCT head, relation, tail, split, 'aligned' AS outcome FROM {keyed_rows} "
        f"WHERE relation <> '{NA}'",
    )
    tables = build_run_tables(
        db,
        entity_tables,
        list_relations(db, facts, declared_ids),
        facts=facts,
        sentences=sentences,
        mentions=mentions,
        bag_keys=create_view(
            db, "bag_keys", f"SELECT DISTINCT split, head, tail FROM {keyed_rows}"
        ),
        pairs=pairs,
        scope_column="split",
    )
    window = settings.window or 1
    dataset = ImportedDataset(
        tables, entity_tables, stats | overlap_stats, window, shared_pair_count
    )
    return dataset, keyed_rows


def _separate_splits(db: Database, rows: Table, *, keep_shared: bool) -> tuple[int, dict[str, int]]:
    """Return the number of unordered pairs that are in several splits, and their statistics.

    Unless `keep_shared` is set, delete their `rows` from all but the latest of those splits.
    """
    shared_pairs = create_table(
        db,
        "shared_pairs",
        f"""
        SELECT least(head_id, tail_id) AS low_id, greatest(head_id, tail_id) AS high_id,
               list(DISTINCT split) AS splits, max(split = 'test') AS is_in_test
        FROM {rows} GROUP BY low_id, high_id HAVING count(DISTINCT split) > 1
        """,
    )
    stats = {
        f"pairs_in_{first}_and_{second}": count_rows(
            db, f"{shared_pairs} WHERE '{first}' IN splits AND '{second}' IN splits"
        )
        for first, second in (("train", "dev"), ("train", "test"), ("dev", "test"))
    }
    initial_count = count_rows(db, rows)
    if not keep_shared:
        db.execute(f"""
            DELETE FROM {rows} USING {shared_pairs}
            WHERE least(head_id, tail_id) = low_id AND greatest(head_id, tail_id) = high_id
              AND split <> if(is_in_test, 'test', 'dev')
        """)
    stats["skipped_rows_of_shared_pairs"] = initial_count - count_rows(db, rows)
    return count_rows(db, shared_pairs), stats
