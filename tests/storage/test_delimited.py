import pytest

from relmine.storage.delimited import read_rows

TEXT = "Norva bought Telk, a maker of looms, last year."


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_commas_in_prose_are_not_the_separator(write, separator):
    rows = [["id", "text"], ["1", TEXT]]
    path = write("a.csv", "".join(separator.join(row) + "\n" for row in rows))
    assert [cells for _, cells in read_rows(path)[1]] == rows
