import numpy as np
import pyarrow as pa
import pytest
from reviews import copy_saved_run

from relmine.data.bags import Bags, create_empty_labels
from relmine.training.leak_guard import LeakGuard


@pytest.fixture
def run(tmp_path):
    return copy_saved_run(tmp_path / "run")


def is_held_out(run, entities, text="An unseen sentence.", spans=(0, 2, 3, 9)):
    bags = Bags(
        head=np.array([0]),
        tail=np.array([1]),
        labels=create_empty_labels(1),
        sentences=pa.table({"text": [text]}),
        bag=np.array([0]),
        sentence=np.array([0]),
        spans=np.array([spans]),
    )
    table = pa.table({"id": ["x", "y"], "name": ["X", "Y"]} | entities)
    return LeakGuard(run).find_held_out(bags, table, per_document=False).item()


@pytest.mark.parametrize("column", ["id", "name"])
@pytest.mark.parametrize("split", ["train", "dev", "test"])
def test_pair_matches_by_id_or_name_in_either_order(run, split, column):
    bags = run.bags(split)
    ids = run.table("entities")["id"].take([bags.head[0], bags.tail[0]]).to_pylist()
    for pair in (ids, ids[::-1]):
        assert is_held_out(run, {column: pair}) == (split != "train")


def test_pair_with_other_names_matches_by_its_mention_offsets(run):
    bags = run.bags("test")
    text, spans = bags.sentences["text"][bags.sentence[0]].as_py(), bags.spans[0]
    assert is_held_out(run, {}, text, spans)
    assert not is_held_out(run, {}, text, spans + 1)
