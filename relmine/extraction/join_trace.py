"""A record of the joiner's decisions, for `explain`."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from relmine.data.bags import SPAN_COLUMNS, FloatArray
from relmine.extraction.explanation import Outcome

# A name may be tagged with types that allow different relations. Each mask has its own bag, since
# the logits of an excluded relation are untrained. Facts are deduplicated by the keys alone.
BAG_KEY = ("head_key", "tail_key", "mask")

_POSITION_COLUMNS = ("start", *SPAN_COLUMNS)

type _Key = tuple[Any, ...]


class JoinTrace:
    """Traces one document. An `instance` is a row with `BAG_KEY`, `start` and the spans."""

    def __init__(self) -> None:
        self._bag_scores: dict[_Key, FloatArray] = {}
        # For each bag and relation index: the outcome, and the positions of the evidence.
        self._facts: dict[tuple[_Key, int], tuple[Outcome, set[_Key]]] = {}

    def record_bag_scores(self, bags: pa.Table, scores: FloatArray) -> None:
        self._bag_scores.update(zip(map(_get_bag_key, bags.to_pylist()), scores, strict=True))

    def record_facts(self, tables: Iterable[pa.Table], outcome: Outcome) -> Iterator[pa.Table]:
        """Yield `tables`. Their facts have `outcome`, unless a later call records them again."""
        for rows in tables:
            for row in rows.to_pylist():
                positions = set(map(_get_position, row["evidence"]))
                self._facts[_get_bag_key(row), row["relation"]] = outcome, positions
            yield rows

    def get_bag_score(self, instance: dict[str, Any], relation_index: int) -> float | None:
        scores = self._bag_scores.get(_get_bag_key(instance))
        return None if scores is None else float(scores[relation_index])

    def get_outcome(
        self, instance: dict[str, Any], relation_index: int, reaches_threshold: bool
    ) -> Outcome | None:
        """Return the outcome of the bag's fact, if there is one and `instance` supports it."""
        if not (fact := self._facts.get((_get_bag_key(instance), relation_index))):
            return None
        outcome, positions = fact
        return outcome if reaches_threshold or _get_position(instance) in positions else None


def _get_bag_key(row: dict[str, Any]) -> _Key:
    return tuple(row[name] for name in BAG_KEY)


def _get_position(row: dict[str, Any]) -> _Key:
    return tuple(row[name] for name in _POSITION_COLUMNS)
