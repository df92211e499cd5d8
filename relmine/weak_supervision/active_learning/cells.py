"""The candidate cells: the instances and relations that a teacher may be asked about."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray, IntArray
from relmine.data.relations import Relation
from relmine.storage.run_directory import Run
from relmine.weak_supervision.candidates import find_allowed_cells, find_nil_bags
from relmine.weak_supervision.open_world import estimate_nil_label_rate

_KB_SENTENCES_PER_RELATION = 100  # these precede all others in a sample
_MAX_CONTROLS = 30  # of one relation


@dataclass(frozen=True)
class CandidateCells:
    """Each array is (cells,), ordered by instance and then by relation."""

    run: Run
    bags: Bags  # of whole splits
    relations: list[Relation]
    instance: IntArray
    relation: IntArray

    @classmethod
    def sample(
        cls, run: Run, splits: Sequence[str], relations: list[Relation], max_count: int
    ) -> Self:
        """Return the type-compatible cells of as many sentences as `max_count` cells allow.

        For training, some KB matches of each relation come first. Then come the tagged sentences,
        which have the same kinds of candidates as extraction.
        """
        bags, relation_ids = run.bags(*splits), [relation.id for relation in relations]
        targets = bags.build_targets(relation_ids)
        is_allowed = find_allowed_cells(run, bags) | targets
        sentence_count = len(bags.sentences)
        ranks = np.random.default_rng(0).random(sentence_count)
        ranks[bags.sentence[find_nil_bags(run, bags)[bags.bag]]] -= 1
        order = np.random.default_rng(1).permutation(np.flatnonzero(bags.is_positive[bags.bag]))
        for is_labeled in targets.T if "train" in splits else ():
            matches = order[is_labeled[bags.bag[order]]][:_KB_SENTENCES_PER_RELATION]
            ranks[bags.sentence[matches]] = np.arange(len(matches)) - _KB_SENTENCES_PER_RELATION - 2
        sentences = np.argsort(ranks, kind="stable")
        sizes = np.bincount(bags.sentence, is_allowed.sum(axis=1)[bags.bag], sentence_count)
        sentences = sentences[np.cumsum(sizes[sentences]) <= max_count]
        instances = np.flatnonzero(np.isin(bags.sentence, sentences))
        rows, columns = np.nonzero(is_allowed[bags.bag[instances]])
        return cls(run, bags, relations, instances[rows], columns)

    def __len__(self) -> int:
        return len(self.instance)

    @cached_property
    def bag(self) -> IntArray:
        return self.bags.bag[self.instance]

    @cached_property
    def spans(self) -> IntArray:
        """(cells, 4)"""
        return self.bags.spans[self.instance]

    @cached_property
    def is_in_kb(self) -> BoolArray:
        relation_ids = [relation.id for relation in self.relations]
        return self.bags.build_targets(relation_ids)[self.bag, self.relation]

    @cached_property
    def fact_counts(self) -> IntArray:
        """(relations,) the KB's labels on all of `bags`."""
        relation_ids = [relation.id for relation in self.relations]
        return np.asarray(self.bags.build_targets(relation_ids).sum(axis=0))

    @cached_property
    def label_rates(self) -> FloatArray:
        """The factor of the KB's coverage, which is lower for a pair with a NIL entity."""
        is_nil = find_nil_bags(self.run, self.bags)[self.bag]
        return np.where(is_nil, estimate_nil_label_rate(self.run), 1).astype(np.float32)

    @cached_property
    def is_symmetric(self) -> BoolArray:
        return np.array([bool(relation.symmetric) for relation in self.relations])[self.relation]

    @cached_property
    def reverse(self) -> IntArray:
        """The index of the cell with the head and the tail exchanged, or -1."""
        offsets = np.sort(self.spans[:, ::2], axis=1)
        keys = np.stack([self.bags.sentence[self.instance], self.relation, *offsets.T])
        order = np.lexsort(keys)
        is_match = (np.diff(keys[:, order]) == 0).all(axis=0)
        first, second = order[:-1][is_match], order[1:][is_match]
        reverse = np.full(len(self), -1)
        reverse[first], reverse[second] = second, first
        return reverse

    @cached_property
    def is_mirror(self) -> BoolArray:
        """Whether a cell asks the same as its reverse, which is asked in its place."""
        return self.is_symmetric & (self.reverse >= 0) & (self.spans[:, 0] > self.spans[:, 2])

    @cached_property
    def indices_by_relation(self) -> list[IntArray]:
        return [np.flatnonzero(self.relation == index) for index in range(len(self.relations))]

    @cached_property
    def controls(self) -> IntArray:
        """Random cells that the KB lacks, for comparing with its matches of each relation."""
        rng, samples = np.random.default_rng(0), []
        for rows in self.indices_by_relation:
            count = min(2 * int(self.is_in_kb[rows].sum()), _MAX_CONTROLS)
            samples.append(rng.permutation(rows[~(self.is_in_kb | self.is_mirror)[rows]])[:count])
        return np.concatenate(samples)

    @cached_property
    def distinct_instances(self) -> tuple[Bags, IntArray]:
        """A bag for each instance that has a cell, and each cell's index among them."""
        instances, rows = np.unique(self.instance, return_inverse=True)
        return self.bags.select_instances(instances).split_into_singletons(), rows
