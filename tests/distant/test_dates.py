"""Dates in text align with KB dates of another precision or calendar."""

import json

import pytest
from world import write_texts

import relmine
from relmine.kb.triples import LABEL, XSD

WD, WDT = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
NAMES = [
    f"{first} {last}"
    for first in ("Orlix", "Telk", "Norva")
    for last in ["Mill", "Abbey", "Hall", "Works", "Guild", "Tower"]
]


def align_dates(kb, phrases, tmp_path):
    """Return the run, and for each phrase its bag's tail if labelled, "NA", or None."""
    sentences = [
        f"{name} was founded {phrase}." for name, phrase in zip(NAMES, phrases, strict=False)
    ]
    text = write_texts(tmp_path / "text.jsonl", sentences)
    run = relmine.align(kb=kb, text=text, out=tmp_path / "run", workers=1)
    names = run.table("entities")["name"].to_pylist()
    outcomes = {
        names[bag["head"]]: names[bag["tail"]] if bag["labels"] else "NA"
        for bag in run.table("bags").to_pylist()
    }
    return run, [outcomes.get(name) for name in NAMES[: len(phrases)]]


@pytest.fixture
def write_truthy(write):
    def write_truthy(dates):
        lines = (
            f'<{WD}Q{index}> <{LABEL}> "{name}"@en .\n'
            f'<{WD}Q{index}> <{WDT}P571> "{date}T00:00:00Z"^^<{XSD}dateTime> .\n'
            for index, (name, date) in enumerate(zip(NAMES, dates, strict=False), 100)
        )
        return write("kb.nt", "".join(lines))

    return write_truthy


def test_truthy_dates_align_at_each_precision(write_truthy, tmp_path):
    cases = [
        ("2004-01-01", "in 2004", "2004"),
        ("2004-01-01", "on 1 January 2004", "2004"),
        ("2004-01-01", "in March 2004", "2004"),
        ("2004-01-01", "in 2005", "NA"),
        ("2004-03-01", "in March 2004", "2004-03-01"),
        ("2004-03-01", "on 1 March 2004", "2004-03-01"),
        ("2004-03-12", "on 12 March 2004", "2004-03-12"),
        ("2004-03-12", "on 25 March 2004", "NA"),
        ("2004-03-12", "in 2004", None),
        ("2004-03-12", "in March 2004", None),
        ("-0411-01-01", "in 412 BC", "-412"),
        ("-0411-01-01", "in 412", "NA"),
        ("0874-06-13", "on 9 June 874", "0874-06-13"),
        ("0874-06-13", "on 10 June 874", "NA"),
        ("1917-11-07", "on 25 October 1917", "1917-11-07"),
        ("-0043-03-13", "on 15 March 44 BC", "-0044-03-13"),
    ]
    dates, phrases, expected = zip(*cases, strict=True)
    run, outcomes = align_dates(write_truthy(dates), phrases, tmp_path)
    assert outcomes == list(expected)
    assert run.funnel["facts"] == len(cases)
    assert run.funnel["pairs_with_a_less_precise_date"] == 2


def test_kb_of_years_aligns_with_full_dates(write_truthy, tmp_path):
    phrases = ["in 2004", "on 1 January 2004", "in May 2004"]
    _, outcomes = align_dates(write_truthy(["2004-01-01"] * 3), phrases, tmp_path)
    assert outcomes == ["2004"] * 3


def test_wikidata_json_dates_align_or_are_counted(write, tmp_path):
    gregorian, julian = WD + "Q1985727", WD + "Q1985786"
    cases = [
        ("-0412-00-00", 9, julian, "in 412 BC", "-412"),
        ("+0874-06-09", 11, julian, "on 9 June 874", "0874-06-09"),
        ("+1700-02-29", 11, julian, "on 29 February 1700", "1700-02-29"),
        ("+1950-03-00", 10, gregorian, "in March 1950", "1950-03"),
        ("+1950-03-01", 10, gregorian, "on 12 March 1950", "1950-03"),
        ("+00000001950-01-01", 9, gregorian, "in 1950", "1950"),
        ("+1900-00-00", 7, gregorian, "long ago", None),
    ]
    lines = []
    for index, (time, precision, calendar, _, _) in enumerate(cases):
        value = {"time": f"{time}T00:00:00Z", "precision": precision, "calendarmodel": calendar}
        claims = {"P571": [{"mainsnak": {"datavalue": {"type": "time", "value": value}}}]}
        labels = {"en": {"value": NAMES[index]}}
        entity = {"type": "item", "id": f"Q{100 + index}", "labels": labels, "claims": claims}
        lines.append(json.dumps(entity))
    kb = write("kb.json", "\n".join(lines))
    run, outcomes = align_dates(kb, [case[3] for case in cases], tmp_path)
    assert outcomes == [case[4] for case in cases]
    assert run.funnel["text_values"] == 1


def test_matching_a_date_keeps_the_pair_in_its_split(write_truthy, tmp_path):
    phrases, splits = ["on 12 March 2004"] * len(NAMES), []
    for year in (2004, 1999):
        dates = [f"{year}-01-01"] * (len(NAMES) - 1) + ["2004-03-12"]
        run, _ = align_dates(write_truthy(dates), phrases, tmp_path)
        ids = run.table("entities")["id"].to_pylist()
        splits.append({ids[bag["head"]]: bag["split"] for bag in run.table("bags").to_pylist()})
    assert splits[0] == splits[1]
    assert len(set(splits[0].values())) > 1
