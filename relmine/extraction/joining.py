"""Joining the scored instances of all documents into facts, in bounded memory."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.annotation.keys import KeyMatcher
from relmine.data.bags import MAX_BAG_SIZE, FloatArray, to_int_array
from relmine.data.records import Fact
from relmine.execution.sorting import (
    find_group_starts,
    rank_within_groups,
    rebatch_by_group,
    sort_tables,
)
from relmine.extraction.explanation import Outcome
from relmine.extraction.fact_builder import FactBuilder, select_fact_rows
from relmine.extraction.join_trace import BAG_KEY, JoinTrace
from relmine.extraction.shard_scorer import build_bags
from relmine.models.base import Model

# The columns that all instances of a bag share.
_BAG_COLUMNS = ["group_index", "bag", "tail_kind", *BAG_KEY] + [
    f"{role}_{name}" for role in ("head", "tail") for name in ("entity", "name", "type")
]
_SCORE_ORDER = ["-score", "bag", "relation"]


class FactJoiner:
    """Groups instances into bags, scores each bag, and ranks the resulting facts."""

    def __init__(self, model: Model, fact_builder: FactBuilder) -> None:
        self._model, self._fact_builder = model, fact_builder
        self._key_matcher = KeyMatcher(model.relations)
        self._is_symmetric = np.array([bool(relation.symmetric) for relation in model.relations])

    def join_instances(
        self,
        tables: Iterable[pa.Table],
        thresholds: FloatArray,
        rejected_keys: set[str],
        counts: Counter[str],
        trace: JoinTrace | None = None,
    ) -> Iterator[tuple[int, Fact]]:
        """Yield each fact with its `group_index`, by descending score, and update `counts`.

        `tables` have the columns of `ScoredShard.instances`, and `group_index`. Instances of
        different groups never share a bag.
        """

        def record(rows: Iterable[pa.Table], outcome: Outcome) -> Iterable[pa.Table]:
            """Trace `outcome` for the facts of `rows` that the next filter drops."""
            return trace.record_facts(rows, outcome) if trace else rows

        bags = map(
            _filter_candidate_bags, rebatch_by_group(_group_into_bags(tables, counts), "bag")
        )
        facts = (self._score_bags(rows, thresholds, trace) for rows in bags if len(rows))
        by_pair = rank_within_groups(
            record(facts, "duplicate"),
            ["group_index", "relation", "first_key", "second_key"],
            _SCORE_ORDER,
        )
        unique_facts = (rows.filter(ranks == 0) for rows, ranks in by_pair)
        if rejected_keys:  # Before the ranking, so that a rejected fact causes no conflict.
            unique_facts = (
                self._drop_rejected(rows, rejected_keys, counts)
                for rows in record(unique_facts, "rejected_in_review")
            )
        by_head = rank_within_groups(
            record(unique_facts, "fact"), ["group_index", "relation", "head_key"], _SCORE_ORDER
        )
        ranked_facts = (rows.append_column("rank", pa.array(ranks + 1)) for rows, ranks in by_head)
        for rows in sort_tables(ranked_facts, _SCORE_ORDER):
            for row in rows.to_pylist():
                yield row["group_index"], self._fact_builder.build_fact(row, row["rank"])

    def _score_bags(
        self, instances: pa.Table, thresholds: FloatArray, trace: JoinTrace | None
    ) -> pa.Table:
        """Return the fact rows of `instances`, which holds complete, contiguous bags."""
        is_bag_start = find_group_starts(to_int_array(instances["bag"]))
        bags = build_bags(instances, is_bag_start, instances, np.arange(len(instances)))
        buffer = np.frombuffer(bytearray().join(instances["outputs"].to_pylist()), np.float32)
        outputs = buffer.reshape(len(instances), -1, len(thresholds))
        bag_scores = self._model.score_bags(bags, outputs[:, :-1])
        if trace:
            trace.record_bag_scores(instances.select(BAG_KEY).filter(is_bag_start), bag_scores)
        facts = select_fact_rows(bags, bag_scores, outputs[:, -1], thresholds)

        first_rows = np.flatnonzero(is_bag_start)[to_int_array(facts["bag_index"])]
        bag_rows = instances.select(_BAG_COLUMNS).take(first_rows)
        head, tail = bag_rows["head_key"], bag_rows["tail_key"]
        is_symmetric = pa.array(self._is_symmetric[to_int_array(facts["relation"])])
        is_swapped = pc.and_(is_symmetric, pc.greater(head, tail))
        columns = {
            **{name: table[name] for table in (facts, bag_rows) for name in table.column_names},
            # A symmetric fact and its inverse have the same two keys.
            "first_key": pc.if_else(is_swapped, tail, head),
            "second_key": pc.if_else(is_swapped, head, tail),
        }
        return pa.table(columns)

    def _drop_rejected(
        self, rows: pa.Table, rejected_keys: set[str], counts: Counter[str]
    ) -> pa.Table:
        facts = map(self._fact_builder.build_fact, rows.to_pylist())
        keys = map(self._key_matcher.build_lookup_keys, facts)
        is_allowed = np.fromiter(map(rejected_keys.isdisjoint, keys), np.bool_)
        counts["skipped_as_rejected_in_review"] += int(np.sum(~is_allowed))
        return rows.filter(is_allowed)


def _group_into_bags(tables: Iterable[pa.Table], counts: Counter[str]) -> Iterator[pa.Table]:
    """Yield up to `MAX_BAG_SIZE` instances of each pair, contiguously and candidates first.

    The added column `bag` is the `instance_index` of the bag's first row.
    """

    def add_instance_indices() -> Iterator[pa.Table]:
        offset = 0
        for rows in tables:
            yield rows.append_column("instance_index", pa.array(offset + np.arange(len(rows))))
            offset += len(rows)

    last_bag = 0  # A bag may continue in the next table.
    for rows, ranks in rank_within_groups(
        add_instance_indices(),
        ["group_index", *BAG_KEY],
        ["-is_candidate", "instance_index"],
    ):
        new_bags = to_int_array(rows["instance_index"])[ranks == 0]
        bags = np.append(last_bag, new_bags)[np.cumsum(ranks == 0)]
        last_bag = bags[-1]
        counts["pairs_over_the_cap"] += int(np.sum(ranks >= MAX_BAG_SIZE))
        yield rows.append_column("bag", pa.array(bags)).filter(ranks < MAX_BAG_SIZE)


def _filter_candidate_bags(rows: pa.Table) -> pa.Table:
    """Keep the bags that have a candidate instance, and drop the duplicates of a sentence."""
    keys = [to_int_array(rows[name]) for name in ("tail_start", "head_start", "key", "bag")]
    order, bags = np.lexsort(keys), keys[-1]
    is_first_occurrence = np.zeros(len(rows), np.bool_)
    is_first_occurrence[order[find_group_starts(*(column[order] for column in keys))]] = True
    candidate_bags = bags[to_int_array(rows["is_candidate"]) > 0]
    return rows.filter(is_first_occurrence & np.isin(bags, candidate_bags))
