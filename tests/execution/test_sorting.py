import random
from collections import Counter

import pyarrow as pa
import pytest

from relmine.execution.sorting import rank_within_groups, rebatch_by_group


def split_into_tables(rows, size):
    return [
        pa.Table.from_pylist(rows[offset : offset + size]) for offset in range(0, len(rows), size)
    ]


@pytest.mark.parametrize("max_bytes", [100, 1 << 20])
def test_ranks_are_the_same_in_memory_and_on_disk(monkeypatch, max_bytes):
    monkeypatch.setattr("relmine.execution.sorting._MAX_IN_MEMORY_BYTES", max_bytes)
    monkeypatch.setattr("relmine.execution.sorting._BATCH_ROWS", 4)
    rng = random.Random(0)
    rows = [{"name": rng.choice(["a", "B", "é", "李"]), "score": rng.random()} for _ in range(60)]
    group_sizes, expected = Counter(), []
    for row in sorted(rows, key=lambda row: (row["name"], -row["score"])):
        expected.append((row, group_sizes[row["name"]]))
        group_sizes[row["name"]] += 1
    ranked = rank_within_groups(split_into_tables(rows, 7), ["name"], ["-score"])
    assert [
        pair for table, ranks in ranked for pair in zip(table.to_pylist(), ranks, strict=True)
    ] == expected


@pytest.mark.parametrize("size", [1, 3, 50])
def test_rebatching_never_splits_a_group(size):
    group_ids = [5] * 7 + [2] + [9] * 2 + [1] * 10 + [3]
    tables = rebatch_by_group(split_into_tables([{"n": n} for n in group_ids], size), "n")
    batches = [table["n"].to_pylist() for table in tables]
    assert [n for batch in batches for n in batch] == group_ids
    assert sum(len(set(batch)) for batch in batches) == 5
    assert (len(batches) > 1) == (size < len(group_ids))
