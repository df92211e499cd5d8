"""Tracing each fact to the text."""

from relmine.execution.database import Database, Table, create_table

# The reasons why a fact has no bag, in pipeline order; then the two outcomes that label a bag.
OUTCOMES = {
    "no_name": "an entity has no name",
    "never_mentioned": "an entity is never mentioned",
    "different_documents": "the two are never in one document",
    "different_sentences": "the two share a document but no sentence",
    "implied": "not in the KB, but implied by it",
    "aligned": "aligned",
}
LABELING_OUTCOMES = ("aligned", "implied")


def trace_facts(
    db: Database,
    split_facts: Table,
    entities: Table,
    cooccurring_pairs: Table,
    document_entities: Table,
    relation_ids: list[str],
) -> Table:
    """Return the facts of `relation_ids` as (head, relation, tail, split, outcome)."""
    query = f"""
        WITH frequencies AS (SELECT entity, count(*) AS document_count FROM {document_entities}
                             GROUP BY entity),
        traced AS (
            SELECT f.*, h.name IS NULL OR t.name IS NULL AS is_unnamed,
                   x.document_count IS NULL OR y.document_count IS NULL AS is_unmentioned,
                   (f.head, f.tail) IN (SELECT (head, tail) FROM {cooccurring_pairs}) AS is_aligned,
                   if(x.document_count < y.document_count, f.head, f.tail) AS rarer,
                   if(x.document_count < y.document_count, f.tail, f.head) AS other
            FROM {split_facts} f
            JOIN {entities} h ON h.entity = head JOIN {entities} t ON t.entity = tail
            LEFT JOIN frequencies x ON x.entity = head LEFT JOIN frequencies y ON y.entity = tail
            WHERE relation IN ?),
        -- Starting from the rarer entity keeps a country's many documents out of the join.
        candidates AS MATERIALIZED (
            SELECT rarer, other, document
            FROM (SELECT DISTINCT rarer, other FROM traced WHERE NOT (is_aligned OR is_unmentioned))
            JOIN {document_entities} ON entity = rarer),
        document_pairs AS (
            SELECT DISTINCT rarer, other, true AS shares_document FROM candidates c
            SEMI JOIN {document_entities} d ON d.document = c.document AND d.entity = other)
        SELECT head, relation, tail, split,
               CASE WHEN is_aligned THEN 'aligned' WHEN is_unnamed THEN 'no_name'
                    WHEN is_unmentioned THEN 'never_mentioned'
                    WHEN shares_document THEN 'different_sentences'
                    ELSE 'different_documents' END AS outcome
        FROM traced LEFT JOIN document_pairs USING (rarer, other)
    """
    return create_table(db, "traced_facts", query, [relation_ids])


def count_aligned_facts(db: Database, facts: Table) -> dict[str, int]:
    """Return the number of aligned training facts of each relation that has an aligned fact."""
    rows = db.execute(f"""
        SELECT relation, count(*) FILTER (split = 'train') AS training_count FROM {facts}
        WHERE outcome = 'aligned' GROUP BY relation ORDER BY training_count DESC, relation
    """).fetchall()
    return dict(rows)


def describe_unaligned_facts(db: Database, facts: Table) -> str:
    """List the number of `facts` for each reason why a fact has no bag."""
    counts = dict(db.execute(f"SELECT outcome, count(*) FROM {facts} GROUP BY outcome").fetchall())
    reasons = (key for key in OUTCOMES if key in counts and key not in LABELING_OUTCOMES)
    return "; ".join(f"{counts[key]:,} where {OUTCOMES[key]}" for key in reasons)
