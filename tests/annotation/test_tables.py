import pytest

from relmine import RelmineError
from relmine.annotation.tables import read_label_table, write_table


def test_filled_in_table_returns_the_cells_that_were_written(tmp_path):
    path = tmp_path / "labels.csv"
    rows = [["=Ada", "born_in", 'Kiel, "DE"'], ["Ben", "born_in", "Graz"]]
    write_table(path, ["vote", "head", "relation", "tail"], rows)
    assert list(read_label_table(path)) == []
    path.write_bytes(path.read_bytes().replace(b",'=Ada", b"No,'=Ada"))
    (annotation,) = read_label_table(path)
    assert (annotation.number, annotation.answer) == (2, "reject")
    assert [annotation.fact[role] for role in ("head", "relation", "tail")] == rows[0]


def test_label_table_without_a_vote_column_accepts_each_row(write):
    path = write("labels.csv", "subject,predicate,object,worker\nAda,born_in,Kiel,w1\n")
    (annotation,) = read_label_table(path)
    assert (annotation.answer, annotation.reviewer) == ("accept", "w1")


@pytest.mark.parametrize("row", ["Ada,born_in,Kiel,skip", "Ada,,Kiel,yes"])
def test_invalid_label_row_reports_its_line(write, row):
    with pytest.raises(RelmineError, match=r"labels.csv:2: a row needs"):
        list(read_label_table(write("labels.csv", f"head,relation,tail,vote\n{row}\n")))
