"""A training set: bags with a soft label and a loss weight for each relation."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from relmine.data.bags import Bags, BoolArray, FloatArray, IntArray, concatenate_ranges

_PSEUDO_LABEL_SCALE = 0.2
_MIN_TEACHER_FRACTION = 0.15


@dataclass(frozen=True)
class SparseLabels:
    """A sparse (rows, relations) matrix, sorted by row. A value of NaN is an unknown label."""

    row: IntArray
    column: IntArray
    value: FloatArray

    @classmethod
    def create_empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))

    def to_dense(self, rows: IntArray, defaults: FloatArray) -> FloatArray:
        """Return `defaults`, of shape (len(rows), relations), overlaid with the cells of `rows`."""
        starts = np.searchsorted(self.row, rows)
        lengths = np.searchsorted(self.row, rows, "right") - starts
        cells, dense = concatenate_ranges(starts, lengths), defaults.astype(np.float32)
        dense[np.repeat(np.arange(len(rows)), lengths), self.column[cells]] = self.value[cells]
        return dense

    def select_cells(self, mask: BoolArray) -> SparseLabels:
        return SparseLabels(self.row[mask], self.column[mask], self.value[mask])

    def contains_cells(self, rows: IntArray, columns: IntArray) -> BoolArray:
        return np.isin(rows << 20 | columns, self.row << 20 | self.column)

    def merge_cells(self, other: SparseLabels, row_offset: int = 0) -> SparseLabels:
        """Return the union with `other`, shifted by `row_offset`, whose values take precedence."""
        row = np.append(other.row + row_offset, self.row)
        column, value = np.append(other.column, self.column), np.append(other.value, self.value)
        _, first_indices = np.unique(row << 20 | column, return_index=True)
        return SparseLabels(row[first_indices], column[first_indices], value[first_indices])


@dataclass(frozen=True)
class UnlabeledCells:
    """What is known of the cells with no label. Both arrays are (bags, relations)."""

    is_allowed: BoolArray  # whether the pair has the relation's argument types
    plausibility: NDArray[np.float16]  # 0 if labelled or false, to 1 if nothing contradicts it


@dataclass(frozen=True)
class TrainingSet:
    bags: Bags
    bag_labels: SparseLabels  # soft labels, which override `bags.labels`
    instance_labels: SparseLabels
    weights: FloatArray  # (bags,) loss weights; 0 excludes a bag
    # The loss weights of single labels, which override their bag's.
    label_weights: SparseLabels = field(default_factory=SparseLabels.create_empty)
    unlabeled: UnlabeledCells | None = None  # If it is None, every absent label is negative.
    pseudo_label_count: int = 0  # the positive bags that a teacher or a student has added
    # The bag labels that the label model decides, since a source besides a KB or teacher voted.
    voted_labels: SparseLabels = field(default_factory=SparseLabels.create_empty)

    @classmethod
    def from_bags(cls, bags: Bags) -> Self:
        no_labels = SparseLabels.create_empty()
        return cls(bags, no_labels, no_labels, np.ones(len(bags), np.float32))

    def get_targets(self, relations: list[str], bag_indices: IntArray) -> FloatArray:
        """The soft labels, with shape (len(bag_indices), len(relations)). NaN is unknown."""
        hard_labels = self.bags.build_targets(relations, bag_indices).astype(np.float32)
        return self.bag_labels.to_dense(bag_indices, hard_labels)

    def get_label_weights(self, relations: list[str], bag_indices: IntArray) -> FloatArray:
        """The loss weight of each label, with shape (len(bag_indices), len(relations))."""
        bag_weights = np.repeat(self.weights[bag_indices, None], len(relations), axis=1)
        return self.label_weights.to_dense(bag_indices, bag_weights)

    def override_labels(
        self, relations: list[str], labels: SparseLabels, weight: float | FloatArray
    ) -> TrainingSet:
        """Set `labels` with loss weight `weight`. All other labels keep their weights."""
        bag_indices = np.unique(labels.row)
        weights = self.get_label_weights(relations, bag_indices)
        weights[np.searchsorted(bag_indices, labels.row), labels.column] = weight
        rows, columns = np.indices(weights.shape).reshape(2, -1)
        new_weights = SparseLabels(bag_indices[rows], columns, weights.ravel())
        updated = self.update_labels(relations, labels, SparseLabels.create_empty())
        return replace(updated, label_weights=self.label_weights.merge_cells(new_weights))

    def update_labels(
        self, relations: list[str], bag_labels: SparseLabels, instance_labels: SparseLabels
    ) -> TrainingSet:
        """Merge in soft labels. `bags.labels` is updated to match, since sampling reads it."""
        merged, weights = self.bag_labels.merge_cells(bag_labels), self.weights.copy()
        weights[bag_labels.row[~np.isnan(bag_labels.value)]] = 1
        hard_labels = self.bags.build_targets(relations)
        hard_labels[merged.row, merged.column] = merged.value >= 0.5
        return replace(
            self,
            bags=replace(self.bags, labels=_build_label_lists(hard_labels, relations)),
            bag_labels=merged,
            instance_labels=self.instance_labels.merge_cells(instance_labels),
            weights=weights,
        )

    def append_bags(self, other: TrainingSet) -> TrainingSet:
        """Concatenate two sets. The entity keys of `other` are offset, so that none is shared."""
        first, second = self.bags, other.bags
        key_offset = max(first.head.max(initial=0), first.tail.max(initial=0)) + 1
        texts = [
            bags.sentences["text"].cast(pa.large_string()).combine_chunks()
            for bags in (first, second)
        ]
        return TrainingSet(
            bags=Bags(
                head=np.append(first.head, second.head + key_offset),
                tail=np.append(first.tail, second.tail + key_offset),
                labels=pa.concat_arrays([first.labels, second.labels.cast(first.labels.type)]),
                sentences=pa.table({"text": pa.concat_arrays(texts)}),
                bag=np.append(first.bag, second.bag + len(first)),
                sentence=np.append(first.sentence, second.sentence + len(first.sentences)),
                spans=np.concatenate([first.spans, second.spans]),
            ),
            bag_labels=self.bag_labels.merge_cells(other.bag_labels, len(first)),
            instance_labels=self.instance_labels.merge_cells(other.instance_labels, len(first.bag)),
            weights=np.append(self.weights, other.weights),
            label_weights=self.label_weights.merge_cells(other.label_weights, len(first)),
            pseudo_label_count=self.pseudo_label_count + other.pseudo_label_count,
            voted_labels=self.voted_labels.merge_cells(other.voted_labels, len(first)),
        )

    @property
    def effective_size(self) -> int:
        """The number of positive bags, or fewer if a teacher has labelled most of them.

        A teacher labels all facts of a sentence, and a step trains on all of them at once.
        """
        count = int(self.bags.is_positive.sum())
        return max(count - self.pseudo_label_count, int(_PSEUDO_LABEL_SCALE * count))

    @property
    def relies_on_teacher(self) -> bool:
        """Whether a teacher has added a large part of the positive bags."""
        return self.pseudo_label_count > _MIN_TEACHER_FRACTION * int(self.bags.is_positive.sum())

    @property
    def is_clean(self) -> BoolArray:
        """(bags,) whether at least one of a bag's labels is a human label."""
        is_clean = self.weights > 1
        is_clean[self.label_weights.row[self.label_weights.value > 1]] = True
        return is_clean

    @property
    def usable_bags(self) -> Bags:
        """The bags with a positive weight, for a model that takes hard labels only."""
        is_usable = self.weights > 0
        return self.bags if is_usable.all() else self.bags.select_bags(np.flatnonzero(is_usable))


def _build_label_lists(targets: BoolArray, relations: list[str]) -> pa.ListArray:
    offsets = np.append(0, np.cumsum(targets.sum(axis=1))).astype(np.int32)
    relation_ids = pa.array(relations, pa.string()).take(np.nonzero(targets)[1])
    return pa.ListArray.from_arrays(offsets, relation_ids)
