import numpy as np
import pyarrow as pa

from relmine.data.bags import SPAN_COLUMNS, Bags, take_rows
from relmine.data.training_set import TrainingSet


def test_bags_load_from_over_2_gib_of_text():
    # All chunks share one buffer, so the column occupies 16 MiB.
    chunk = pa.array(["Ada met Ben.", "x" * 2**24])
    sentences = pa.table({"sentence": np.arange(280), "text": pa.chunked_array([chunk] * 140)})
    bags = pa.table({"bag": [0], "head": [0], "tail": [1], "labels": [["met"]]})
    spans = {name: [offset] * 2 for name, offset in zip(SPAN_COLUMNS, (0, 3, 8, 11), strict=True)}
    instances = pa.table({"bag": [0, 0], "sentence": [0, 278], **spans})
    training_set = TrainingSet.from_bags(Bags.from_tables(bags, instances, sentences))
    for loaded in (
        training_set.bags,
        training_set.append_bags(training_set).bags.select_bags(np.array([1])),
    ):
        assert loaded.sentences["text"].type == pa.large_string()
        assert loaded.sentences["text"].to_pylist() == ["Ada met Ben."] * 2


def test_take_rows_keeps_order_and_repeats():
    table = pa.table({"text": pa.chunked_array([["a", "b"], ["c", "d"]])})
    assert take_rows(table, np.array([3, 0, 3]))["text"].to_pylist() == ["d", "a", "d"]
    assert len(take_rows(table, np.empty(0, np.int64))) == 0
