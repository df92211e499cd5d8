"""Converting the probabilities of a label matrix's cells into the soft labels of bags."""

from dataclasses import replace

import numpy as np

from relmine.data.bags import Bags, FloatArray
from relmine.data.label_matrix import LabelMatrix
from relmine.data.training_set import SparseLabels, TrainingSet

KB_SOURCE = "kb"  # the source that votes the run's distant labels
_UNVOTED_BAG_WEIGHT = 0.3  # in a run with no facts, whose unvoted bags are its only negatives


def compute_bag_probabilities(
    bags: Bags, matrix: LabelMatrix, probabilities: FloatArray
) -> SparseLabels:
    """Take the maximum over a bag's instances. A maximum below 0.5 is unknown if any cell is."""
    relation_count = matrix.shape[1]
    cell_keys = bags.bag[matrix.cell_instance] * relation_count + matrix.cell_relation
    keys, groups = np.unique(cell_keys, return_inverse=True)
    maxima = np.zeros(len(keys), np.float32)
    np.fmax.at(maxima, groups, probabilities)
    has_unknown = np.bincount(groups, np.isnan(probabilities), len(keys)) > 0
    maxima[has_unknown & (maxima < 0.5)] = np.nan
    return SparseLabels(keys // relation_count, keys % relation_count, maxima)


def assign_soft_labels(
    bags: Bags,
    relations: list[str],
    matrix: LabelMatrix,
    probabilities: FloatArray,
    exclusive: bool,
) -> TrainingSet:
    """A KB label stays 1, unless it is outvoted in every instance of its bag: then it is NaN."""
    kb_targets = bags.build_targets(relations)
    is_upheld = ~matrix.has_negative_vote | (probabilities >= 0.5)
    is_upheld_in_bag = compute_bag_probabilities(bags, matrix, is_upheld.astype(np.float32)).value
    bag_labels = compute_bag_probabilities(bags, matrix, probabilities)
    values = np.where(
        kb_targets[bag_labels.row, bag_labels.column],
        np.where(is_upheld_in_bag > 0, 1, np.nan),
        bag_labels.value,
    ).astype(np.float32)

    weights = np.ones(len(bags), np.float32)
    if not kb_targets.any():  # With no KB, only a vote for NA shows that a bag is negative.
        has_na_vote = np.bincount(bags.bag, matrix.has_na_vote, len(bags)) > 0
        weights[~has_na_vote] = 0 if exclusive else _UNVOTED_BAG_WEIGHT

    kb_index = matrix.source_names.index(KB_SOURCE) if KB_SOURCE in matrix.source_names else -1
    is_known = (matrix.count_votes(matrix.vote_source != kb_index) > 0) & ~np.isnan(probabilities)
    # Where the KB and a rule agree, a low probability only reflects the others' abstentions.
    is_in_kb = kb_targets[bags.bag[matrix.cell_instance], matrix.cell_relation]
    is_known &= matrix.has_negative_vote | (probabilities >= 0.5) | ~is_in_kb
    instance_labels = SparseLabels(
        matrix.cell_instance[is_known], matrix.cell_relation[is_known], probabilities[is_known]
    )

    training_set = replace(TrainingSet.from_bags(bags), weights=weights).update_labels(
        relations, replace(bag_labels, value=values), instance_labels
    )
    tied_bags = np.unique(bag_labels.row[np.isnan(values)])
    training_set.weights[tied_bags[~training_set.bags.is_positive[tied_bags]]] = 0
    return training_set
