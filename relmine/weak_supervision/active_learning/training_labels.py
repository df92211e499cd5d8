"""Adding the posteriors of candidate cells to a training set."""

from dataclasses import replace

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.data.training_set import SparseLabels, TrainingSet

_MIN_POSTERIOR = 0.1  # An unchecked cell below it remains unlabelled.
_UNCHECKED_WEIGHT = 0.5


def add_posteriors(
    training_set: TrainingSet,
    relation_ids: list[str],
    kb_targets: BoolArray,
    posteriors: SparseLabels,
    is_checked: BoolArray,
) -> TrainingSet:
    """Label each bag with the highest posterior of its instances.

    The rows of `posteriors` are instances, and `is_checked` marks the cells that the teacher
    answered. `kb_targets` is (bags, relations). A bag loses a label only if all of its instances
    have a posterior, and a KB label that it loses becomes unknown. The `voted_labels` and the bags
    with a human label remain unchanged.
    """
    bags, relation_count = training_set.bags, len(relation_ids)
    is_voted = training_set.voted_labels.contains_cells(bags.bag[posteriors.row], posteriors.column)
    is_free = ~(is_voted | training_set.is_clean[bags.bag[posteriors.row]])
    posteriors, is_checked = posteriors.select_cells(is_free), is_checked[is_free]
    cell_keys = bags.bag[posteriors.row] * relation_count + posteriors.column
    keys, groups, counts = np.unique(cell_keys, return_inverse=True, return_counts=True)
    rows, columns = np.divmod(keys, relation_count)
    maxima = _reduce_maxima(groups, posteriors.value)
    has_answer = np.bincount(groups, is_checked) > 0
    is_complete, is_in_kb = counts == bags.sizes[rows], kb_targets[rows, columns]
    is_upheld = (maxima >= 0.5) | ~is_complete | ~has_answer
    values = np.where(is_in_kb, np.where(is_upheld, 1, np.nan), maxima).astype(np.float32)
    is_labeled = (
        is_in_kb | (maxima >= 0.5) | is_complete & (has_answer | (maxima >= _MIN_POSTERIOR))
    )
    weights = np.where(is_in_kb | has_answer, 1, _UNCHECKED_WEIGHT).astype(np.float32)

    # The answers on a bag's sentences also show which of them states the fact.
    is_instance_labeled = is_checked & (bags.sizes[rows] > 1)[groups]
    instance_labels = posteriors.select_cells(is_instance_labeled)
    bag_labels = SparseLabels(rows, columns, values).select_cells(is_labeled)
    labeled = training_set.override_labels(relation_ids, bag_labels, weights[is_labeled])
    earlier = labeled.instance_labels
    is_replaced = posteriors.contains_cells(earlier.row, earlier.column)
    return replace(
        labeled,
        instance_labels=earlier.select_cells(~is_replaced).merge_cells(instance_labels),
        pseudo_label_count=int(
            np.sum(labeled.bags.is_positive[: len(kb_targets)] & ~kb_targets.any(axis=1))
        ),
    )


def _reduce_maxima(groups: IntArray, values: FloatArray) -> FloatArray:
    maxima = np.zeros(groups.max(initial=-1) + 1, np.float32)
    np.maximum.at(maxima, groups, values)
    return maxima
