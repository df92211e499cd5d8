"""The queues of a batch, and the precision estimate from its annotated sample."""

import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from relmine.annotation.batches import (
    KNOWN_STRATUM,
    PREANNOTATED_STRATUM,
    STRATUM_COUNT,
    Batch,
    list_batches,
)
from relmine.annotation.records import Annotation
from relmine.annotation.schema import has_disagreements_table
from relmine.annotation.store import AnnotationStore, fetch_disagreement, fetch_fact
from relmine.data.records import Fact
from relmine.data.relations import Relation, find_relation
from relmine.evaluation.reviewed_precision import ReviewedPrecision, Stratum

QueueName = Literal["sample", "informative", "skipped"]

_MATCHES_FILTERS = "batch = :batch AND :relation IN ('', relation) AND :status IN ('', status)"
_PENDING_FACTS = f"""
    facts WHERE {_MATCHES_FILTERS}
    AND NOT EXISTS (SELECT 1 FROM verdicts WHERE verdicts.key = facts.key AND undone = 0)
"""
_ANNOTATED_FACTS = (
    f"standing CROSS JOIN facts INDEXED BY in_brief USING (key) WHERE {_MATCHES_FILTERS}"
)
_SKIPPED_FACTS = f"{_ANNOTATED_FACTS} AND verdict = 'skip'"


class _AnnotatedFact(NamedTuple):
    key: str
    stratum: int
    answer: str
    is_reached: bool  # whether no pending fact precedes it in its stratum


@dataclass(frozen=True)
class BatchView:
    """The facts of one batch, filtered by `relation` (an id) and `status` unless they are ""."""

    store: AnnotationStore
    batch: Batch
    relation: str = ""
    status: str = ""

    def fetch_pending(self, queue: QueueName, limit: int) -> list[tuple[str, Fact]]:
        """Return the key and the fact of the first `limit` items of `queue`."""
        with self.store.open_transaction() as db:
            if queue == "sample":
                strata = self._fetch_pending_sample(db, limit)
                keys = [key for _, key in sorted(row for rows in strata for row in rows)[:limit]]
            else:
                clauses = {
                    "informative": f"{_PENDING_FACTS} ORDER BY place",
                    "skipped": f"{_SKIPPED_FACTS} ORDER BY number",
                }[queue]
                query = f"SELECT key FROM {clauses} LIMIT {limit:d}"
                keys = [key for (key,) in self._execute_query(db, query)]
            return [(key, fact) for key in keys if (fact := fetch_fact(db, key, self.batch.number))]

    def fetch_fact(self, key: str) -> Fact | None:
        """Return the fact from this batch, or else from another."""
        with self.store.open_transaction() as db:
            return fetch_fact(db, key, self.batch.number)

    def fetch_disagreement(self, key: str, queue: QueueName) -> str:
        """Return "" outside the informative queue, since the votes would bias the sample."""
        if queue != "informative":
            return ""
        with self.store.open_transaction() as db:
            return fetch_disagreement(db, key, self.batch.number)

    def count_pending(self, queue: QueueName) -> int:
        if queue == "skipped":
            query = f"SELECT count(*) FROM {_SKIPPED_FACTS}"
        else:
            stratum_filter = "AND stratum >= 0" if queue == "sample" else ""
            query = f"""
                SELECT total(size) - (SELECT count(*) FROM {_ANNOTATED_FACTS} {stratum_filter})
                FROM sizes WHERE {_MATCHES_FILTERS} {stratum_filter}
            """
        with self.store.open_transaction() as db:
            return int(self._execute_query(db, query).fetchone()[0])

    def fetch_relation_labels(self) -> dict[str, str]:
        """Map each relation id of the unfiltered batch to its label."""
        with self.store.open_transaction() as db:
            query = "SELECT relation, label FROM sizes WHERE batch = :batch ORDER BY label"
            return dict(self._execute_query(db, query).fetchall())

    def estimate_precision(self) -> ReviewedPrecision | None:
        """Estimate precision from each stratum's annotations before its first pending fact.

        Those are a random sample, whichever queue or filter led to them. The other annotations
        only bound the estimate.
        """
        with self.store.open_transaction() as db:
            query = f"SELECT stratum, sum(size) FROM sizes WHERE {_MATCHES_FILTERS} GROUP BY 1"
            sizes = Counter(dict(self._execute_query(db, query).fetchall()))
            counts = Counter(
                (row.stratum, row.answer, row.is_reached) for row in self._fetch_annotated(db)
            )
        strata = [
            Stratum(
                sizes[stratum],
                *(counts[stratum, answer, True] for answer in ("accept", "reject", "skip")),
                *(counts[stratum, answer, False] for answer in ("accept", "reject")),
            )
            for stratum in range(STRATUM_COUNT)
        ]
        size = sizes[PREANNOTATED_STRATUM]
        accepted = counts[PREANNOTATED_STRATUM, "accept", True]
        rejected = counts[PREANNOTATED_STRATUM, "reject", True]
        # A fact whose earlier decision has been undone counts as skipped.
        preannotated = Stratum(size, accepted, rejected, size - accepted - rejected)
        name = self.batch.name
        if filters := [
            *filter(None, (self.fetch_relation_labels().get(self.relation), self.status))
        ]:
            name += f" ({', '.join(filters)})"
        return ReviewedPrecision.from_strata(name, strata, sizes[KNOWN_STRATUM], preannotated)

    def fetch_sampled_keys(self) -> set[str]:
        """Return the keys of the annotated facts that the random sample has reached."""
        with self.store.open_transaction() as db:
            rows = self._fetch_annotated(db)
        return {row.key for row in rows if row.stratum >= 0 and row.is_reached}

    def _fetch_annotated(self, db: sqlite3.Connection) -> list[_AnnotatedFact]:
        ends = {
            stratum: rows[0][0]
            for stratum, rows in enumerate(self._fetch_pending_sample(db, 1))
            if rows
        }
        query = f"SELECT key, stratum, verdict, turn FROM {_ANNOTATED_FACTS}"
        return [
            _AnnotatedFact(key, stratum, answer, stratum not in ends or position < ends[stratum])
            for key, stratum, answer, position in self._execute_query(db, query)
        ]

    def _fetch_pending_sample(
        self, db: sqlite3.Connection, limit: int
    ) -> list[list[tuple[int, str]]]:
        """Return the queue position and the key of each stratum's first `limit` pending facts."""
        queries = (
            f"SELECT turn, key FROM {_PENDING_FACTS} AND stratum = {stratum:d}"
            f" ORDER BY turn LIMIT {limit:d}"
            for stratum in range(STRATUM_COUNT)
        )
        return [self._execute_query(db, query).fetchall() for query in queries]

    def _execute_query(self, db: sqlite3.Connection, query: str) -> sqlite3.Cursor:
        parameters = {"batch": self.batch.number, "relation": self.relation, "status": self.status}
        return db.execute(query, parameters)


def fetch_unbiased_decisions(store: AnnotationStore) -> list[Annotation[Fact]]:
    """Return the accepts and rejects whose facts were selected at random or by score alone.

    In a batch with disagreements, the informative queue depends on the teacher and the KB, which
    predict the answer. Only the random sample of such a batch shows the precision at a score.
    """
    decisions = store.fetch_effective_annotations("accept", "reject")
    query = """
        SELECT key FROM standing CROSS JOIN facts USING (key)
        WHERE batch IN (SELECT batch FROM disagreements)
    """
    with store.open_transaction() as db:
        if not has_disagreements_table(db):
            return decisions
        biased_keys = {key for (key,) in db.execute(query)}
    for batch in list_batches(store):
        biased_keys -= BatchView(store, batch).fetch_sampled_keys()
    return [decision for decision in decisions if decision.key not in biased_keys]


def open_current_batch(
    store: AnnotationStore, relation_name: str | None = None, status: str | None = None
) -> BatchView | None:
    """Return a view of the most recently opened batch, or None if `store` has no batch."""
    if not (batches := list_batches(store)):
        return None
    relation_id = ""
    if relation_name:
        labels = BatchView(store, batches[0]).fetch_relation_labels()
        relation_id = find_relation(relation_name, [Relation(*item) for item in labels.items()]).id
    return BatchView(store, batches[0], relation_id, status or "")
