"""Reading labelled rows, and splitting them."""

import json

import pytest
from world import get_rows_with_ids

import relmine
from relmine import RelmineError
from relmine.importers.rows import read_rows


def format_row(head, tail, relation="r"):
    return json.dumps(
        {
            "text": f"{head} met {tail}",
            "h": {"id": head, "pos": [0, len(head)]},
            "t": {"id": tail, "pos": [len(head) + 5, len(head + tail) + 5]},
            "relation": relation,
        }
    )


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "So Ada Voss left York .", "h": {"id": "a", "pos": [3, 11]},'
        ' "t": {"id": "b", "pos": [17, 21]}, "relation": "left"}',
        "{'token': ['So', 'Ada', 'Voss', 'left', 'York', '.'], 'h': {'id': 'a', 'pos': (1, 3)},"
        " 't': {'id': 'b', 'pos': [4, 5]}, 'relation': 'left'}",
        "a\tb\tAda_Voss\tYork\tleft\tSo Ada_Voss left York . ###END###",
        "a b Ada_Voss York left So Ada_Voss left York . ###END### ",
    ],
)
def test_each_row_format_parses_to_the_same_row(write, line):
    ((_, row),) = read_rows(write("rows", line))
    assert row == (
        "So Ada Voss left York .",
        ("a", "Ada Voss", 3, 11),
        ("b", "York", 17, 21),
        "left",
    )


def test_nyt_name_prefers_a_whole_word_match(write):
    line = "a\tb\tYork_Minster\tYork\tin\tYork_Minster in Yorkshire stands in York ###END###"
    ((_, row),) = read_rows(write("rows", line))
    assert row.tail.start == 36


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (format_row("a", "b").replace("[6, 7]", "[6, 70]"), r'"t" has pos \[6, 70\].*7 characters'),
        ("{'h': print('ran')}", "neither JSON nor a Python literal"),
        ('{"text": "a"}', 'no "h"'),
        ("just some words in a line of text", "neither an OpenNRE"),
    ],
)
def test_invalid_row_is_rejected_with_its_line_number(write, capsys, line, message):
    with pytest.raises(RelmineError, match=f"rows:2: {message}"):
        list(read_rows(write("rows", f"{format_row('a', 'b')}\n{line}")))
    assert capsys.readouterr().out == ""


def test_dev_is_split_from_train_and_shared_pairs_are_reported(write, tmp_path, progress):
    rows = [format_row(f"h{i}", f"t{i}") for i in range(200)] + [format_row("h0", "t0", "more")]
    files = {"train": write("train", "\n".join([*rows, format_row("x", "y")]))}
    files["test"] = write(
        "test", "\n".join([format_row("y", "x"), format_row("u", "v", "no_relation")])
    )
    run = relmine.import_bags(**files, out=tmp_path / "run", progress=progress)
    bags = {(bag["head"], bag["tail"]): bag for bag in get_rows_with_ids(run, "bags")}
    assert 10 < run.funnel["dev_bags"] < 30
    assert bags["h0", "t0"]["labels"] == ["more", "r"]
    assert bags["u", "v"]["labels"] == []
    assert ("x", "y") not in bags
    assert "in more than one split: 1." in progress.notes[0]
    shared_run = relmine.import_bags(**files, out=tmp_path / "run", keep_shared=True)
    assert len(shared_run.table("bags")) == len(bags) + 1


def test_dev_fraction_sets_the_size_of_dev(write, tmp_path):
    train = write("train", "\n".join(format_row(f"h{i}", f"t{i}") for i in range(200)))
    test = write("test", format_row("x", "y"))
    run = relmine.import_bags(train=train, test=test, out=tmp_path / "run", dev_fraction=0.5)
    assert 80 < run.funnel["dev_bags"] < 120


def test_gids_has_the_expected_test_bags_and_facts(data, tmp_path):
    gids = data / "gids"
    run = relmine.import_bags(train=gids / "dev.tsv", test=gids / "test.tsv", out=tmp_path / "run")
    assert (run.funnel["test_bags"], run.funnel["test_facts"]) == (3247, 2448)
