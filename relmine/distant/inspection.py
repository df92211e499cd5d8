"""Summarizing a run's labels before any training: unaligned facts, frequent names, sample bags."""

from collections import defaultdict
from dataclasses import dataclass

from relmine.data.records import Quote
from relmine.data.relations import Relation
from relmine.distant.outcomes import OUTCOMES
from relmine.distant.run_tables import RunTables
from relmine.execution.database import (
    Database,
    Table,
    create_table,
    open_temp_database,
    register_table,
)
from relmine.storage.run_directory import RUN_TABLE_LAYOUTS, Run

_FREQUENT_NAME_COUNT = 20
_FACTS_PER_OUTCOME = 3
_SENTENCES_PER_BAG = 2


@dataclass(frozen=True)
class OutcomeSummary:
    outcome: str
    meaning: str
    facts: int
    examples: list[tuple[str, str, str]]  # head, relation and tail, by name


@dataclass(frozen=True)
class FrequentName:
    text: str
    entity: str
    name: str | None
    mentions: int


@dataclass(frozen=True)
class SampleBag:
    head: str
    tail: str
    size: int
    sentences: list[Quote]


@dataclass(frozen=True)
class RelationSample:
    relation: str
    label: str
    symmetric: bool
    outcomes: dict[str, int]
    bags: list[SampleBag]


@dataclass(frozen=True)
class Inspection:
    funnel: dict[str, int]
    losses: list[OutcomeSummary]
    mentions_by_rule: dict[str, int]
    busiest_names: list[FrequentName]
    relations: list[RelationSample]


def inspect_run(run: Run, relations: list[Relation], bags_per_relation: int) -> Inspection:
    with open_temp_database() as db:
        tables = RunTables(
            **{name: register_table(db, name, run.table(name)) for name in RUN_TABLE_LAYOUTS}
        )
        named_facts = _create_named_facts(db, tables, relations)
        counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(OUTCOMES, 0))
        count_query = f"SELECT relation, outcome, count(*) FROM {named_facts} GROUP BY ALL"
        for relation_id, outcome, count in db.execute(count_query).fetchall():
            counts[relation_id][outcome] = count
        bags = _sample_bags(db, tables, named_facts, bags_per_relation)
        rule_query = f"SELECT rule, count(*) FROM {tables.mentions} GROUP BY 1 ORDER BY 2 DESC, 1"
        return Inspection(
            funnel=run.funnel,
            mentions_by_rule=dict(db.execute(rule_query).fetchall()),
            losses=[
                OutcomeSummary(
                    outcome,
                    meaning,
                    sum(relation_counts[outcome] for relation_counts in counts.values()),
                    _sample_facts(db, named_facts, outcome),
                )
                for outcome, meaning in OUTCOMES.items()
            ],
            busiest_names=_find_frequent_names(db, tables),
            relations=[
                RelationSample(r.id, r.label, bool(r.symmetric), counts[r.id], bags[r.id])
                for r in sorted(relations, key=lambda r: -counts[r.id]["aligned"])
            ],
        )


def _create_named_facts(db: Database, tables: RunTables, relations: list[Relation]) -> Table:
    """Return the facts of `relations`, with their names and a pseudorandom `sample_order`."""
    query = f"""
        SELECT f.*, label, coalesce(h.name, h.id) AS head_name, coalesce(t.name, t.id) AS tail_name,
               md5(concat_ws(' ', h.id, t.id)) AS sample_order
        FROM {tables.facts} f JOIN {tables.relations} USING (relation)
        JOIN {tables.entities} h ON h.entity = head JOIN {tables.entities} t ON t.entity = tail
        WHERE relation IN ?
    """
    return create_table(db, "named_facts", query, [[relation.id for relation in relations]])


def _sample_facts(db: Database, named_facts: Table, outcome: str) -> list[tuple[str, str, str]]:
    query = f"""
        SELECT head_name, label, tail_name FROM {named_facts} WHERE outcome = ? AND split = 'train'
        ORDER BY sample_order, label LIMIT {_FACTS_PER_OUTCOME}
    """
    return db.execute(query, [outcome]).fetchall()


def _find_frequent_names(db: Database, tables: RunTables) -> list[FrequentName]:
    """Return the names that are linked to the KB or, if it has no entity, the recogniser's."""
    rows = db.execute(f"""
        SELECT text[m.start + 1:stop] AS surface_form, id, name, count(*) AS mention_count
        FROM {tables.mentions} m JOIN {tables.sentences} USING (sentence)
        JOIN {tables.entities} USING (entity)
        WHERE if(EXISTS (FROM {tables.entities} WHERE kind = 'entity' AND NOT nil), NOT nil, nil)
        GROUP BY ALL ORDER BY mention_count DESC, surface_form, id LIMIT {_FREQUENT_NAME_COUNT}
    """)
    return [FrequentName(*row) for row in rows.fetchall()]


def _sample_bags(
    db: Database, tables: RunTables, named_facts: Table, bags_per_relation: int
) -> dict[str, list[SampleBag]]:
    rows = db.execute(
        f"""
        SELECT relation, head_name, tail_name, count(*),
               min((text, (head_start, head_end), (tail_start, tail_end)), {_SENTENCES_PER_BAG})
        FROM (FROM {named_facts} JOIN {tables.bags} USING (head, tail, split)
              WHERE split = 'train' AND relation IN labels
              QUALIFY row_number() OVER (PARTITION BY relation ORDER BY sample_order, bag) <= ?)
        JOIN {tables.instances} USING (bag) JOIN {tables.sentences} USING (sentence)
        GROUP BY relation, sample_order, head_name, tail_name ORDER BY sample_order
        """,
        [bags_per_relation],
    )
    bags: dict[str, list[SampleBag]] = defaultdict(list)
    for relation, head, tail, size, quotes in rows.fetchall():
        bags[relation].append(SampleBag(head, tail, size, [Quote(*quote) for quote in quotes]))
    return bags
