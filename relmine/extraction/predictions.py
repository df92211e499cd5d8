"""The facts to review in a run's bags: the model's predictions, and candidates that it rejects."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from relmine.annotation.batches import QueueItem
from relmine.data.bags import NIL_ENTITY, Bags, BoolArray, FloatArray, IntArray, concatenate_ranges
from relmine.data.progress import Progress
from relmine.data.records import Fact
from relmine.extraction.disagreements import TeacherVotes, describe_disagreement
from relmine.extraction.fact_builder import FactBuilder, select_fact_rows
from relmine.models.base import Model
from relmine.models.directory import compute_fingerprint, load_model
from relmine.models.known_facts import KnownFacts
from relmine.storage.paths import PathLike
from relmine.storage.run_directory import Run

# A larger set is sampled at random.
_MAX_MEASURED_BAGS, _MAX_UNLABELED_BAGS, _MAX_KB_BAGS = 20_000, 10_000, 1_000
_MIN_SCORE_RATIO = 0.5  # to the threshold, of a candidate that no source asserts
_KB_VOTE_BY_STATUS = {"known": True, "conflict": False}


class _RunFactBuilder:
    """Takes the entities from the run, since the model's gazetteer omits some of them."""

    def __init__(self, run: Run, model: Model) -> None:
        entities = run.table("entities")
        ids, self._labels, self._kinds, self._types, self._nil_flags = (
            entities[name].to_pylist() for name in ("id", "name", "kind", "type", "nil")
        )
        values = {ids[index]: index for index, kind in enumerate(self._kinds) if kind != "entity"}
        known_facts, fingerprint = KnownFacts(run.model, values), compute_fingerprint(run.model)
        self._builder = FactBuilder(model.relations, ids, self._labels, known_facts, fingerprint)

    def build_facts(self, rows: pa.Table) -> Iterator[Fact]:
        """`rows` is a result of `select_fact_rows`."""
        for row in rows.to_pylist():
            row["tail_kind"] = self._kinds[row["tail_entity"]]
            for role in ("head", "tail"):
                index = row[f"{role}_entity"]
                row[f"{role}_type"] = self._types[index]
                if self._nil_flags[index]:
                    row |= {f"{role}_entity": NIL_ENTITY, f"{role}_name": self._labels[index]}
            yield self._builder.build_fact(row)


def predict_queue_items(
    run: Run, nlp: PathLike | None, progress: Progress, device: str | None = None
) -> Iterator[QueueItem]:
    """Yield the facts of test bags, for measurement, and then those of train bags, for training.

    A run without test bags is measured on its calibration bags.
    """
    model = load_model(run.model, run.pipeline(nlp), device=device)
    if model.argument_types:
        model.argument_types = model.argument_types.with_run_entities(run)
    builder = _RunFactBuilder(run, model)
    split = "test" if len(run.table("bags", [("split", "=", "test")])) else "calibration"
    bags = run.bags(split)
    if len(sample := _sample_indices(bags.sizes > 0, _MAX_MEASURED_BAGS)):
        bags = bags.select_bags(sample)
        scores = _score_bags(model, bags, split, progress)
        for fact in builder.build_facts(select_fact_rows(bags, *scores, model.thresholds)):
            yield QueueItem(fact, is_measured=True, is_trainable=False)

    teacher = TeacherVotes.load(run, progress)
    for fact, is_predicted in _find_training_facts(run, model, builder, teacher, progress):
        disagreement = describe_disagreement(
            model=is_predicted,
            teacher=teacher.get_vote(fact),
            kb=_KB_VOTE_BY_STATUS.get(fact.status),
        )
        yield QueueItem(fact, is_measured=False, is_trainable=True, disagreement=disagreement)


def _find_training_facts(
    run: Run, model: Model, builder: _RunFactBuilder, teacher: TeacherVotes, progress: Progress
) -> Iterator[tuple[Fact, bool]]:
    """Yield each fact, and whether `model` predicts it. One that it does not has no fingerprint.

    The predictions come first, since a batch keeps the first direction of a symmetric fact.
    """
    bags = run.bags("train")
    samples = [
        _sample_indices((bags.sizes > 0) & ~bags.is_positive, _MAX_UNLABELED_BAGS),
        _sample_indices((bags.sizes > 0) & bags.is_positive, _MAX_KB_BAGS),
        bags.bag[teacher.answers.row],
    ]
    if not len(sample := np.unique(np.concatenate(samples))):
        return
    instances = concatenate_ranges(bags.starts[sample], bags.sizes[sample])
    bags, thresholds = bags.select_bags(sample), model.thresholds
    scores, instance_scores = _score_bags(model, bags, "train", progress)
    for fact in builder.build_facts(select_fact_rows(bags, scores, instance_scores, thresholds)):
        yield fact, True

    confirmations = teacher.build_confirmations(instances, len(model.relations))
    is_confirmed = np.maximum.reduceat(confirmations, bags.starts) > 0
    is_asserted = is_confirmed | bags.build_targets(model.relation_ids)
    is_candidate = (scores < thresholds) & (is_asserted | (scores >= _MIN_SCORE_RATIO * thresholds))
    # The evidence of a fact that the teacher asserts is the sentences that it confirmed.
    evidence_scores = np.where(is_confirmed[bags.bag], confirmations, instance_scores)
    selection_scores = np.where(is_candidate, np.inf, -1).astype(np.float32)
    rows = select_fact_rows(bags, selection_scores, evidence_scores, thresholds)
    for fact, score in zip(builder.build_facts(rows), scores[is_candidate].tolist(), strict=True):
        yield replace(fact, score=score, model=None), False


def _sample_indices(mask: BoolArray, max_count: int) -> IntArray:
    return np.sort(np.random.default_rng(0).permutation(np.flatnonzero(mask))[:max_count])


def _score_bags(
    model: Model, bags: Bags, split: str, progress: Progress
) -> tuple[FloatArray, FloatArray]:
    """Return the (bags, relations) and the (instances, relations) scores."""
    scores = model.score(bags, progress, f"Finding facts to review in {split}")
    return scores.bags, model.score_bags(bags.split_into_singletons(), scores.instance_outputs)
