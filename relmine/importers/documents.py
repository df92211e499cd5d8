"""Converting annotated documents to a run's tables. A bag is a pair within one document."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import batched

from relmine.corpus.readers.annotated import AnnotatedDocument, read_annotated
from relmine.corpus.sentences import flatten_text, get_sentence_starts
from relmine.data.bags import DOCUMENT_WINDOW
from relmine.data.errors import RelmineError
from relmine.data.settings.import_bags import ImportSettings
from relmine.distant.pair_table import pair_mentions
from relmine.distant.run_tables import EntityTables, RunTables, build_run_tables
from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_empty_table,
    create_table,
    create_view,
    insert_rows,
)
from relmine.importers.dataset import (
    ImportedDataset,
    SplitFiles,
    assign_dev_split,
    create_entity_tables,
    list_relations,
)
from relmine.linking.passage import Link, Passage
from relmine.linking.windows import generate_windows

_DOCUMENT_BATCH_SIZE = 2000


class _DocumentStore:
    """Annotated documents in database tables, with entities identified by their ids."""

    def __init__(self, db: Database, window: int, lang: str) -> None:
        self._db, self.window, self._lang = db, window, lang
        self.documents = create_empty_table(
            db, "documents", "document BIGINT, doc TEXT, split TEXT"
        )
        self.sentences = create_empty_table(
            db,
            "document_sentences",
            "sentence BIGINT, document BIGINT, doc TEXT, start BIGINT, cut INTEGER, text TEXT",
        )
        self.mentions = create_empty_table(
            db, "annotated_mentions", "sentence BIGINT, start INTEGER, stop INTEGER, id TEXT"
        )
        self.names = create_empty_table(db, "annotated_names", "id TEXT, name TEXT, type TEXT")
        self.facts = create_empty_table(
            db, "annotated_facts", "document BIGINT, head_id TEXT, relation TEXT, tail_id TEXT"
        )
        self.symmetric_ids: set[str] = set()  # as the training files declare them
        self.counts: Counter[str] = Counter()

    def insert_documents(self, batch: Iterable[AnnotatedDocument], split: str) -> None:
        rows: dict[Table, list[tuple[object, ...]]] = defaultdict(list)
        for document, facts, types, symmetric_ids in batch:
            index, text = self.counts["documents"], document.text
            flat_text = flatten_text(document, self._lang)
            mentions = sorted(
                set(document.mentions or ()), key=lambda m: (m.start, m.end, m.id or "")
            )
            passage = Passage(flat_text, get_sentence_starts(document, flat_text, self._lang), None)
            passage.links = [Link(m.start, m.end, m.id, "given") for m in mentions if m.id]
            rows[self.documents].append((index, document.id, split))
            rows[self.facts] += [(index, *fact) for fact in set(facts)]
            rows[self.names] += [
                (m.id, text[m.start : m.end], types.get(m.id)) for m in mentions if m.id
            ]
            if split == "train":
                self.symmetric_ids |= symmetric_ids
            for start, end, cut, links in generate_windows(passage, self.window):
                sentence = self.counts["sentences"]
                row = (sentence, index, document.id, start, cut, text[start:end].rstrip())
                rows[self.sentences].append(row)
                rows[self.mentions] += [
                    (sentence, link.start - start, link.end - start, link.entity) for link in links
                ]
                self.counts["sentences"] += 1
            self.counts["documents"] += 1
            self.counts["mentions_without_id"] += len(mentions) - len(passage.links)
        for table, table_rows in rows.items():
            insert_rows(self._db, table, table_rows)

    def remove_duplicates(self, *, keep_shared: bool) -> int:
        """Keep one copy of each document, in its latest split. Return the number removed.

        With `keep_shared`, each split keeps one copy.
        """
        self._db.execute(f"""
            DELETE FROM {self.documents} WHERE document IN (
                SELECT document FROM {self.documents}
                LEFT JOIN (SELECT document, md5(string_agg(text, '' ORDER BY sentence)) AS text_hash
                           FROM {self.sentences} GROUP BY document) USING (document)
                QUALIFY row_number() OVER (
                    PARTITION BY doc, text_hash {", split" * keep_shared}
                    ORDER BY list_position(['test', 'dev', 'train'], split), document) > 1);
            DELETE FROM {self.sentences}
            WHERE document NOT IN (SELECT document FROM {self.documents});
            DELETE FROM {self.mentions}
            WHERE sentence NOT IN (SELECT sentence FROM {self.sentences});
        """)
        return self.counts["documents"] - count_rows(self._db, self.documents)


def import_documents(db: Database, files: SplitFiles, settings: ImportSettings) -> ImportedDataset:
    store = _DocumentStore(db, settings.window or DOCUMENT_WINDOW, settings.lang)
    for split, paths in files.items():
        for path in paths:
            initial_count = store.counts["documents"]
            for batch in batched(read_annotated(path), _DOCUMENT_BATCH_SIZE, strict=False):
                store.insert_documents(batch, split)
            if store.counts["documents"] == initial_count:
                raise RelmineError(f"{path}: the file has no documents.")
    if "dev" not in files:
        assign_dev_split(db, store.documents, ("doc", "doc"), settings)
    duplicate_count = store.remove_duplicates(keep_shared=settings.keep_shared)
    entity_tables = create_entity_tables(
        db,
        f"FROM {store.names} UNION ALL "
        f"SELECT unnest([head_id, tail_id]), NULL, NULL FROM {store.facts}",
    )
    tables = _build_tables(db, store, entity_tables)
    stats = {
        "documents": store.counts["documents"],
        "skipped_mentions_without_an_id": store.counts["mentions_without_id"],
        "skipped_repeated_documents": duplicate_count,
        "skipped_facts_without_a_bag": count_rows(db, f"{tables.facts} WHERE outcome <> 'aligned'"),
    }
    return ImportedDataset(tables, entity_tables, stats, store.window)


def _build_tables(db: Database, store: _DocumentStore, entity_tables: EntityTables) -> RunTables:
    entities, names = entity_tables.entities, entity_tables.names
    mentions = create_table(
        db,
        "imported_mentions",
        f"SELECT sentence, start, stop, entity, 'given' AS rule, NULL::TEXT AS type "
        f"FROM {store.mentions} JOIN {entities} USING (id)",
    )
    stated_facts = create_table(
        db,
        "stated_facts",
        f"""
        SELECT document, split, h.entity AS head, relation, t.entity AS tail
        FROM {store.facts} JOIN {store.documents} USING (document)
        JOIN {entities} h ON h.id = head_id JOIN {entities} t ON t.id = tail_id
        """,
    )
    sentence_pairs, _ = pair_mentions(db, mentions, store.sentences, store.window, every_pair=True)
    pairs = create_view(
        db,
        "document_pairs",
        f"FROM {sentence_pairs} "
        f"JOIN (SELECT sentence, document FROM {store.sentences}) USING (sentence)",
    )
    bag_keys = _select_bags(db, pairs, stated_facts, store.documents, entity_tables.types)
    facts = create_table(
        db,
        "imported_facts",
        f"""
        SELECT f.*, CASE WHEN k.split NOT NULL THEN 'aligned'
                         WHEN head IN (SELECT entity FROM {names})
                              AND tail IN (SELECT entity FROM {names}) THEN 'different_sentences'
                         ELSE 'never_mentioned' END AS outcome
        FROM {stated_facts} f LEFT JOIN {bag_keys} k USING (document, head, tail)
        """,
    )
    return build_run_tables(
        db,
        entity_tables,
        list_relations(db, facts, symmetric_ids=store.symmetric_ids),
        facts=facts,
        sentences=store.sentences,
        mentions=mentions,
        bag_keys=bag_keys,
        pairs=pairs,
        scope_column="document",
    )


def _select_bags(db: Database, pairs: Table, facts: Table, documents: Table, types: Table) -> Table:
    """Return the (document, head, tail, split) of each bag.

    A pair of typed entities is a bag only if some fact has the same two types. Only training facts
    count, unless there is no training split.
    """
    query = f"""
        WITH signatures AS (
            SELECT DISTINCT h.type AS head_type, t.type AS tail_type
            FROM {facts} JOIN {types} h ON h.entity = head JOIN {types} t ON t.entity = tail
            WHERE split = 'train' OR NOT EXISTS (FROM {documents} WHERE split = 'train'))
        SELECT document, head, tail, split
        FROM (SELECT DISTINCT document, head, tail FROM {pairs}
              LEFT JOIN {types} h ON h.entity = head LEFT JOIN {types} t ON t.entity = tail
              WHERE h.type IS NULL OR t.type IS NULL
                 OR (h.type, t.type) IN (SELECT (head_type, tail_type) FROM signatures))
        JOIN {documents} USING (document)
    """
    return create_table(db, "bag_keys", query)
