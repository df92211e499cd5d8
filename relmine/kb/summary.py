"""The result of `relmine kb`."""

from dataclasses import dataclass

from relmine.execution.database import Database
from relmine.kb.diagnosis import diagnose_kb, is_vocabulary_only
from relmine.kb.load import KnowledgeBase


@dataclass(frozen=True)
class RelationCount:
    relation: str
    label: str
    facts: int
    domain: str = ""  # as the ontology declares it
    range: str = ""


@dataclass(frozen=True)
class KbSummary:
    entities: int
    facts: int
    relations: int
    skipped: int  # the number of bad lines
    bad_lines: list[str]  # the first few, as "file:line: problem"
    other_languages: dict[str, int]  # the number of skipped names, by language tag
    funnel: dict[str, int]  # stage statistics
    per_relation: list[RelationCount]  # in descending order of fact count
    problem: str | None = None  # the diagnosis, if the KB has no facts or no names


def summarize_kb(db: Database, kb: KnowledgeBase, lang: str) -> KbSummary:
    fact_counts = db.execute(
        f"SELECT relation, count(*) FROM {kb.tables.facts} GROUP BY 1 ORDER BY 2 DESC, 1"
    ).fetchall()
    counts = dict(fact_counts)
    # A large ontology's properties are listed only if they are all that there is to learn.
    other_ids = kb.ontology.relation_ids if is_vocabulary_only(kb) else []
    counts |= {key: 0 for key in [*kb.relations, *other_ids] if key not in counts}
    return KbSummary(
        entities=kb.stats["entities"],
        facts=kb.stats["facts"],
        relations=len(counts),
        skipped=kb.bad_lines.count,
        bad_lines=kb.bad_lines.messages,
        other_languages=kb.other_languages,
        funnel=kb.stats,
        per_relation=[_summarize_relation(kb, key, count) for key, count in counts.items()],
        problem=diagnose_kb(kb, lang, needs_facts=not kb.ontology_ids),
    )


def _summarize_relation(kb: KnowledgeBase, relation_id: str, fact_count: int) -> RelationCount:
    if not (entry := kb.ontology.properties.get(relation_id)):
        return RelationCount(relation_id, kb.relations[relation_id].label, fact_count)
    label = kb.relations.get(relation_id, entry.relation).label
    return RelationCount(relation_id, label, fact_count, entry.domain.label, entry.range.label)
