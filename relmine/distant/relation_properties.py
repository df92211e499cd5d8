"""Inferring symmetric, inverse and single-valued relations, from training facts only."""

from collections.abc import Mapping
from dataclasses import replace

from relmine.data.relations import Relation
from relmine.execution.database import Database, Table

# A rule holds if MIN_SUPPORT training facts, and this fraction of those it applies to, obey it.
MIN_CONFIDENCE = 0.9
MIN_SUPPORT = 20
_MIN_HEAD_COUNT = 500  # A smaller KB can have one value for each head by chance.
_MIN_HEADS_PER_FACT = 0.95

type Reversals = set[tuple[str, str]]  # each (r, q) for which r(a, b) implies q(b, a)


def find_reversals(
    db: Database, split_facts: Table, relations: Mapping[str, Relation]
) -> tuple[dict[str, Relation], Reversals]:
    """Return `relations`, each with `symmetric` True or False, and their reversals."""
    inferred = db.execute(f"""
        WITH training AS (FROM {split_facts} WHERE split = 'train' AND head <> tail),
        sizes AS (SELECT relation, count(*) AS size FROM training GROUP BY relation)
        SELECT r, q
        FROM (SELECT a.relation AS r, b.relation AS q, count(*) AS support FROM training a
              JOIN training b ON a.head = b.tail AND a.tail = b.head GROUP BY r, q)
        JOIN sizes x ON x.relation = r JOIN sizes y ON y.relation = q
        WHERE support >= {MIN_SUPPORT} AND support >= {MIN_CONFIDENCE} * greatest(x.size, y.size)
    """).fetchall()
    updated = {
        key: replace(r, symmetric=(key, key) in inferred if r.symmetric is None else r.symmetric)
        for key, r in relations.items()
    }
    reversals = {(r, q) for r, q in inferred if r != q}
    reversals |= {(r.id, r.id) for r in updated.values() if r.symmetric}
    reversals |= {(r.id, r.inverse_of) for r in updated.values() if r.inverse_of}
    return updated, reversals | {(q, r) for r, q in reversals}


def add_reversed_facts(db: Database, split_facts: Table, reversals: Reversals) -> None:
    """Insert the missing reverses into `split_facts`. A reverse has its fact's pair and split."""
    db.execute(
        f"""
        INSERT INTO {split_facts}
        SELECT tail, reverse_relation, head, split FROM {split_facts}
        JOIN (SELECT unnest(?::TEXT[]) AS relation, unnest(?::TEXT[]) AS reverse_relation)
        USING (relation)
        EXCEPT FROM {split_facts}
        """,
        [[r for r, _ in reversals], [q for _, q in reversals]],
    )


def infer_single_valued(
    db: Database, split_facts: Table, relations: Mapping[str, Relation]
) -> dict[str, Relation]:
    """Return the `relations` that do not declare `single_valued`, each with it True or False."""
    rows = db.execute(f"""
        SELECT relation FROM {split_facts} WHERE split = 'train' GROUP BY relation
        HAVING count(DISTINCT head) >= greatest({_MIN_HEAD_COUNT}, {_MIN_HEADS_PER_FACT} * count(*))
    """).fetchall()
    return {
        key: replace(r, single_valued=(key,) in rows and not (r.transitive or r.symmetric))
        for key, r in relations.items()
        if r.single_valued is None
    }
