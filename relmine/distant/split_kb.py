"""The first step of alignment: loading the KB and assigning its facts to the splits."""

from dataclasses import dataclass
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.relations import Relation, match_relations
from relmine.data.settings import Settings
from relmine.distant.class_names import remove_class_names
from relmine.distant.heldout import load_heldout
from relmine.distant.relation_properties import add_reversed_facts, find_reversals
from relmine.distant.splits import PairSplitter
from relmine.execution.database import Database, Table
from relmine.kb.diagnosis import diagnose_kb
from relmine.kb.load import KbSources, KnowledgeBase, load_kb


@dataclass(frozen=True)
class KbSourceSet:
    """The arguments of `align` that describe the knowledge base."""

    sources: KbSources | None
    name_files: list[Path]
    heldout_sources: KbSources | None
    relation_names: list[str]  # ids, last segments or labels


@dataclass(frozen=True)
class SplitKb:
    """A loaded KB whose facts have splits."""

    kb: KnowledgeBase
    heldout_kb: KnowledgeBase | None  # for its files only
    facts: Table  # (head, relation, tail, split): the stated, held-out and reversed facts
    splitter: PairSplitter
    relations: dict[str, Relation]  # each with `symmetric` True or False
    requested_ids: list[str]  # the relations named by the user, if any
    candidate_ids: list[str]  # `requested_ids`, or else all relations
    declared_ids: list[str]  # the candidates that are learned even if no fact of theirs aligns
    stats: dict[str, int]


def find_relation_id(kb: KnowledgeBase, name: str) -> str:
    """Resolve a name of the user's. A relation that it created has it as id, with any prefix."""
    return name if name in kb.relations else kb.find_relation(name).id


def load_split_kb(
    db: Database, inputs: KbSourceSet, settings: Settings, progress: Progress
) -> SplitKb:
    lang, strict, relation_names = settings.align.lang, settings.align.strict, inputs.relation_names
    sources = () if inputs.sources is None else inputs.sources
    kb = load_kb(db, sources, settings, lang, strict, progress, inputs.name_files, relation_names)
    heldout = load_heldout(db, kb, inputs.heldout_sources, settings, progress)
    stats = kb.stats | heldout.stats
    if inputs.sources is not None or inputs.name_files:
        progress.funnel("knowledge base", stats)
        needs_facts = not (relation_names or kb.relations)
        if problem := diagnose_kb(kb, lang, needs_facts=needs_facts, needs_names=False):
            raise RelmineError(problem)
    if not stats["facts"]:
        for name in relation_names:
            if not match_relations(kb.vocabulary.expand_name(name), kb.relations.values()):
                kb.relations[name] = Relation(name, name)
    requested_ids = sorted({find_relation_id(kb, name) for name in relation_names})
    if not requested_ids and any(r.restricts_selection for r in settings.relations.values()):
        requested_ids = sorted(kb.configured_relations)
    candidate_ids = requested_ids or list(kb.relations)
    default_ids = kb.configured_relations | dict.fromkeys(kb.ontology_ids)
    declared_ids = requested_ids or [*(default_ids if stats["facts"] else kb.relations)]

    splitter = PairSplitter(db, kb.tables, heldout.facts, candidate_ids, settings.align)
    facts = splitter.create_split_table(
        "split_facts", f"(FROM {kb.tables.facts} UNION FROM {heldout.facts})"
    )
    relations, reversals = find_reversals(db, facts, kb.relations)
    add_reversed_facts(db, facts, reversals)
    remove_class_names(db, kb.tables, facts, candidate_ids)
    return SplitKb(
        kb=kb,
        heldout_kb=heldout.source_kb,
        facts=facts,
        splitter=splitter,
        relations=relations,
        requested_ids=requested_ids,
        candidate_ids=candidate_ids,
        declared_ids=declared_ids,
        stats=stats,
    )
