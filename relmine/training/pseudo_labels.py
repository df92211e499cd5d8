"""One round's pseudo-labels: scoring unlabelled bags, and labelling the confident ones."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from relmine.annotation.tables import write_table
from relmine.annotation.uncertainty import UncertaintySampler
from relmine.data.bags import Bags, BoolArray, FloatArray, IntArray, concatenate_ranges
from relmine.data.progress import Progress
from relmine.data.settings.distill import DistillSettings
from relmine.data.training_set import SparseLabels, TrainingSet
from relmine.models.base import Model
from relmine.storage.run_directory import Run
from relmine.storage.staging import write_atomically

_HEADER = ["vote", "head_name", "label", "tail_name", "text", "score", "head", "relation", "tail"]


@dataclass(frozen=True)
class UnlabeledScores:
    """A model's scores for a sample of the training bags that have no label."""

    sample: Bags
    bag_indices: IntArray  # (bags,) into the training set
    instance_indices: IntArray  # (instances,) into the training set
    bag_scores: FloatArray  # (bags, relations)
    instance_scores: FloatArray  # (instances, relations)


def score_unlabeled_bags(
    model: Model, training_set: TrainingSet, sentence_count: int, seed: int, progress: Progress
) -> UnlabeledScores:
    """Score the unlabelled bags, restricted to `sentence_count` of their sentences at random."""
    bags, rng = training_set.bags, np.random.default_rng(seed)
    is_unlabeled = (~bags.is_positive & ~training_set.is_clean)[bags.bag]
    sentences = rng.permutation(np.unique(bags.sentence[is_unlabeled]))[:sentence_count]
    instance_indices = np.flatnonzero(is_unlabeled & np.isin(bags.sentence, sentences))
    sample = bags.select_instances(instance_indices)
    bag_indices = np.flatnonzero(sample.sizes)
    sample = sample.select_bags(bag_indices)
    outputs = model.score_instances(sample, progress, "Scoring the unlabelled bags")
    bag_scores = model.score_bags(sample, outputs)
    instance_scores = model.score_bags(sample.split_into_singletons(), outputs)
    return UnlabeledScores(sample, bag_indices, instance_indices, bag_scores, instance_scores)


def add_pseudo_labels(
    training_set: TrainingSet,
    relation_ids: list[str],
    scores: UnlabeledScores,
    settings: DistillSettings,
) -> tuple[TrainingSet, dict[str, int]]:
    """Return the relabelled training set, and the round's statistics.

    A label becomes positive from `positive_threshold`, and unknown between the two thresholds.
    """
    is_confident = scores.bag_scores >= settings.positive_threshold
    is_dropped = (
        (scores.bag_scores >= settings.negative_threshold)
        & ~is_confident
        & (training_set.get_targets(relation_ids, scores.bag_indices) < 0.5)
        & (training_set.weights[scores.bag_indices, None] > 0)
    )
    rows, columns = np.nonzero(is_confident | is_dropped)
    values = np.where(is_confident[rows, columns], 1, np.nan).astype(np.float32)
    bag_labels = SparseLabels(scores.bag_indices[rows], columns, values)
    instance_labels = _label_instances(scores, is_confident, settings)
    relabeled = training_set.update_labels(relation_ids, bag_labels, instance_labels)
    return relabeled, {
        "unlabelled_bags_read": len(scores.sample),
        "facts_added": int(is_confident.sum()),
        "sentences_added": len(instance_labels.row),
        "likely_false_negatives_dropped": int(is_dropped.sum()),
        "positive_bags": int(relabeled.bags.is_positive.sum()),
    }


def _label_instances(
    scores: UnlabeledScores, is_confident: BoolArray, settings: DistillSettings
) -> SparseLabels:
    """Label the best instance of each confident label, or with `keep="all"` each confident one."""
    bags, columns = np.nonzero(is_confident)
    sizes = scores.sample.sizes[bags]
    cells = np.repeat(np.arange(len(bags)), sizes)
    rows = concatenate_ranges(scores.sample.starts[bags], sizes)
    instance_scores = scores.instance_scores[rows, columns[cells]]
    is_selected = (instance_scores >= settings.positive_threshold) & (settings.keep == "all")
    best_first = np.lexsort((-instance_scores, cells))
    is_selected[best_first[np.searchsorted(cells, np.arange(len(bags)))]] = True
    return SparseLabels(
        scores.instance_indices[rows[is_selected]],
        columns[cells[is_selected]],
        np.ones(is_selected.sum(), np.float32),
    )


def write_uncertain_sheet(
    run: Run, scores: UnlabeledScores, settings: DistillSettings
) -> Path | None:
    """Write the most uncertain facts as a table for `label --labels`, if there are any.

    An existing file may hold annotations, so the new one takes the next free name.
    """
    score_range = (settings.negative_threshold, settings.positive_threshold)
    sampler = UncertaintySampler(score_range, settings.uncertain_count)
    if not len(cells := sampler.select_indices(scores.bag_scores.ravel())):
        return None
    sample, entities, relations = scores.sample, run.table("entities"), run.relations()
    rows = []
    for bag, column in zip(*np.unravel_index(cells, scores.bag_scores.shape), strict=True):
        instances = slice(sample.starts[bag], sample.starts[bag] + sample.sizes[bag])
        sentence = sample.sentence[instances][scores.instance_scores[instances, column].argmax()]
        head, tail = entities.take([sample.head[bag], sample.tail[bag]]).to_pylist()
        names = (head["name"] or "", relations[column].label, tail["name"] or "")
        text, score = sample.sentences["text"][sentence].as_py(), scores.bag_scores[bag, column]
        rows.append([*names, text, f"{score:.2f}", head["id"], relations[column].id, tail["id"]])
    suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
    paths = (run.path / f"uncertain{suffix}.csv" for suffix in suffixes)
    path = next(path for path in paths if not path.exists())
    with write_atomically(path) as staging_path:
        write_table(staging_path, _HEADER, rows)
    return path
