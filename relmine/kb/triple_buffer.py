"""Filtering batches of triples and appending them to a database table."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.relations import get_last_segment
from relmine.execution.database import Database, create_empty_table, create_table, register_table
from relmine.kb.cells import VALUE_PATTERN
from relmine.kb.id_expressions import build_canonical_id_sql
from relmine.kb.readers.ntriples import unescape_name_code_points, unescape_triples
from relmine.kb.tables import TripleTables
from relmine.kb.terms import record_iris
from relmine.kb.triples import LITERAL, NEGATED, NODE
from relmine.kb.vocabulary import Vocabulary

# The filters distinguish only these categories of predicate roles.
_IGNORED, _NAME, _RELATION, _OTHER = range(4)
_ROLE_CATEGORIES = {"ignore": _IGNORED, "names": _NAME, "aliases": _NAME, "relations": _RELATION}
# An ontology has fewer comments than this. A dump can have one for each entity.
_MAX_COMMENTS_PER_SOURCE = 100_000


class TripleBuffer:
    """Builds `TripleTables` in `db`. Triples that the filters drop are counted, not stored."""

    def __init__(self, db: Database, vocabulary: Vocabulary, lang: str) -> None:
        self._db, self._vocabulary = db, vocabulary
        self._language = lang.lower().replace("_", "-").partition("-")[0]
        self._predicate_keys: dict[str, int] = {}
        self._classifications: dict[str, tuple[int, int]] = {}  # key and category, by spelling
        # For each name predicate's key: its node objects minus its other objects.
        self._node_surplus: Counter[int] = Counter()
        self._name_list_sources: list[int] = []
        self.paths: list[Path | None] = []  # indexed by the column `source`
        self.triple_count = self.ignored_count = self.text_count = self.negated_count = 0
        self.other_languages: Counter[str] = Counter()
        self._source_iris = create_empty_table(db, "source_iris", "id TEXT, iri TEXT")
        self._axioms = create_empty_table(db, "axioms", "s TEXT, kind TEXT, o TEXT")
        self._axiom_kinds: dict[str, str | None] = {}  # by the predicate's spelling
        self._comment_count = 0  # in the current source
        self._triples = create_empty_table(
            db,
            "triples",
            "s TEXT, p INTEGER, o TEXT, kind TINYINT, tag TEXT, source INTEGER, line UINTEGER",
        )

    def add_source(
        self, batches: Iterable[pa.Table], path: Path | None = None, *, is_rdf: bool = False
    ) -> None:
        """Add the triples of one file or graph. Blank node ids are scoped to it."""
        source_index = len(self.paths)
        self.paths.append(path)
        self._comment_count = 0
        subject_id, object_id = (
            f"if(starts_with({column}, '_:'), {column} || '/{source_index + 1}', "
            f"{build_canonical_id_sql(column)})"
            for column in "so"
        )
        for rows in batches:
            self.triple_count += len(rows)
            batch = register_table(self._db, "batch", self._filter_batch(rows))
            self._db.execute(f"""
                INSERT INTO {self._triples}
                SELECT {subject_id}, key, if(kind = {LITERAL}, o, {object_id}), kind,
                       if(starts_with(tag, '@'), lower(tag), tag), {source_index}, line
                FROM {batch}
            """)
            if is_rdf:
                record_iris(self._db, batch, self._source_iris, self._vocabulary.expand_name)
            self._db.unregister(batch)
            if is_rdf and len(axioms := self._select_axioms(rows)):
                batch = register_table(self._db, "axiom_batch", axioms)
                self._db.execute(
                    f"INSERT INTO {self._axioms} SELECT {subject_id}, axiom_kind, "
                    f"if(kind = {LITERAL}, o, {object_id}) FROM {batch}"
                )
                self._db.unregister(batch)

    def add_name_list(self, batches: Iterable[pa.Table]) -> None:
        """Add the triples of a `--names` file, whose subjects become `listed_ids`."""
        self._name_list_sources.append(len(self.paths))
        self.add_source(batches)

    def finish(self) -> TripleTables:
        predicates = create_table(
            self._db,
            "predicates",
            "SELECT unnest(?::INTEGER[]) AS p, unnest(?::TEXT[]) AS id, unnest(?::TEXT[]) AS role",
            [
                list(self._predicate_keys.values()),
                list(self._predicate_keys),
                [*map(self._vocabulary.get_role, self._predicate_keys)],
            ],
        )
        listed_ids = create_table(
            self._db,
            "listed_ids",
            f"SELECT DISTINCT s AS id FROM {self._triples} WHERE source IN ?::INTEGER[]",
            [self._name_list_sources],
        )
        return TripleTables(self._triples, predicates, listed_ids, self._source_iris, self._axioms)

    def find_label_relations(self) -> dict[str, str]:
        """Return the role "relations" for each `label` predicate whose objects are mostly nodes.

        Such a predicate gives a record label, not a name.
        """
        return {
            predicate: "relations"
            for predicate, key in self._predicate_keys.items()
            if self._node_surplus[key] > 0 and get_last_segment(predicate).lower() == "label"
        }

    def _filter_batch(self, batch: pa.Table) -> pa.Table:
        """Return the triples to store, unescaped and with the predicate's `key` column."""
        keys, categories = self._classify_predicates(batch["p"])
        encoded_tags = pc.dictionary_encode(batch["tag"].combine_chunks())
        tags = [tag.lower() for tag in encoded_tags.dictionary.to_pylist()]
        tag_indexes, kinds = np.asarray(encoded_tags.indices), np.asarray(batch["kind"])
        is_name, is_negated = categories == _NAME, kinds == NEGATED
        is_foreign = is_name & np.array([*map(self._is_foreign, tags)])[tag_indexes]
        is_ignored = (categories == _IGNORED) | (is_name & (kinds == NODE))
        is_text = (categories == _RELATION) & (kinds == LITERAL)
        may_be_value = pc.match_substring_regex(batch["o"].filter(is_text), VALUE_PATTERN)
        is_text[is_text] = ~np.asarray(may_be_value, np.bool_)

        surplus = np.bincount(keys[is_name], np.where(kinds[is_name] == NODE, 1, -1))
        self._node_surplus.update(dict(enumerate(surplus.tolist())))
        self.negated_count += int(is_negated.sum())
        self.ignored_count += int((is_ignored & ~is_negated).sum())
        self.text_count += int(is_text.sum())
        foreign_counts = np.unique(tag_indexes[is_foreign], return_counts=True)
        for tag_index, name_count in zip(*foreign_counts, strict=True):
            self.other_languages[tags[tag_index][1:]] += int(name_count)

        filtered = unescape_triples(batch.filter(~(is_foreign | is_text | is_ignored | is_negated)))
        keys, categories = self._classify_predicates(filtered["p"])
        filtered = unescape_name_code_points(filtered, categories == _NAME)
        return filtered.append_column("key", pa.array(keys, pa.int32()))

    def _select_axioms(self, batch: pa.Table) -> pa.Table:
        """Return the triples that can describe an ontology, with their `axiom_kind` column."""
        predicates = pc.dictionary_encode(batch["p"].combine_chunks())
        spellings = predicates.dictionary.to_pylist()
        for spelling in set(spellings) - self._axiom_kinds.keys():
            self._axiom_kinds[spelling] = self._vocabulary.get_axiom_kind(spelling)
        kinds = [self._axiom_kinds[spelling] for spelling in spellings]
        if self._comment_count >= _MAX_COMMENTS_PER_SOURCE:
            kinds = [None if kind == "comments" else kind for kind in kinds]
        if not any(kinds):
            return batch.slice(0, 0)
        column = pa.array(kinds, pa.string()).take(predicates.indices)
        axioms = batch.append_column("axiom_kind", column).filter(column.is_valid())
        tags = pc.unique(axioms["tag"]).to_pylist()
        foreign_tags = pa.array([tag for tag in tags if self._is_foreign(tag.lower())], pa.string())
        axioms = axioms.filter(~pc.field("tag").isin(foreign_tags))
        self._comment_count += len(axioms.filter(pc.field("axiom_kind") == "comments"))
        return unescape_triples(axioms)

    def _is_foreign(self, tag: str) -> bool:
        return tag.startswith("@") and tag[1:].partition("-")[0] not in (self._language, "mul")

    def _classify_predicates(self, column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
        """Return the predicate key and the role category of each row."""
        encoded = pc.dictionary_encode(column.combine_chunks())
        spellings = encoded.dictionary.to_pylist()
        for spelling in spellings:
            if spelling not in self._classifications:
                predicate = self._vocabulary.expand_name(spelling)
                self._classifications[spelling] = (
                    self._predicate_keys.setdefault(predicate, len(self._predicate_keys)),
                    _ROLE_CATEGORIES.get(self._vocabulary.get_role(predicate), _OTHER),
                )
        classifications = np.array([*map(self._classifications.get, spellings)], np.int32)
        rows = classifications.reshape(-1, 2)[np.asarray(encoded.indices)]
        return rows[:, 0], rows[:, 1]
