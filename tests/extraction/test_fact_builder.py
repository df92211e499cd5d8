import numpy as np
import pyarrow as pa
import pytest

from relmine import Entity, Evidence
from relmine.data.bags import NIL_ENTITY, NIL_VALUE, Bags, create_empty_labels
from relmine.data.relations import Relation
from relmine.extraction.fact_builder import MAX_EVIDENCE_COUNT, FactBuilder, select_fact_rows
from relmine.models.known_facts import KnownFacts, save_known_facts

FOUNDED = Relation("founded", "founded in", single_valued=True)
IDS, LABELS = ["ex:Telk", "2004", "ex:Norva"], ["Telk", None, "Norva"]
THRESHOLDS = np.array([0.5], np.float32)


@pytest.fixture
def known_facts(tmp_path):
    save_known_facts(pa.table({"head": [0], "relation": ["founded"], "tail": [1]}), tmp_path)
    return KnownFacts(tmp_path, {"2004": 1})


def select_rows(head, bag_score, instance_scores):
    """Return the fact rows of one bag, whose instance `i` is in the document `str(i)`."""
    indices = np.arange(len(instance_scores))
    bags = Bags(
        head=np.array([head]),
        tail=np.array([1]),
        labels=create_empty_labels(1),
        sentences=pa.Table.from_pylist(
            [{"doc": str(i), "start": 9, "text": "a b"} for i in indices]
        ),
        bag=np.zeros_like(indices),
        sentence=indices,
        spans=np.tile([0, 1, 2, 3], (len(indices), 1)),
    )
    scores = (np.float32([[bag_score]]), np.float32(instance_scores)[:, None])
    return select_fact_rows(bags, *scores, THRESHOLDS).to_pylist()


@pytest.mark.parametrize(
    ("bag_score", "instance_scores", "expected_docs"),
    [
        (0.25, [0.75], []),
        (0.5, [0.125, 0.25], ["1"]),
        (0.5, [0.5, 0.25, 0.75], ["2", "0"]),
        (0.5, [0.75] * 9, list(map(str, range(MAX_EVIDENCE_COUNT)))),
    ],
)
def test_evidence_is_best_instance_and_others_above_threshold(
    bag_score, instance_scores, expected_docs
):
    rows = select_rows(0, bag_score, instance_scores)
    assert [evidence["doc"] for row in rows for evidence in row["evidence"]] == expected_docs


@pytest.mark.parametrize(
    ("head", "expected_head", "expected_status"),
    [(0, Entity("ex:Telk", "Telk"), "known"), (NIL_ENTITY, Entity(None, "Zeze"), "new")],
)
def test_fact_has_entities_status_and_evidence(known_facts, head, expected_head, expected_status):
    builder = FactBuilder([FOUNDED], IDS, LABELS, known_facts, "fingerprint")
    (row,) = select_rows(head, 0.75, [0.5])
    fact = builder.build_fact(row | {"head_name": "Zeze", "tail_kind": "number"})
    assert (fact.head, fact.tail) == (expected_head, Entity("2004", "2004"))
    assert (fact.score, fact.status, fact.model) == (0.75, expected_status, "fingerprint")
    assert fact.evidence == (Evidence("0", "a b", 9, (0, 1), (2, 3), 0.5),)


@pytest.mark.parametrize(
    ("head", "tail_date", "rank", "expected"),
    [
        (0, "2004-03-12", 2, "known"),
        (0, "2005-03-12", 1, "conflict"),
        (2, "2004-03-12", 1, "new"),
        (2, "2004-03-12", 2, "conflict"),
    ],
)
def test_date_status_matches_less_precise_kb_date(known_facts, head, tail_date, rank, expected):
    assert known_facts.get_status(head, FOUNDED, NIL_VALUE, rank, tail_date) == expected
