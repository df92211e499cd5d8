"""The check that keeps human labels of dev and test pairs out of the training set."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from relmine.data.bags import Bags, BoolArray
from relmine.data.entity_index import EntityIndex
from relmine.storage.run_directory import Run

type _MentionPair = tuple[str, frozenset[int]]  # a sentence, and the mentions' start offsets


class LeakGuard:
    """Finds the bags whose pair is in a run's dev or test split. It reads them on first use."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def find_held_out(self, bags: Bags, entities: pa.Table, per_document: bool) -> BoolArray:
        """Return a mask over `bags`, whose entity numbers are rows of `entities`.

        A pair matches, in either order, by its mentions' offsets in a sentence, by its ids or by
        its names. If a bag covers a single sentence or document, only the offsets count.
        """
        is_held_out = np.zeros(len(bags), np.bool_)
        for bag, mention_pair in zip(bags.bag.tolist(), _list_mention_pairs(bags), strict=True):
            if mention_pair in self._mention_pairs:
                is_held_out[bag] = True
        if self._run.exclusive or (per_document and not self._run.window):
            return is_held_out
        for column in ("id", "name"):
            # One source's names may be another's ids, so each key is looked up at both levels.
            records = [{"id": key, "name": key} for key in entities[column].to_pylist()]
            for bag, (head, tail) in enumerate(_list_entity_pairs(bags)):
                matches = self._entity_index.find_pairs(records[head], records[tail])
                if not self._entity_pairs.isdisjoint(matches):
                    is_held_out[bag] = True
        return is_held_out

    @cached_property
    def _splits(self) -> list[Bags]:
        return [self._run.bags("dev"), self._run.bags("test")]

    @cached_property
    def _mention_pairs(self) -> set[_MentionPair]:
        return {pair for bags in self._splits for pair in _list_mention_pairs(bags)}

    @cached_property
    def _entity_pairs(self) -> set[tuple[int, int]]:
        pairs = {pair for bags in self._splits for pair in _list_entity_pairs(bags)}
        return pairs | {(tail, head) for head, tail in pairs}

    @cached_property
    def _entity_index(self) -> EntityIndex:
        rows = np.concatenate(
            [column for bags in self._splits for column in (bags.head, bags.tail)]
        )
        return EntityIndex.from_table(self._run.table("entities"), np.unique(rows))


def _list_entity_pairs(bags: Bags) -> list[tuple[int, int]]:
    return list(zip(bags.head.tolist(), bags.tail.tolist(), strict=True))


def _list_mention_pairs(bags: Bags) -> list[_MentionPair]:
    """Return one entry for each instance."""
    texts = bags.sentences["text"].to_pylist()
    instances = zip(bags.sentence.tolist(), bags.spans.tolist(), strict=True)
    return [(texts[sentence], frozenset(spans[::2])) for sentence, spans in instances]
