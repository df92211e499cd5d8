"""Adding human labels to a training set: the review's annotations, and gold files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from relmine.annotation.keys import (
    KeyMatcher,
    build_lookup_tokens,
    build_stored_tokens,
    get_entity_key,
    normalize_name,
    normalize_relation,
)
from relmine.annotation.records import Annotation
from relmine.annotation.store import AnnotationStore
from relmine.data.bags import Bags, FloatArray, IntArray, create_empty_labels
from relmine.data.entity_index import EntityIndex
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Entity, Fact
from relmine.data.training_set import SparseLabels, TrainingSet
from relmine.evaluation.datasets import LabeledBags, load_gold_bags
from relmine.storage.run_directory import Run
from relmine.training.leak_guard import LeakGuard

_HUMAN_LABEL_WEIGHT = 2  # relative to the loss weight of a weak label


def add_human_labels(
    run: Run, training_set: TrainingSet, gold_paths: Iterable[Path], progress: Progress
) -> tuple[TrainingSet, int]:
    """Add the review's decisions and the gold files, except for the pairs of dev and test.

    Return the new training set, and the number of decisions in it.
    """
    guard = LeakGuard(run)
    training_set, annotation_count = _add_annotations(run, training_set, guard, progress)
    for path in gold_paths:
        gold = _drop_held_out(load_gold_bags(run, path, progress), guard, progress)
        training_set = training_set.append_bags(build_gold_training_set(run, gold))
    return training_set, annotation_count


def build_gold_training_set(run: Run, gold: LabeledBags) -> TrainingSet:
    """Return all bags of `gold`. The labels of the relations that `gold` lacks are unknown."""
    relation_ids = [relation.id for relation in run.relations()]
    targets = np.full((len(gold.bags), len(relation_ids)), np.nan, np.float32)
    targets[:, gold.columns] = gold.targets
    return _build_weighted_training_set(gold.bags, relation_ids, targets)


def _build_weighted_training_set(
    bags: Bags, relation_ids: list[str], targets: FloatArray
) -> TrainingSet:
    """`targets` has shape (bags, relations), with NaN for an unknown label."""
    rows, columns = np.indices(targets.shape).reshape(2, -1)
    training_set = TrainingSet.from_bags(bags).update_labels(
        relation_ids, SparseLabels(rows, columns, targets.ravel()), SparseLabels.create_empty()
    )
    return replace(training_set, weights=_HUMAN_LABEL_WEIGHT * training_set.weights)


def _drop_held_out(gold: LabeledBags, guard: LeakGuard, progress: Progress) -> LabeledBags:
    is_held_out = guard.find_held_out(gold.bags, gold.entities, gold.per_document)
    if is_held_out.all():
        raise RelmineError(
            f"{gold.gold}: all of its pairs are in dev or test, so none can be trained on."
        )
    if pair_count := is_held_out.sum():
        progress.note(f"{gold.gold}: {pair_count:,} pairs are in dev or test, and are left out.")
    return replace(gold, bags=gold.bags.select_bags(np.flatnonzero(~is_held_out)))


def _add_annotations(
    run: Run, training_set: TrainingSet, guard: LeakGuard, progress: Progress
) -> tuple[TrainingSet, int]:
    """Label each decision's evidence as a new bag, and relabel the run's bag of its pair."""
    decisions = AnnotationStore(run.path).fetch_effective_annotations("accept", "reject")
    if not decisions:
        return training_set, 0
    resolved = _resolve_ids(run, decisions)
    evidence = _build_evidence_bags([annotation.fact for annotation in resolved])
    is_held_out = guard.find_held_out(*evidence, per_document=False)
    annotations = [resolved[index] for index in np.flatnonzero(~is_held_out)]
    statistics = {
        "verdicts": len(decisions),
        "of_unlearned_relations": len(decisions) - len(resolved),
        "skipped_as_dev_or_test_pairs": len(resolved) - len(annotations),
        "trained_on": len(annotations),
    }
    progress.funnel("review", statistics)
    if not annotations:
        return training_set, 0

    relation_ids = [relation.id for relation in run.relations()]
    facts = [annotation.fact for annotation in annotations]
    columns = np.array([relation_ids.index(fact.relation) for fact in facts])
    answers = np.array([annotation.answer == "accept" for annotation in annotations], np.float32)
    bag_indices, fact_indices = _find_run_bags(run, training_set.bags, facts)
    labels = SparseLabels(bag_indices, columns[fact_indices], answers[fact_indices])
    training_set = training_set.override_labels(relation_ids, labels, _HUMAN_LABEL_WEIGHT)
    training_set = _drop_instance_labels(training_set, labels)
    targets = np.full((len(facts), len(relation_ids)), np.nan, np.float32)
    targets[np.arange(len(facts)), columns] = answers
    added = _build_weighted_training_set(_build_evidence_bags(facts)[0], relation_ids, targets)
    return training_set.append_bags(added), len(facts)


def _drop_instance_labels(training_set: TrainingSet, bag_labels: SparseLabels) -> TrainingSet:
    """Drop the weak instance labels in the cells of `bag_labels`, which they may contradict."""
    labels = training_set.instance_labels
    is_overridden = bag_labels.contains_cells(training_set.bags.bag[labels.row], labels.column)
    return replace(training_set, instance_labels=labels.select_cells(~is_overridden))


def _resolve_ids(run: Run, annotations: list[Annotation[Fact]]) -> list[Annotation[Fact]]:
    """Return the annotations of the run's relations, with the run's current ids.

    An entity keeps its saved id unless exactly one of the KB's entities matches it.
    """
    matcher, entities = KeyMatcher(run.relations()), run.table("entities", [("nil", "=", False)])
    relation_id_by_token = {
        token: relation.id
        for relation in run.relations()
        for token in (relation.id, matcher.get_relation_token(relation.id))
    }
    ids, names = entities["id"].to_pylist(), entities["name"].to_pylist()

    def get_entity(row: int) -> Entity:
        return Entity(ids[row], names[row] or ids[row])

    def generate_tokens() -> Iterator[tuple[int, str]]:
        bags = run.table("bags")
        rows = np.union1d(bags["head"].to_numpy(), bags["tail"].to_numpy())
        for row in rows[rows < len(ids)].tolist():  # The NIL entities come last.
            yield from ((row, token) for token in build_lookup_tokens(get_entity(row)))

    id_index, token_index = EntityIndex(id=enumerate(ids)), EntityIndex(token=generate_tokens())

    def resolve_entity(entity: Entity) -> Entity:
        if id_index.find_all(entity.id):
            return entity
        row = token_index.find_unique(*build_stored_tokens(entity))
        return entity if row is None else get_entity(row)

    resolved = []
    for annotation in annotations:
        fact = annotation.fact
        tokens = (fact.relation, normalize_relation(fact.relation))
        if relation_id := next(filter(None, map(relation_id_by_token.get, tokens)), None):
            head = resolve_entity(fact.head)
            tail = resolve_entity(fact.tail) if fact.tail_kind == "entity" else fact.tail
            fact = replace(fact, head=head, relation=relation_id, tail=tail)
            resolved.append(annotation._replace(fact=fact))
    return resolved


def _build_evidence_bags(facts: list[Fact]) -> tuple[Bags, pa.Table]:
    """Return one bag of evidence for each fact, and the table of the bags' entities."""
    entities = [entity for fact in facts for entity in (fact.head, fact.tail)]
    evidence = [item for fact in facts for item in fact.evidence]
    bags = Bags(
        head=np.arange(0, len(entities), 2),
        tail=np.arange(1, len(entities), 2),
        labels=create_empty_labels(len(facts)),
        sentences=pa.table({"text": pa.array([item.text for item in evidence], pa.string())}),
        bag=np.array([bag for bag, fact in enumerate(facts) for _ in fact.evidence], np.int64),
        sentence=np.arange(len(evidence)),
        spans=np.array([item.head + item.tail for item in evidence], np.int64).reshape(-1, 4),
    )
    ids = [*map(get_entity_key, entities)]
    return bags, pa.table({"id": ids, "name": [entity.name for entity in entities]})


def _find_run_bags(run: Run, bags: Bags, facts: list[Fact]) -> tuple[IntArray, IntArray]:
    """Return the indices of the bags that have the pair of a fact, and those of the facts.

    A document-level run (window 0) has no match, since each bag is specific to its document.
    """
    entities = run.table("entities").select(["id", "nil"]).to_pydict()
    rows = list(zip(*entities.values(), strict=True))
    id_index = EntityIndex(id=enumerate(None if is_nil else key for key, is_nil in rows))
    nil_index = EntityIndex(
        name=enumerate(normalize_name(key) if is_nil else None for key, is_nil in rows)
    )

    def find_entities(entity: Entity) -> list[int]:
        """Return the KB entity with its id, and the NIL entities with its name."""
        nil_rows, row = (
            nil_index.find_all(normalize_name(entity.name)),
            id_index.find_unique(entity.id),
        )
        return nil_rows if row is None else [row, *nil_rows]

    symmetric_ids = {relation.id for relation in run.relations() if relation.symmetric}
    pair_keys, matches = bags.head << 32 | bags.tail, []
    order = np.argsort(pair_keys)
    for fact_index, fact in enumerate(facts if run.window else ()):
        pairs = set(product(find_entities(fact.head), find_entities(fact.tail)))
        if fact.relation in symmetric_ids:
            pairs |= {(tail, head) for head, tail in pairs}
        for key in (head << 32 | tail for head, tail in pairs):
            start, end = np.searchsorted(pair_keys, [key, key + 1], sorter=order)
            matches += [(bag_index, fact_index) for bag_index in order[start:end]]
    bag_indices, fact_indices = np.array(sorted(matches), np.int64).reshape(-1, 2).T
    return bag_indices, fact_indices
