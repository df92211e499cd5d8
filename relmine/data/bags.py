"""Columnar bags in memory: the input of training and scoring."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

type IntArray = NDArray[np.int64]
type FloatArray = NDArray[np.float32]
type BoolArray = NDArray[np.bool_]

DOCUMENT_WINDOW = 0  # the window size for a full document; other sizes count sentences
MAX_BAG_SIZE = 200_000  # instances
NIL_ENTITY, NIL_VALUE = -1, -2  # the keys of any entity, and any date or number, that a KB lacks
SPAN_COLUMNS = ("head_start", "head_end", "tail_start", "tail_end")


def to_int_array(column: pa.Array | pa.ChunkedArray) -> IntArray:
    """Convert an Arrow column to a NumPy array."""
    return np.asarray(column, dtype=np.int64)


def take_rows(table: pa.Table, indices: IntArray) -> pa.Table:
    """`table.take(indices)` for any amount of text. String columns become `large_string`.

    Arrow's `take` first concatenates all chunks, which overflows the offsets of `string` at 2 GiB.
    """
    is_used = np.zeros(len(table), np.bool_)
    is_used[indices] = True
    schema = pa.schema(
        field.with_type(pa.large_string()) if field.type == pa.string() else field
        for field in table.schema
    )
    return table.filter(is_used).cast(schema).take(np.cumsum(is_used)[indices] - 1)


def create_empty_labels(bag_count: int) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.zeros(bag_count + 1, np.int32), pa.array([], pa.string()))


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Concatenate `range(start, start + length)` for each start and length.

    >>> concatenate_ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    shift = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(shift + np.arange(len(shift)))


@dataclass(frozen=True)
class Bags:
    """Ordered entity pairs, each with its instances. An instance is one pair in one sentence."""

    head: IntArray  # (bags,) entity keys
    tail: IntArray  # (bags,)
    labels: pa.ListArray  # (bags,) relation ids; an empty list is NA
    sentences: pa.Table  # doc, start, text
    bag: IntArray  # (instances,) ascending
    sentence: IntArray  # (instances,) rows of `sentences`
    spans: IntArray  # (instances, 4) characters, in the order of SPAN_COLUMNS

    @classmethod
    def from_tables(cls, bags: pa.Table, instances: pa.Table, sentences: pa.Table) -> Bags:
        """The tables have the run directory's schema and order. Unused sentences are dropped."""
        used_sentences, sentence = np.unique(
            to_int_array(instances["sentence"]), return_inverse=True
        )
        return cls(
            head=to_int_array(bags["head"]),
            tail=to_int_array(bags["tail"]),
            labels=bags["labels"].combine_chunks(),
            sentences=take_rows(
                sentences, np.searchsorted(to_int_array(sentences["sentence"]), used_sentences)
            ),
            bag=np.searchsorted(to_int_array(bags["bag"]), to_int_array(instances["bag"])),
            sentence=sentence,
            spans=np.stack([to_int_array(instances[name]) for name in SPAN_COLUMNS], axis=1),
        )

    def __len__(self) -> int:
        return len(self.head)

    @cached_property
    def sizes(self) -> IntArray:
        return np.bincount(self.bag, minlength=len(self))

    @cached_property
    def starts(self) -> IntArray:
        """The index of each bag's first instance."""
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def is_positive(self) -> BoolArray:
        return to_int_array(self.labels.value_lengths()) > 0

    def build_targets(self, relations: list[str], bag_indices: IntArray | None = None) -> BoolArray:
        """Return the (bags, relations) multi-hot labels of `bag_indices`, or of all bags."""
        labels = self.labels if bag_indices is None else self.labels.take(bag_indices)
        column_indices = {relation: index for index, relation in enumerate(relations)}
        relation_ids = labels.flatten().to_pylist()
        columns = np.array([column_indices.get(key, -1) for key in relation_ids], np.int64)
        rows = to_int_array(labels.value_parent_indices())
        targets = np.zeros((len(labels), len(relations)), np.bool_)
        targets[rows[columns >= 0], columns[columns >= 0]] = True
        return targets

    def sample_indices(self, positive_count: int, negative_count: int, seed: int) -> IntArray:
        """Sample up to `positive_count` labelled bags and `negative_count` NA bags."""
        rng = np.random.default_rng(seed)
        strata = ((self.is_positive, positive_count), (~self.is_positive, negative_count))
        return np.concatenate(
            [rng.permutation(np.flatnonzero(mask))[:count] for mask, count in strata]
        )

    def select_bags(self, bag_indices: IntArray, max_bag_size: int | None = None) -> Bags:
        """Return the bags at `bag_indices`, each truncated to `max_bag_size` instances."""
        sizes = self.sizes[bag_indices].clip(max=max_bag_size or len(self.bag))
        return replace(
            self.select_instances(concatenate_ranges(self.starts[bag_indices], sizes)),
            head=self.head[bag_indices],
            tail=self.tail[bag_indices],
            labels=self.labels.take(bag_indices),
            bag=np.repeat(np.arange(len(bag_indices)), sizes),
        )

    def split_into_singletons(self) -> Bags:
        """Return one bag for each instance."""
        head, tail, labels = self.head[self.bag], self.tail[self.bag], self.labels.take(self.bag)
        return replace(self, head=head, tail=tail, labels=labels, bag=np.arange(len(self.bag)))

    def mask_entities(self) -> Bags:
        """Replace the entity keys with NIL, for a model whose keys come from another run."""
        return replace(
            self, head=np.full(len(self), NIL_ENTITY), tail=np.full(len(self), NIL_ENTITY)
        )

    def get_instance_texts(self, instance_indices: IntArray | slice = slice(None)) -> list[str]:
        """Return the text of each instance, or of those at `instance_indices`."""
        return list(self.sentences["text"].take(self.sentence[instance_indices]).to_pylist())

    def select_instances(self, instance_indices: IntArray) -> Bags:
        """Return the same bags with only `instance_indices`, which must be ordered by bag."""
        used_sentences, sentence = np.unique(self.sentence[instance_indices], return_inverse=True)
        return replace(
            self,
            sentences=self.sentences.take(used_sentences),
            bag=self.bag[instance_indices],
            sentence=sentence,
            spans=self.spans[instance_indices],
        )
