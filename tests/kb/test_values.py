"""Parsing dates and numbers in cells, typed literals and text."""

from itertools import accumulate

import pytest

import relmine
from relmine import RelmineError
from relmine.kb.cells import interpret_cell, is_spreadsheet_error
from relmine.kb.triples import XSD
from relmine.lang.language import get_language
from relmine.lang.values import DATE, NUMBER

ENGLISH_PARSER = get_language("en").value_parser
INCEPTION = "http://www.wikidata.org/prop/direct/P571"


@pytest.fixture
def read_values(write, read_kb):
    """Load one TSV file for each list of (relation, cell), and return each cell's value."""

    def read_values(*files, lang="en"):
        paths, cells = [], {}
        for file_index, rows in enumerate(files):
            lines = ["head\trelation\ttail"]
            for relation, cell in rows:
                cells[head := f"Firm {len(cells)}"] = cell
                lines.append(f"{head}\t{relation}\t{cell}")
            paths.append(write(f"kb{file_index}.tsv", "\n".join(lines)))
        kb = read_kb(paths, lang=lang)
        tails = {head: tail for head, _, tail in kb.facts}
        assert kb.bad_lines.count == len(cells) - len(tails)
        return [tails.get(head) for head in cells]

    return read_values


def test_cells_in_spreadsheet_notations_are_values(read_values):
    expected = {
        "1.2505E+03": "1250.5",
        "1,2505E+03": "1250.5",
        "1.250E+03": "1250",
        "5E-02": "0.05",
        "1.250,5": "1250.5",
        "1,250.50": "1250.5",
        "1\xa0250,5": "1250.5",
        "1'250.5": "1250.5",
        "12,50,000": "1250000",
        "$1,250": "1250",
        "-$1,250.00": "-1250",
        "($1,250)": "-1250",
        "US$ 1.5 million": "1500000",
        "1.250,50 €": "1250.5",
        "EUR 1250": "1250",
        "12.5%": "12.5",
        "12.50-": "-12.5",
        "４８，０００．５": "48000.5",
        "−40": "-40",
        "+1250": "1250",
        ".5": "0.5",
        "4-Jul-71": "1971-07-04",
        "04 Jul 09": "2009-07-04",
        "4/Jul/71": "1971-07-04",
        "Jul-71": "1971-07",
        "July 1971": "1971-07",
        "1971-07": "1971-07",
        "1971-07-00": "1971-07",
        "1971-00-00": "1971",
        "Sunday, July 4, 1971": "1971-07-04",
        "7/24/71 12:00 AM": "1971-07-24",
        "04.07.71": "1971-07-04",
        "1971-07-04 00:00:00+00": "1971-07-04",
        "-0412": "-412",
        "412 BC": "-412",
        "+0874-06-09": "0874-06-09",
        "-0044-03-15": "-0044-03-15",
        "1700-02-29": "1700-02-29",
        "2004-01-01": "2004-01-01",
        "2004-01-01T00:00:00Z": "2004",
    }
    values = read_values([("amount", cell) for cell in expected])
    assert dict(zip(expected, values, strict=True)) == expected


@pytest.mark.parametrize(
    "cell",
    [
        *("007", "0412", "1E5", "3M", "4711-03", "1.2.10", "10.0.0.1", "(1999)"),
        *("+4712345678", "4-Jul", "Jul-04", "TOP 10", "50 Cent", "1234-56-78", "555-0100"),
    ],
)
def test_ids_and_names_are_not_values(cell):
    assert interpret_cell(cell, "", "r", ENGLISH_PARSER) == {}


def test_column_determines_the_convention(read_values):
    cases = [
        ([("area", "48.000"), ("area", "310,75")], "48000"),
        ([("staff", "48.000"), ("area", "310,75"), ("mass", "1.2505E+03")], "48000"),
        ([("staff", "48.000"), ("sales", "1.200.000")], "48000"),
        ([("mass", "1,250"), ("area", "310,75")], "1.25"),
        ([("price", "$1,250"), ("area", "310,75")], "1250"),
        ([("mass", "1.250"), ("mass", "0.5"), ("area", "310,75")], "1.25"),
        ([("mass", "1.250"), ("mass", "0.5"), ("mass", "310,75")], None),
        ([("staff", "48,000")], "48000"),
        ([("born", "03-04-2011"), ("born", "25-12-1960")], "2011-04-03"),
        ([("born", "03/04/2011"), ("died", "12/25/1960")], "2011-03-04"),
        ([("born", "3/4/11"), ("born", "25/12/60"), ("died", "12/25/1960")], "2011-04-03"),
        ([("born", "03/04/2011"), ("born", "25/12/1960"), ("born", "12/25/1960")], None),
        ([("born", "03-04-2011"), ("born", "1960-12-25")], None),
        ([("born", "03.04.2011"), ("born", "12.25.1960"), ("born", "11.30.1961")], "2011-03-04"),
        ([("born", "31/02/1950"), ("born", "1960-12-25")], None),
        ([("born", "0000-00-00"), ("born", "1960-12-25")], None),
    ]
    files, expected = zip(*cases, strict=True)
    values, offsets = read_values(*files), accumulate(map(len, files[:-1]), initial=0)
    assert tuple(values[offset] for offset in offsets) == expected


def test_season_is_an_entity_unless_its_column_has_months(write, read_kb):
    rows = ["Telk,won,2011-12", "Norva,won,2013-14", "Telk,opened,2010-11", "Norva,opened,1998-04"]
    assert set(read_kb(write("kb.csv", "\n".join(rows))).names) == {
        "Telk",
        "Norva",
        "2011-12",
        "2013-14",
    }


def test_convention_is_determined_per_file(read_values):
    german = [("area", "48.000"), ("area", "310,75"), ("on", "03/04/2011"), ("on", "25/12/1960")]
    american = [("area", "48.000"), ("area", "310.75"), ("on", "03/04/2011")]
    values = read_values(german, american)
    assert values[::2] == ["48000", "2011-04-03", "48", None]


def test_values_in_a_csv_of_extracted_facts_are_values(write, read_kb):
    rows = [f"Ada,born,{cell},{cell}" for cell in ("'-0044-03-15", "1950-03", '"1,250"')]
    kb = read_kb(write("kb.csv", "\n".join(["head,relation,tail,tail_name", *rows])))
    assert {tail for _, _, tail in kb.facts} == {"-0044-03-15", "1950-03", "1250"}
    assert set(kb.names) == {"Ada"}


def test_language_is_the_default_convention(read_values):
    assert read_values([("staff", "48.000")], lang="de") == ["48000"]


def test_ambiguous_date_is_skipped_and_located(write):
    rows = [f"Firm {index},founded,1950-03-{index + 1:02d}" for index in range(25)]
    path = write("kb.csv", "\n".join([*rows, "Orlix,founded,03-04-2011"]))
    summary = relmine.kb(path)
    assert (summary.facts, summary.skipped) == (25, 1)
    assert summary.bad_lines[0].startswith(f'{path}:26: "03-04-2011"')
    with pytest.raises(RelmineError, match=r"kb.csv:26: .*day or the month"):
        relmine.kb(path, strict=True)


def test_spreadsheet_errors_are_skipped(write):
    errors = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#N/A", "#SPILL!"]
    errors += ["#ERROR!", "#WERT!", "#¡DIV/0!", "#¿NOMBRE?", "#ЗНАЧ!", "Err:502", "########"]
    assert all(map(is_spreadsheet_error, errors))
    rows = [f"Firm {index},margin,{cell}" for index, cell in enumerate([*range(30), *errors])]
    summary = relmine.kb(write("kb.csv", "\n".join([*rows, "#REF!,margin,3", "Telk,tag,#MeToo"])))
    assert (summary.facts, summary.skipped) == (31, len(errors) + 1)


@pytest.mark.parametrize(
    ("lexical", "datatype", "expected"),
    [
        ("2004-01-01T00:00:00Z", "dateTime", "2004"),
        ("2004-03-01T00:00:00Z", "dateTime", "2004-03-01"),
        ("2004-01-01", "date", "2004-01-01"),
        ("-0411-01-01T00:00:00Z", "dateTime", "-412"),
        ("-0043-03-13T00:00:00Z", "dateTime", "-0044-03-13"),
        ("-0412", "gYear", "-412"),
        ("0874", "gYear", "874"),
        ("1923+02:00", "gYear", "1923"),
        ("1923-01-01T00:00:00+02:00", "gYear", "1923"),
        ("2011-12", "gYearMonth", "2011-12"),
        ("48.000", "decimal", "48"),
        ("1" * 40, "integer", "1" * 40),
    ],
)
def test_typed_literal_is_normalized(lexical, datatype, expected):
    ((_, value),) = interpret_cell(lexical, XSD + datatype, INCEPTION, ENGLISH_PARSER).values()
    assert value == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She died in 412 BC.", {"412 BC": "-412"}),
        ("In 44 B.C.E. Rome grew.", {"44 B.C.E.": "-44"}),
        ("It dates from 10,000 BCE.", {"10,000 BCE": "-10000"}),
        ("Orla (480–412 BC) ruled.", {"480": "-480", "412 BC": "-412"}),
        ("He fell on 15 March 44 BC.", {"15 March 44 BC": "-0044-03-15"}),
        ("He died on 9 June 874 in Metz.", {"9 June 874": "0874-06-09"}),
        ("He died on June 9, 874.", {"June 9, 874": "0874-06-09"}),
        ("It fell on 24 August AD 79.", {"24 August AD 79": "0079-08-24"}),
        ("It opened in March 2004.", {"March 2004": "2004-03"}),
        ("It opened in Sept. of 2004.", {"Sept. of 2004": "2004-09"}),
        ("On June 9, 300 people marched.", {"9": "9", "300": "300"}),
        ("They march 2000 miles.", {"2000": "2000"}),
        ("In 2010 BC Ferries grew.", {"2010": "2010"}),
    ],
)
def test_dates_are_parsed_in_text(text, expected):
    assert {
        text[start:end]: value for start, end, _, value in ENGLISH_PARSER.find_values(text)
    } == expected


def test_long_text_without_spaces_is_scanned():
    assert [value for *_, value in ENGLISH_PARSER.find_values("東" * 200_000 + "1950年3月")] == [
        "1950-03"
    ]


def test_eras_are_parsed_in_other_languages():
    assert get_language("de").value_parser.parse_value("412 v. Chr.") == (NUMBER, "-412")
    assert get_language("fr").value_parser.parse_value("15 mars 44 av. J.-C.") == (
        DATE,
        "-0044-03-15",
    )


def test_date_yields_its_year_if_only_numbers_are_requested():
    assert list(ENGLISH_PARSER.find_values("on 12 March 2004", [NUMBER])) == [
        (12, 16, NUMBER, "2004")
    ]
    assert list(ENGLISH_PARSER.find_values("in 2004", [DATE])) == []
