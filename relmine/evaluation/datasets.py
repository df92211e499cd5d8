"""Test sets: a run's held-out bags, or the bags of a gold file."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.bags import Bags, BoolArray, FloatArray, IntArray, to_int_array
from relmine.data.entity_index import EntityIndex
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import SourceVotes
from relmine.data.progress import Progress
from relmine.data.relations import Relation, get_last_segment, match_relations
from relmine.evaluation.curve import EXCLUDED
from relmine.evaluation.raw_text_file import is_raw_text_file
from relmine.importers.tables import read_test_file
from relmine.importers.wrench import group_votes_by_source
from relmine.storage.run_directory import Run

_MAX_LISTED_RELATIONS = 8
_IS_TEST = ("split", "=", "test")


@dataclass(frozen=True)
class LabeledBags:
    bags: Bags
    entities: pa.Table  # id and name, by entity key
    relations: list[Relation]  # the relations to score, with the ids that the labels use
    columns: list[int]  # each relation's column in a model's scores
    unlearned_fact_counts: Counter[str]  # the facts with a bag, by relation that the model lacks
    stated_fact_count: int  # including the facts that have no bag
    per_document: bool  # whether a bag is a pair within one document
    gold: Path | None
    votes: dict[str, SourceVotes] = field(default_factory=dict)  # the file's weak labels, by source
    implied_facts: pa.Table | None = None  # head, relation and tail; `bags.labels` includes them

    @property
    def model_input(self) -> Bags:
        """The bags to score. A gold file's entity keys are not the run's, so they are masked."""
        return self.bags.mask_entities() if self.gold else self.bags

    @cached_property
    def implied(self) -> BoolArray:
        """(bags, relations): the labels that relmine derived, and that the KB does not state."""
        mask = np.zeros((len(self.bags), len(self.relations)), np.bool_)
        if facts := self.implied_facts:
            pairs = _pack_pairs(to_int_array(facts["head"]), to_int_array(facts["tail"]))
            rows = pc.index_in(pairs, pa.array(_pack_pairs(self.bags.head, self.bags.tail)))
            relation_ids = pa.array(relation.id for relation in self.relations)
            columns = pc.index_in(facts["relation"], relation_ids)
            mask[to_int_array(rows), to_int_array(columns)] = True
        return mask

    @property
    def targets(self) -> BoolArray:
        """(bags, relations): the stated facts."""
        return self.bags.build_targets([relation.id for relation in self.relations]) & ~self.implied

    def count_facts_per_bag(self) -> IntArray:
        """Return (bags,): the stated facts, including those of relations that the model lacks."""
        unlearned_counts = self.bags.build_targets(list(self.unlearned_fact_counts)).sum(axis=1)
        return np.asarray(self.targets.sum(axis=1) + unlearned_counts)

    def select_scores(
        self, model_scores: FloatArray, rows: IntArray | slice = slice(None)
    ) -> FloatArray:
        """Return the columns to compare with `targets[rows]`, with the implied facts EXCLUDED."""
        return np.where(self.implied[rows], EXCLUDED, model_scores[:, self.columns])


def _pack_pairs(heads: IntArray, tails: IntArray) -> IntArray:
    return heads << 32 | tails


def has_test_facts(run: Run) -> bool:
    """Return whether any stated test fact has a bag."""
    return bool(run.table("facts", [_IS_TEST, ("outcome", "=", "aligned")]))


def count_stated_test_facts(run: Run) -> int:
    """The count includes the facts that have no bag."""
    return len(run.table("facts", [_IS_TEST, ("outcome", "!=", "implied")]))


def check_test_facts(run: Run) -> None:
    if not has_test_facts(run):
        raise build_no_test_facts_error(run)


def build_no_test_facts_error(run: Run) -> RelmineError:
    return RelmineError(
        f"{run.path}: no test fact has its two entities in one sentence, and there are no "
        "answers of a teacher to compare with, so nothing can be measured. Do one of these:\n"
        "  - Add text or facts, or align with --heldout facts that the text states.\n"
        "  - Label with a teacher (--zero-shot) and train, to see the agreement with it.\n"
        "  - Check a sample of the extracted facts with `relmine review` or `relmine serve`.\n"
        "  - Evaluate with --gold labels.\n"
        "`relmine train` and `relmine extract` work without test facts."
    )


def load_test_bags(run: Run) -> LabeledBags:
    check_test_facts(run)
    bags, relations = run.bags("test"), run.relations()
    relation_ids = {relation.id for relation in relations}
    labels = bags.labels.flatten().to_pylist()
    return LabeledBags(
        bags=bags,
        entities=run.table("entities"),
        relations=relations,
        columns=list(range(len(relations))),
        unlearned_fact_counts=Counter(label for label in labels if label not in relation_ids),
        stated_fact_count=count_stated_test_facts(run),
        per_document=run.manifest["settings"]["command"] == "import" and "documents" in run.funnel,
        gold=None,
        implied_facts=run.table("facts", [_IS_TEST, ("outcome", "=", "implied")]),
    )


def load_gold_bags(run: Run, path: Path, progress: Progress) -> LabeledBags:
    """Read the pairs of `path` with the run's window, for the relations that both have."""
    if is_raw_text_file(path):
        raise RelmineError(
            f'{path} has raw text with "passages", which only `relmine evaluate --gold` reads. '
            "This command needs labelled pairs, in a format that `relmine import` reads."
        )
    file, run_relations = read_test_file(path, run.window, run.lang), run.relations()
    progress.funnel("gold", file.stats)
    gold_ids = sorted(file.fact_counts)
    relation_by_column = match_gold_relations(path, gold_ids, run_relations, progress)
    relations = list(relation_by_column.values())
    run_relation_ids = [relation.id for relation in run_relations]
    gold_bags = LabeledBags(
        bags=file.bags,
        entities=file.entities,
        relations=relations,
        columns=list(relation_by_column),
        unlearned_fact_counts=Counter(),
        stated_fact_count=sum(file.fact_counts[relation.id] for relation in relations),
        per_document="documents" in file.stats,
        gold=path,
    )
    if file.votes:
        gold_bags.votes.update(group_votes_by_source(file.votes, file.bags, 0, run_relation_ids))
    if not gold_bags.targets.any():
        raise RelmineError(
            f"{path}: no fact of the model's relations has its entities within {run.window} "
            "sentence(s), which is the model's window."
        )
    return gold_bags


def match_gold_relations(
    path: Path, gold_ids: list[str], run_relations: list[Relation], progress: Progress
) -> dict[int, Relation]:
    """Return the shared relations, with the ids of `gold_ids`, by index in `run_relations`."""
    relation_by_column: dict[int, Relation] = {}
    for gold_id in gold_ids:
        matches = match_relations(gold_id, run_relations)
        if not (matches := matches or match_relations(get_last_segment(gold_id), run_relations)):
            continue
        column = run_relations.index(matches[0])
        if len(matches) > 1 or column in relation_by_column:
            raise RelmineError(
                f'{path}: the relation "{gold_id}" is ambiguous: the model has {matches[0].id}, '
                "and the model or the file has another of that name. Write the model's id in the "
                "file."
            )
        relation_by_column[column] = replace(matches[0], id=gold_id)
    if not relation_by_column:
        raise RelmineError(
            f"{path} has none of the model's relations. It has: "
            f"{_format_ids(gold_ids) or 'no facts'}. "
            f"The model has: {_format_ids(relation.id for relation in run_relations)}."
        )
    if len(relation_by_column) < max(len(run_relations), len(gold_ids)):
        progress.note(
            f"Scoring the {len(relation_by_column)} relations that both have; the model has "
            f"{len(run_relations)}, and {path.name} has {len(gold_ids)}."
        )
    return relation_by_column


def _format_ids(relation_ids: Iterable[str]) -> str:
    return ", ".join(list(relation_ids)[:_MAX_LISTED_RELATIONS])


def find_unseen_bags(run: Run, test_set: LabeledBags) -> dict[str, BoolArray]:
    """Return masks of the test bags whose sentences, pair or entities are in no training bag."""
    train, test = run.bags("train"), test_set.bags
    entities, train_rows = run.table("entities"), np.union1d(train.head, train.tail)
    if not test_set.gold:  # A NIL entity's id is its name, which may equal an id of the KB.
        train_rows = train_rows[~np.asarray(entities["nil"])[train_rows]]
    index = EntityIndex.from_table(entities, train_rows)
    rows = np.union1d(test.head, test.tail)
    # A gold file's ids may be unrelated to the run's, so its names are matched too.
    records = test_set.entities.select(["id", "name"] if test_set.gold else ["id"]).take(rows)
    train_keys = np.full(len(test_set.entities), -1)  # -1 if no training bag has the entity
    train_keys[rows] = [
        -1 if key is None else key for key in map(index.find_record, records.to_pylist())
    ]
    heads, tails = train_keys[test.head], train_keys[test.tail]
    is_seen_sentence = np.asarray(pc.is_in(test.sentences["text"], train.sentences["text"]))
    masks = {
        "sentences": np.bincount(test.bag, is_seen_sentence[test.sentence], len(test)) == 0,
        "pair": ~np.isin(_pack_pairs(heads, tails), _pack_pairs(train.head, train.tail)),
        "an_entity": (heads < 0) | (tails < 0),
        "both_entities": (heads < 0) & (tails < 0),
    }
    if masks["pair"].all():
        del masks["pair"]
    return masks
