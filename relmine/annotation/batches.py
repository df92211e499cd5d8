"""Adding a batch of facts to the store, with each fact's position in both queues."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from relmine.annotation.keys import KeyMatcher
from relmine.annotation.schema import create_disagreements_table
from relmine.annotation.store import AnnotationStore
from relmine.annotation.uncertainty import UncertaintySampler
from relmine.data.records import Fact
from relmine.data.relations import Relation
from relmine.storage.hashing import hash_text

STRATUM_COUNT = 5  # of equal size, from the lowest scores to the highest
# Sentinel strata of the facts that the random sample excludes.
KNOWN_STRATUM, PREANNOTATED_STRATUM, UNMEASURED_STRATUM = -1, -2, -3

_NEXT_OPENED_QUERY = "(SELECT coalesce(max(opened), 0) + 1 FROM batches)"
# Of the facts that share an alias, the last wins: the exact key, or else a rejected fact.
_DECIDED_ALIASES_QUERY = """
    SELECT alias, key FROM standing JOIN aliases USING (key) WHERE verdict <> 'skip'
    ORDER BY alias = key, verdict, number
"""


class QueueItem(NamedTuple):
    fact: Fact
    is_measured: bool  # whether it counts towards the precision estimate
    is_trainable: bool  # whether training may use its annotation
    disagreement: str = ""  # the votes of the model, the teacher and the KB, if they differ


@dataclass(frozen=True)
class Batch:
    number: int
    name: str
    model: str | None  # the model fingerprint of its facts; None unless they all have the same


class _FactRow(NamedTuple):
    row_id: int
    key: str
    relation: str
    label: str
    status: str
    score: float
    is_trainable: bool
    disagreement: str
    stratum: int  # a sentinel, or 0 until `_assign_strata` sets it


def list_batches(store: AnnotationStore) -> list[Batch]:
    """Return the batches, the most recently opened first."""
    with store.open_transaction() as db:
        rows = db.execute("SELECT batch, name, model FROM batches ORDER BY opened DESC")
        return [Batch(*row) for row in rows]


def has_batch(store: AnnotationStore, digest: str) -> bool:
    with store.open_transaction() as db:
        return bool(db.execute("SELECT 1 FROM batches WHERE digest = ?", [digest]).fetchone())


def add_batch(
    store: AnnotationStore,
    name: str,
    digest: str,
    items: Iterable[QueueItem],
    relations: Collection[Relation],
) -> None:
    """Add `items` as the current batch. If a batch has `digest`, only make that one current."""
    with store.open_transaction(write=True) as db:
        reopen = f"UPDATE batches SET opened = {_NEXT_OPENED_QUERY} WHERE digest = ?"
        if db.execute(reopen, [digest]).rowcount:
            return
        insert = f"INSERT INTO batches (name, digest, opened) VALUES (?, ?, {_NEXT_OPENED_QUERY})"
        batch_number = db.execute(insert, [name, digest]).lastrowid or 0
        rows, models = _insert_facts(db, batch_number, items, KeyMatcher(relations))
        rows, sample_positions = _assign_strata(rows)
        db.executemany(
            "UPDATE facts SET stratum = ?, turn = ?, place = ? WHERE rowid = ?",
            (
                (row.stratum, sample_positions.get(row.row_id), rank, row.row_id)
                for rank, row in enumerate(_rank_informative(rows))
            ),
        )
        if disputed_rows := [row for row in rows if row.disagreement]:
            create_disagreements_table(db)
            db.executemany(
                "INSERT INTO disagreements VALUES (?, ?, ?)",
                ((batch_number, row.key, row.disagreement) for row in disputed_rows),
            )
        sizes = Counter((row.stratum, row.relation, row.label, row.status) for row in rows)
        db.executemany(
            "INSERT INTO sizes VALUES (?, ?, ?, ?, ?, ?)",
            ((batch_number, *group, size) for group, size in sizes.items()),
        )
        model = models.pop() if len(models) == 1 else None
        db.execute("UPDATE batches SET model = ? WHERE batch = ?", [model, batch_number])


def _insert_facts(
    db: sqlite3.Connection, batch_number: int, items: Iterable[QueueItem], matcher: KeyMatcher
) -> tuple[list[_FactRow], set[str | None]]:
    """Insert each distinct fact, and return the rows and the facts' model fingerprints.

    A fact that is already accepted or rejected, under any alias, takes the key of that decision. It
    is excluded from the random sample, since the model may have been trained on it.
    """
    skipped_keys = {key for (key,) in db.execute("SELECT key FROM standing WHERE verdict = 'skip'")}
    key_by_alias = dict(db.execute(_DECIDED_ALIASES_QUERY))
    rows, models = [], set()
    for fact, is_measured, is_trainable, disagreement in items:
        aliases = matcher.build_lookup_keys(fact) if key_by_alias else []
        decided_key = next(filter(None, map(key_by_alias.get, aliases)), None)
        exact_keys = matcher.build_exact_keys(fact)
        key = decided_key or min(skipped_keys.intersection(exact_keys) or exact_keys)
        cursor = db.execute(
            "INSERT OR IGNORE INTO facts (batch, key, relation, status, fact)"
            " VALUES (?, ?, ?, ?, ?)",
            [batch_number, key, fact.relation, fact.status, json.dumps(fact.as_dict())],
        )
        if not cursor.rowcount:
            continue
        if not is_measured:
            stratum = UNMEASURED_STRATUM
        elif fact.status == "known":
            stratum = KNOWN_STRATUM
        else:
            stratum = PREANNOTATED_STRATUM if decided_key else 0
        fields = (key, fact.relation, fact.label, fact.status, fact.score, is_trainable)
        rows.append(_FactRow(cursor.lastrowid or 0, *fields, disagreement, stratum))
        if is_measured or fact.model:  # A candidate that the model rejects has no fingerprint.
            models.add(fact.model)
    return rows, models


def _assign_strata(rows: list[_FactRow]) -> tuple[list[_FactRow], dict[int, int]]:
    """Return `rows` with their strata, and the position in the sample queue of each row id.

    The queue visits the strata round-robin, each in a pseudorandom order that its keys determine.
    """
    by_score = sorted(
        (row for row in rows if not row.stratum), key=lambda row: (row.score, row.key)
    )
    sampled = [
        row._replace(stratum=STRATUM_COUNT * rank // len(by_score))
        for rank, row in enumerate(by_score)
    ]
    stratum_sizes, positions = [0] * STRATUM_COUNT, {}
    for row in sorted(sampled, key=lambda row: hash_text(row.key)):
        stratum_sizes[row.stratum] += 1
        positions[row.row_id] = stratum_sizes[row.stratum] * STRATUM_COUNT - 1 - row.stratum
    return sampled + [row for row in rows if row.stratum], positions


def _rank_informative(rows: list[_FactRow]) -> list[_FactRow]:
    """Return `rows` in the order of the informative queue, round-robin over the relations.

    Each relation starts with its disputed facts. Undisputed known facts, and those that training
    may not use, come last.
    """

    def get_priority(row: _FactRow) -> tuple[bool, bool]:
        return row.status == "known" and not row.disagreement, not row.is_trainable

    ranked: list[_FactRow] = []
    for _, group in groupby(sorted(rows, key=get_priority), get_priority):
        tier = sorted(group, key=lambda row: row.key)  # Keys break ties between scores.
        scores, relations = np.array([row.score for row in tier]), [row.relation for row in tier]
        is_disputed = np.array([bool(row.disagreement) for row in tier])
        indices = UncertaintySampler().select_indices(scores, relations, is_disputed)
        ranked += (tier[index] for index in indices)
    return ranked
