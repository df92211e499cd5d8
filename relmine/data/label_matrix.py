"""The votes of one source, and the sparse label matrix of all sources."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from relmine.data.bags import BoolArray, IntArray, concatenate_ranges

ALL_RELATIONS = -1  # the relation index of a vote for NA, which is against every relation


@dataclass(frozen=True)
class SourceVotes:
    """The votes of one source. It abstains on every other instance and relation."""

    instance: IntArray  # (votes,)
    relation: IntArray  # (votes,)
    is_positive: BoolArray  # (votes,)

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[int, int, bool]] | IntArray) -> Self:
        table = np.array(rows if isinstance(rows, np.ndarray) else list(rows), np.int64)
        instance, relation, is_positive = table.reshape(-1, 3).T
        return cls(instance, relation, is_positive > 0)

    @classmethod
    def from_cells(cls, instance: IntArray, relation: IntArray, is_positive: bool) -> Self:
        return cls(instance, relation, np.full(len(instance), is_positive))

    def __len__(self) -> int:
        return len(self.instance)

    @cached_property
    def canonical_bytes(self) -> bytes:
        """Equal for two sources with the same votes, regardless of order and repetition."""
        return np.unique((self.instance << 20 | self.relation + 1) * 2 + self.is_positive).tobytes()

    def select_votes(self, mask: BoolArray) -> SourceVotes:
        return SourceVotes(self.instance[mask], self.relation[mask], self.is_positive[mask])


def find_duplicates(votes: Mapping[str, SourceVotes]) -> dict[str, str]:
    """Map each source to the alphabetically first one with identical votes, if that is another."""
    first_names: dict[bytes, str] = {}
    originals = {
        name: first_names.setdefault(votes[name].canonical_bytes, name)
        for name in sorted(votes)
        if len(votes[name])
    }
    return {name: original for name, original in originals.items() if name != original}


@dataclass(frozen=True)
class LabelMatrix:
    """The votes of all sources. A cell is an (instance, relation) that some source voted on.

    Label model plug-ins receive this class, so its attributes are public.
    """

    source_names: list[str]  # sorted
    shape: tuple[int, int]  # the numbers of instances and relations
    cell_instance: IntArray  # (cells,) ascending
    cell_relation: IntArray  # (cells,)
    vote_cell: IntArray  # (votes,) indices of cells
    vote_source: IntArray  # (votes,) indices into `source_names`
    vote_is_positive: BoolArray  # (votes,)
    has_na_vote: BoolArray  # (instances,)

    @classmethod
    def from_votes(cls, votes: Mapping[str, SourceVotes], shape: tuple[int, int]) -> Self:
        """A vote for NA becomes a negative vote on each cell of its instance."""
        names, (instance_count, relation_count) = sorted(votes), shape
        parts = [SourceVotes.from_rows([]), *(votes[name] for name in names)]
        source = np.repeat(np.arange(-1, len(names)), [len(part) for part in parts])
        instance = np.concatenate([part.instance for part in parts])
        relation = np.concatenate([part.relation for part in parts])
        is_positive = np.concatenate([part.is_positive for part in parts])

        is_na = relation == ALL_RELATIONS
        vote_keys = instance[~is_na] * relation_count + relation[~is_na]
        cell_keys, cell = np.unique(vote_keys, return_inverse=True)
        starts = np.searchsorted(cell_keys, instance[is_na] * relation_count)
        lengths = np.searchsorted(cell_keys, (instance[is_na] + 1) * relation_count) - starts
        cell = np.append(cell, concatenate_ranges(starts, lengths))
        source = np.append(source[~is_na], np.repeat(source[is_na], lengths))
        is_positive = np.append(is_positive[~is_na], np.zeros(lengths.sum(), np.bool_))
        # Only a source's first vote on a cell counts.
        _, first_indices = np.unique(cell * len(names) + source, return_index=True)
        return cls(
            source_names=names,
            shape=shape,
            cell_instance=cell_keys // relation_count,
            cell_relation=cell_keys % relation_count,
            vote_cell=cell[first_indices],
            vote_source=source[first_indices],
            vote_is_positive=is_positive[first_indices],
            has_na_vote=np.bincount(instance[is_na], minlength=instance_count) > 0,
        )

    def __len__(self) -> int:
        """The number of cells."""
        return len(self.cell_instance)

    def count_votes(self, mask: BoolArray) -> IntArray:
        """Return the (cells,) counts of the votes that `mask`, of shape (votes,), selects."""
        return np.bincount(self.vote_cell[mask], minlength=len(self))

    @cached_property
    def has_positive_vote(self) -> BoolArray:
        """(cells,)"""
        return self.count_votes(self.vote_is_positive) > 0

    @cached_property
    def has_negative_vote(self) -> BoolArray:
        """(cells,)"""
        return self.count_votes(~self.vote_is_positive) > 0

    def drop_source(self, source_index: int) -> LabelMatrix:
        """Remove a source's votes. The cells and `source_names` are unchanged."""
        mask = self.vote_source != source_index
        return replace(
            self,
            vote_cell=self.vote_cell[mask],
            vote_source=self.vote_source[mask],
            vote_is_positive=self.vote_is_positive[mask],
        )
