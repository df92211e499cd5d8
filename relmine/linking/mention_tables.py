"""Loading scanned shards into database tables."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from relmine.data.bags import BoolArray, to_int_array
from relmine.execution.database import Database, Table, count_rows, create_empty_table
from relmine.linking.scanner import ScanResult

_SHARDS_PER_INSERT = 32
_COUNT_NAMES = (
    "documents",
    "empty_documents",
    "sentences",
    "sentences_too_long",
    "skipped_embedded_objects",
    "mentions",
    "unsettled_names",
    "parts_of_longer_names",
)


@dataclass(frozen=True)
class MentionTables:
    """The tables of a `ScanResult` for a whole corpus. `sentence` is a corpus-wide id."""

    sentences: Table
    mentions: Table
    document_entities: Table


def filter_sentences(shard: ScanResult, is_kept: BoolArray) -> ScanResult:
    """Return `shard` with only the sentences of the mask `is_kept`, and their mentions."""
    rows = to_int_array(shard.mentions["sentence"])
    new_rows = pa.array((np.cumsum(is_kept) - 1)[rows], pa.int32())
    mentions = shard.mentions.set_column(0, "sentence", new_rows).filter(is_kept[rows])
    return shard._replace(sentences=shard.sentences.filter(is_kept), mentions=mentions)


def load_mention_tables(
    db: Database, shards: Iterable[ScanResult]
) -> tuple[MentionTables, dict[str, int]]:
    """Return the tables, without repeated sentences, and the stage statistics."""
    sentences = create_empty_table(
        db,
        "sentences",
        "sentence BIGINT, key BIGINT, document INTEGER, doc TEXT, start BIGINT, cut INTEGER, "
        "text TEXT",
    )
    mentions = create_empty_table(
        db,
        "mentions",
        "sentence BIGINT, start INTEGER, stop INTEGER, entity INTEGER, outside TEXT, rule TEXT, "
        "type TEXT",
    )
    document_entities = create_empty_table(
        db, "document_entities", "document BIGINT, entity INTEGER"
    )
    buffers: dict[Table, list[pa.Table]] = {sentences: [], mentions: [], document_entities: []}
    counts: Counter[str] = Counter()
    sentence_count = 0
    for shard_index, shard in enumerate(shards):
        sentence_ids = pa.array(np.arange(sentence_count, sentence_count + len(shard.sentences)))
        buffers[sentences].append(shard.sentences.add_column(0, "sentence", sentence_ids))
        shard_mentions = shard.mentions.drop_columns("antecedent")
        buffers[mentions].append(_shift_first_column(shard_mentions, sentence_count))
        buffers[document_entities].append(
            _shift_first_column(shard.document_entities, shard_index << 32)
        )
        sentence_count += len(shard.sentences)
        counts += shard.counts
        if len(buffers[sentences]) == _SHARDS_PER_INSERT:
            _flush_buffers(db, buffers)
    _flush_buffers(db, buffers)
    db.execute(f"""
        DELETE FROM {sentences}
        WHERE sentence NOT IN (SELECT min(sentence) FROM {sentences} GROUP BY key);
        DELETE FROM {mentions} WHERE sentence NOT IN (SELECT sentence FROM {sentences});
    """)
    unique_count = count_rows(db, sentences)
    statistics = {name: counts[name] for name in _COUNT_NAMES} | {
        "repeated_sentences": sentence_count - unique_count,
        "sentences_with_two_entities": unique_count,
    }
    return MentionTables(sentences, mentions, document_entities), statistics


def replace_sentences(
    db: Database, tables: MentionTables, stale_sentences: Table, relinked: MentionTables
) -> None:
    """Replace the rows of `stale_sentences`, a table of sentence ids, with those of `relinked`.

    A repeated sentence is stored under its first document only, which may not have been relinked.
    So a row is also stale if a relinked one has its text and all its entities.
    """

    def select_entity_lists(source: MentionTables) -> str:
        return f"""(
            SELECT sentence, text, list(coalesce('#' || entity, outside)) AS entities
            FROM (FROM {source.sentences} SEMI JOIN {relinked.sentences} r USING (text))
            JOIN {source.mentions} USING (sentence) GROUP BY sentence, text)"""

    sentence_offset, document_offset = db.execute(f"""
        SELECT (SELECT coalesce(max(sentence) + 1, 0) FROM {tables.sentences}),
               (SELECT coalesce(max(document) + 1, 0) FROM {tables.document_entities})
    """).fetchall()[0]
    db.execute(f"""
        INSERT INTO {stale_sentences}
        SELECT old.sentence FROM {select_entity_lists(tables)} old
        JOIN {select_entity_lists(relinked)} new USING (text)
        WHERE list_has_all(new.entities, old.entities);
    """)
    for table, rows in (
        (tables.sentences, relinked.sentences),
        (tables.mentions, relinked.mentions),
    ):
        db.execute(f"""
            DELETE FROM {table} WHERE sentence IN (FROM {stale_sentences});
            INSERT INTO {table}
            SELECT * REPLACE (sentence + {sentence_offset} AS sentence) FROM {rows}
        """)
    db.execute(f"""
        INSERT INTO {tables.document_entities}
        SELECT document + {document_offset}, entity FROM {relinked.document_entities}
    """)


def _flush_buffers(db: Database, buffers: dict[Table, list[pa.Table]]) -> None:
    """Insert each buffer's rows into its table, and clear it."""
    for table, buffer in buffers.items():
        if buffer:
            db.from_arrow(pa.concat_tables(buffer)).insert_into(table)
            buffer.clear()


def _shift_first_column(table: pa.Table, offset: int) -> pa.Table:
    """Add `offset` to the first column, which turns an index in a shard into a corpus-wide id."""
    return table.set_column(0, table.column_names[0], pa.array(to_int_array(table[0]) + offset))
