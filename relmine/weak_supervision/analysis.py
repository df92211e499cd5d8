"""Statistics of each source: coverage, overlap, conflict, accuracy and ablation."""

from dataclasses import dataclass

import numpy as np

from relmine.data.bags import Bags, BoolArray
from relmine.data.label_matrix import ALL_RELATIONS, LabelMatrix, SourceVotes
from relmine.weak_supervision.aggregation import LabelModelComparison
from relmine.weak_supervision.generative_model import compute_overlaps
from relmine.weak_supervision.validation_set import ValidationSet

_NEAR_DUPLICATE_OVERLAP = 0.8
_EXAMPLE_COUNT = 3


@dataclass(frozen=True)
class VoteExample:
    text: str
    head: tuple[int, int]
    tail: tuple[int, int]
    vote: str


@dataclass(frozen=True)
class SourceSummary:
    name: str
    votes: int
    coverage: float  # the fraction of the instances that it votes on
    overlap: float  # the fraction of those that another source votes on too
    conflict: float  # the fraction of those where another source disagrees
    estimated: float | None  # accuracy, according to the generative model
    measured: float | None  # accuracy on the validation set
    measured_votes: int
    copy_of: str | None  # a source with identical or nearly identical votes
    labels_lost: int  # the instances whose label changes without it
    score_lost: float | None  # on the validation set, without it
    examples: list[VoteExample]


def summarize_sources(
    comparison: LabelModelComparison, validation_set: ValidationSet
) -> list[SourceSummary]:
    """Return a summary of each source, with the most active source first."""
    bags, matrix, duplicates = comparison.bags, comparison.matrix, comparison.duplicates
    relation_labels = [relation.label for relation in comparison.run.relations()]
    source_counts = np.zeros(len(bags.bag), np.int64)  # (instances,) without the duplicates
    for name in matrix.source_names:
        source_counts[np.unique(comparison.votes[name].instance)] += 1
    is_conflicting = _find_conflicts(matrix, comparison.run.exclusive)[matrix.vote_cell]
    estimates = comparison.predict_training_cells(comparison.label_models["generative"], matrix)
    estimates = estimates[matrix.vote_cell]
    correctness = np.where(matrix.vote_is_positive, estimates, 1 - estimates)  # (votes,)
    has_estimate = ~np.isnan(correctness) & matrix.has_positive_vote[matrix.vote_cell]
    near_duplicates = _find_near_duplicates(matrix)
    score_losses = _measure_score_losses(comparison, validation_set)

    summaries = []
    for name, votes in comparison.votes.items():
        index = matrix.source_names.index(duplicates.get(name, name))
        instances, is_from_source = np.unique(votes.instance), matrix.vote_source == index
        conflicts = matrix.cell_instance[matrix.vote_cell[is_from_source & is_conflicting]]
        source_correctness = correctness[is_from_source & has_estimate]
        measured_votes, measured = validation_set.measure_accuracy(name)
        summaries.append(
            SourceSummary(
                name=name,
                votes=len(votes),
                coverage=len(instances) / max(len(source_counts), 1),
                overlap=int((source_counts[instances] > 1).sum()) / max(len(instances), 1),
                conflict=len(np.unique(conflicts)) / max(len(instances), 1),
                estimated=float(source_correctness.mean()) if len(source_correctness) else None,
                measured=measured,
                measured_votes=measured_votes,
                copy_of=duplicates.get(name, near_duplicates.get(name)),
                labels_lost=0 if name in duplicates else _count_label_changes(comparison, index),
                score_lost=score_losses.get(name),
                examples=_sample_examples(bags, relation_labels, votes),
            )
        )
    return sorted(summaries, key=lambda summary: (-summary.votes, summary.name))


def _find_conflicts(matrix: LabelMatrix, exclusive: bool) -> BoolArray:
    """(cells,) whether the sources disagree on a cell or, if `exclusive`, on its instance."""
    is_conflicting = matrix.has_positive_vote & matrix.has_negative_vote
    if exclusive:
        relation_counts = np.bincount(matrix.cell_instance, matrix.has_positive_vote)
        is_conflicting |= relation_counts[matrix.cell_instance] > 1
    return is_conflicting


def _find_near_duplicates(matrix: LabelMatrix) -> dict[str, str]:
    names = matrix.source_names
    overlaps = compute_overlaps(matrix) - np.eye(len(names))
    return {
        name: names[row.argmax()]
        for name, row in zip(names, overlaps, strict=True)
        if row.max() >= _NEAR_DUPLICATE_OVERLAP
    }


def _count_label_changes(comparison: LabelModelComparison, source_index: int) -> int:
    """Count the training instances whose hard label changes without a source."""
    matrix = comparison.matrix
    ablated = comparison.predict_training_cells(
        comparison.label_model, matrix.drop_source(source_index)
    )
    is_changed = (comparison.probabilities >= 0.5) != (ablated >= 0.5)
    return len(np.unique(matrix.cell_instance[is_changed]))


def _measure_score_losses(
    comparison: LabelModelComparison, validation_set: ValidationSet
) -> dict[str, float]:
    """Return the decrease in score without each source that votes on `validation_set`."""
    matrix = comparison.build_matrix(validation_set.bags, validation_set.votes)
    full_score = comparison.compute_score(validation_set, matrix, comparison.label_model)
    if full_score is None:
        return {}
    losses = {}
    for index in np.unique(matrix.vote_source).tolist():
        ablated_matrix = matrix.drop_source(index)
        score = comparison.compute_score(validation_set, ablated_matrix, comparison.label_model)
        losses[matrix.source_names[index]] = full_score - (score or 0)
    return losses


def _sample_examples(
    bags: Bags, relation_labels: list[str], votes: SourceVotes
) -> list[VoteExample]:
    examples, rng = [], np.random.default_rng(0)
    for index in rng.choice(len(votes), min(_EXAMPLE_COUNT, len(votes)), replace=False):
        instance, column = votes.instance[index], votes.relation[index]
        text = bags.sentences["text"][bags.sentence[instance]].as_py()
        head_start, head_end, tail_start, tail_end = bags.spans[instance].tolist()
        prefix = "" if votes.is_positive[index] else "not "
        vote = "NA" if column == ALL_RELATIONS else prefix + relation_labels[column]
        examples.append(VoteExample(text, (head_start, head_end), (tail_start, tail_end), vote))
    return examples
