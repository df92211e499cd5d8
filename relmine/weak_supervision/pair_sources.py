"""Sources that vote on entity pairs: an additional knowledge base, and a table of annotations."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from relmine.annotation.tables import read_label_table
from relmine.data.bags import Bags
from relmine.data.entity_index import EntityIndex
from relmine.data.errors import RelmineError, build_line_error
from relmine.data.label_matrix import ALL_RELATIONS, SourceVotes
from relmine.data.progress import Progress
from relmine.data.relations import (
    RUN_RELATIONS_HINT,
    Relation,
    find_equivalent_index,
    find_relation,
    get_last_segment,
    match_relations,
)
from relmine.data.settings import Settings
from relmine.execution.database import Database, open_temp_database
from relmine.kb.load import KnowledgeBase, load_kb
from relmine.kb.relations import define_relations
from relmine.linking.matcher import normalize_name
from relmine.weak_supervision.candidates import EntityInfo

type EntityKeys = tuple[str, str]  # an id or name as written, then a normalised name


class PairVote(NamedTuple):
    head: EntityKeys
    tail: EntityKeys
    relation: int  # an index into the run's relations, or ALL_RELATIONS
    is_positive: bool
    text: str = ""  # restricts the vote to this sentence


def map_relations(
    source_relations: Collection[Relation], run_relations: list[Relation], source_name: str
) -> list[int]:
    """Return the index in `run_relations` of each of `source_relations`, or -1 if it has none."""
    columns = [find_equivalent_index(relation, run_relations) for relation in source_relations]
    if all(column < 0 for column in columns):
        source_labels, run_labels = (
            ", ".join([relation.label for relation in relations][:8]) or "no relations"
            for relations in (source_relations, run_relations)
        )
        raise RelmineError(
            f"{source_name} has none of the run's relations. It has: {source_labels}. "
            f"The run has: {run_labels}."
        )
    return columns


def read_kb(
    path: Path, relations: list[Relation], lang: str, settings: Settings, progress: Progress
) -> list[PairVote]:
    """Return a positive vote for each fact in `path` that has one of `relations`."""
    with open_temp_database() as db:
        kb = load_kb(db, path, settings.model_copy(update={"relations": {}}), lang, False, progress)
        kb_relations = kb.relations | _apply_definitions(db, kb, settings, progress)
        facts = db.execute(f"""
            SELECT heads.id, coalesce(heads.name, ''), relation, tails.id, coalesce(tails.name, '')
            FROM {kb.tables.facts} AS facts
            JOIN {kb.tables.entities} AS heads ON heads.entity = facts.head
            JOIN {kb.tables.entities} AS tails ON tails.entity = facts.tail
        """).fetchall()
    indices = map_relations(kb_relations.values(), relations, str(path))
    columns = dict(zip(kb_relations, indices, strict=True))
    return [
        PairVote(
            (head_id, normalize_name(head_name)), (tail_id, normalize_name(tail_name)), column, True
        )
        for head_id, head_name, relation_id, tail_id, tail_name in facts
        if (column := columns.get(relation_id, -1)) >= 0
    ]


def _apply_definitions(
    db: Database, kb: KnowledgeBase, settings: Settings, progress: Progress
) -> dict[str, Relation]:
    """Add the facts of the relations that `settings` defines to `kb`, and return the relations.

    A definition may refer to relations that only the run's KB has.
    """
    defined_relations = {}
    for name, original in settings.relations.items():
        sources = [
            source
            for source in original.sources
            if match_relations(kb.vocabulary.expand_name(source), kb.relations.values())
        ]
        if not (sources or original.path or original.sparql):
            continue
        definitions = {name: original.model_copy(update={"sources": sources, "inverse_of": None})}
        try:
            relations, _ = define_relations(db, kb.tables, kb.relations, definitions, kb.vocabulary)
            defined_relations[name] = relations[name]
        except RelmineError as error:
            progress.note(f"relations.{name} is not applied to {kb.files[0]}: {error}")
    return defined_relations


def read_labels(path: Path, relations: list[Relation]) -> dict[str, list[PairVote]]:
    """Return the votes of each annotator in the table `path`."""
    votes_by_annotator = defaultdict(list)
    for annotation in read_label_table(path):
        fact, is_accepted = annotation.fact, annotation.answer == "accept"
        if fact["relation"].upper() != "NA":
            try:
                relation = find_relation(fact["relation"], relations, RUN_RELATIONS_HINT)
            except RelmineError as error:
                raise build_line_error(path, annotation.number, str(error)) from error
            column, is_positive = relations.index(relation), is_accepted
        elif is_accepted:
            column, is_positive = ALL_RELATIONS, False
        else:  # A rejected NA does not identify a relation.
            continue
        head, tail = ((fact[role], normalize_name(fact[role])) for role in ("head", "tail"))
        vote = PairVote(head, tail, column, is_positive, fact.get("text", ""))
        votes_by_annotator[annotation.reviewer].append(vote)
    return votes_by_annotator


class PairMatcher:
    """Finds the instances of `bags` that pair votes refer to.

    An entity is matched by its id, or else by a last segment or name that is unique to it. A NIL
    entity is matched by its name, and only if no entity of the KB matches.
    """

    def __init__(self, bags: Bags, entities: list[EntityInfo]) -> None:
        self._bags = bags
        self._index = EntityIndex(
            id=enumerate(entity_id or None for entity_id, _, _ in entities),
            name=(
                (entity, key)
                for entity, (entity_id, name, _) in enumerate(entities)
                if entity_id
                for key in {get_last_segment(entity_id), normalize_name(name or entity_id)}
            ),
        )
        nil_names = [None if entity_id else name for entity_id, name, _ in entities]
        self._nil_index = EntityIndex(
            name=enumerate(nil_names),
            normalized_name=enumerate(name and normalize_name(name) for name in nil_names),
        )
        self._matches: dict[EntityKeys, int | None] = {}
        self._bags_by_pair: dict[tuple[int | None, ...], list[int]] = defaultdict(list)
        for bag, pair in enumerate(zip(bags.head.tolist(), bags.tail.tolist(), strict=True)):
            self._bags_by_pair[pair].append(bag)

    def match_votes(self, pair_votes: list[PairVote]) -> tuple[SourceVotes, int]:
        """Return the votes on instances, and the number of `pair_votes` that matched any."""
        matches = [
            [(instance, vote.relation, vote.is_positive) for instance in self._find_instances(vote)]
            for vote in pair_votes
        ]
        votes = SourceVotes.from_rows(row for rows in matches for row in rows)
        return votes, sum(map(bool, matches))

    def find_unknown_names(self, pair_votes: list[PairVote]) -> list[str]:
        """Return the ids and names, as written, that match no entity or several."""
        all_keys = dict.fromkeys(keys for vote in pair_votes for keys in (vote.head, vote.tail))
        return [keys[0] for keys in all_keys if self._find_entity(keys) is None]

    def _find_entity(self, keys: EntityKeys) -> int | None:
        if keys not in self._matches:
            index = self._index if self._index.find_all(*keys) else self._nil_index
            entity = index.find_unique(keys[0])
            self._matches[keys] = index.find_unique(keys[1]) if entity is None else entity
        return self._matches[keys]

    def _find_instances(self, vote: PairVote) -> Iterator[int]:
        bags, words = self._bags, vote.text.split()
        pair = (self._find_entity(vote.head), self._find_entity(vote.tail))
        for bag in self._bags_by_pair.get(pair, ()):
            for instance in range(bags.starts[bag], bags.starts[bag] + bags.sizes[bag]):
                sentence = bags.sentence[instance]
                if not words or bags.sentences["text"][sentence].as_py().split() == words:
                    yield instance
