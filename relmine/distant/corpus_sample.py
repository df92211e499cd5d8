"""Building the tagged sample of a scanned corpus: the blocks that align facts, and others."""

from collections.abc import Iterator

import pyarrow as pa

from relmine.corpus.file_groups import FileGroups
from relmine.data.progress import Progress
from relmine.data.records import Document
from relmine.data.settings.align import AlignSettings
from relmine.distant.blocks import BLOCK_LENGTH, BlockKey, Excerpt, select_blocks
from relmine.distant.keywords import list_keywords
from relmine.distant.relation_selection import RelationSelector
from relmine.distant.span_cache import fetch_cached_table
from relmine.distant.split_kb import SplitKb
from relmine.execution.database import Database, Table, create_table, drop_tables
from relmine.execution.shard_cache import WorkDirectory
from relmine.lang.language import get_language
from relmine.linking.mention_tables import MentionTables
from relmine.storage.hashing import hash_values

_MIN_EXPECTED_BLOCK_LENGTH = 20  # characters; it bounds the number of ranked blocks


def fetch_sample(
    db: Database,
    split_kb: SplitKb,
    selector: RelationSelector,
    tables: MentionTables,
    file_groups: FileGroups,
    work: WorkDirectory,
    settings: AlignSettings,
    progress: Progress,
) -> list[Excerpt]:
    """Return the blocks to tag. The corpus is read again, unless `work` has them cached."""
    progress.advance(task := "Sampling the text", 0)
    ranks, fact_counts = _rank_aligned_blocks(db, split_kb, selector, tables, settings)
    keyword_lists = [
        list_keywords(split_kb.relations[key], get_language(settings.lang))
        for key in sorted(selector.list_required_ids(fact_counts))
        if fact_counts.get(key, 0) < settings.min_facts
    ]
    arguments = ranks, settings.ner_budget, settings.seed, keyword_lists

    def read_documents() -> Iterator[Document]:
        reported_fraction = 0.0
        for document in file_groups.reread_documents():
            yield document
            if file_groups.completed_fraction > reported_fraction:
                progress.advance(task, reported_fraction := file_groups.completed_fraction)

    def build_table() -> pa.Table:
        blocks = select_blocks(read_documents(), *arguments)
        return pa.Table.from_pylist(
            [
                block.document._asdict() | {"start": block.start, "end": block.end}
                for block in blocks
            ]
        )

    identity = hash_values(file_groups.hash_corpus(), *arguments)
    blocks = []
    for row in fetch_cached_table(work, identity, build_table).to_pylist():
        start, end = row.pop("start"), row.pop("end")
        if row["sentences"] is not None:
            row["sentences"] = tuple(row["sentences"])
        blocks.append(Excerpt(Document(**row), start, end))
    return blocks


def _rank_aligned_blocks(
    db: Database,
    split_kb: SplitKb,
    selector: RelationSelector,
    tables: MentionTables,
    settings: AlignSettings,
) -> tuple[dict[BlockKey, int], dict[str, int]]:
    """Rank one block for each aligned training fact, round-robin over the relations to learn.

    The rarest relation is first in each round. Dev and test facts affect nothing. The second result
    is the number of those facts, by relation.
    """
    blocks = _find_fact_blocks(db, split_kb, tables, settings.seed)
    counts = dict(db.execute(f"SELECT relation, count(*) FROM {blocks} GROUP BY ALL").fetchall())
    query = f"""
        SELECT doc, block FROM {blocks} WHERE relation IN ?::TEXT[]
        ORDER BY row_number() OVER (PARTITION BY relation ORDER BY sample_order, doc, block),
                 count(*) OVER (PARTITION BY relation), relation
        LIMIT {settings.ner_budget // _MIN_EXPECTED_BLOCK_LENGTH + 1}
    """
    relation_ids = [*selector.select_relations(counts)]
    keys = dict.fromkeys(db.execute(query, [relation_ids]).fetchall())
    drop_tables(db, blocks)
    return {key: rank for rank, key in enumerate(keys)}, counts


def _find_fact_blocks(db: Database, split_kb: SplitKb, tables: MentionTables, seed: int) -> Table:
    """Return (relation, sample_order, doc, block) for each aligned training fact.

    A document's opening block is preferred, since it needs no context.
    """
    query = f"""
        WITH facts AS (SELECT DISTINCT head, relation, tail FROM {split_kb.facts}
                       WHERE split = 'train' AND head <> tail AND relation IN ?::TEXT[]),
        arguments AS (
            SELECT DISTINCT sentence, coalesce(m.entity, e.entity) AS entity
            FROM {tables.mentions} m
            LEFT JOIN (FROM {split_kb.kb.tables.entities} WHERE kind <> 'entity') e ON outside = id
            WHERE coalesce(m.entity, e.entity) IN (SELECT unnest([head, tail]) FROM facts)),
        -- The semi-join keeps the planner from joining a frequent entity's facts and mentions.
        pairs AS MATERIALIZED (
            SELECT sentence, h.entity AS head, t.entity AS tail
            FROM arguments h JOIN arguments t USING (sentence)
            WHERE (h.entity::BIGINT << 32) + t.entity
                  IN (SELECT (head::BIGINT << 32) + tail FROM facts))
        SELECT relation, unnest(min({{
                   'is_continuation': start >= {BLOCK_LENGTH},
                   'sample_order': md5_number_lower('{seed:d}' || text),
                   'doc': doc, 'block': start // {BLOCK_LENGTH}}}))
        FROM pairs JOIN facts USING (head, tail) JOIN {tables.sentences} USING (sentence)
        GROUP BY head, relation, tail
    """
    return create_table(db, "fact_blocks", query, [split_kb.candidate_ids])
