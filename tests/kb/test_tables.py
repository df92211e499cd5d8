"""Reading CSV and TSV files of triples."""

import pytest

import relmine
from relmine import RelmineError, Settings

EXPECTED_FACTS = {("Ada Voss", "founded", "Café, Ltd"), ("007", "works_for", "NA")}
ROWS = 'Ada Voss,founded,"Café, Ltd"\n007,works_for,NA\n'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (ROWS, "utf-8"),
        ("head,relation,tail\n" + ROWS, "utf-8-sig"),
        ("Our facts\n\n" + ROWS, "utf-8"),
        (
            "Our facts;;\r\n;;\r\nSUBJECT;Predicate;Object\r\nAda Voss ;founded;Café, Ltd \r\n"
            ";;\r\n007;works_for;NA\r\n",
            "utf-8",
        ),
        ("sep=|\nAda Voss|founded|Café, Ltd\n007|works_for|NA", "utf-8"),
        ('Ada Voss\tfounded\t"Café, Ltd"\n007\tworks_for\tNA\n', "utf-16"),
        (
            'note,target,source,type\n"two\nlines","Café, Ltd",Ada Voss,founded\n,NA,007,works_for',
            "utf-8",
        ),
    ],
)
def test_dialects_and_encodings_give_the_same_facts(write, read_kb, text, encoding):
    kb = read_kb(write("kb.csv", text, encoding))
    assert (kb.facts, kb.bad_lines.count) == (EXPECTED_FACTS, 0)
    assert kb.names["Ada Voss"] == {"Ada Voss"}


def test_relation_case_and_whitespace_are_normalized(write, read_kb):
    kb = read_kb(write("kb.csv", "Ada Voss,founded,A\nAda\xa0 Voss,FOUNDED,B\n"))
    assert kb.facts == {("Ada Voss", "founded", "A"), ("Ada Voss", "founded", "B")}


def test_configured_headers_select_id_and_name_columns(write, read_kb):
    path = write("treats.csv", "Drug,Drug name,Illness\nD001241,aspirin,headache\n")
    columns = {"head": "drug", "head_name": "Drug name", "tail": "Illness"}
    kb = read_kb(path, Settings(columns=columns))
    assert kb.facts == {("D001241", "treats", "headache")}
    assert kb.names["D001241"] == {"aspirin"}
    with pytest.raises(RelmineError, match=r"no header has.*Line 1 has: Drug, Drug name"):
        read_kb(path, Settings(columns={"head": "medicine", "tail": "Illness"}))


def test_relation_in_the_third_column_requires_settings(write, read_kb):
    path = write("kb.tsv", "".join(f"a{index}\tb{index}\tr{index % 2}\n" for index in range(30)))
    with pytest.raises(RelmineError, match="does not look like the relation"):
        read_kb(path)
    kb = read_kb(path, Settings(columns={"head": 1, "tail": 2, "relation": 3}))
    assert ("a3", "r1", "b3") in kb.facts


def test_bad_rows_do_not_affect_other_rows(write):
    rows = ["a,r,b", "c,r", 'd,r,"e', "f,r,g,h", "i,r,j", "k,r,l", "m,r,n"]
    summary = relmine.kb(write("kb.csv", "\n".join(rows)))
    assert (summary.facts, summary.skipped) == (5, 2)
    assert [line.split(":")[1] for line in summary.bad_lines] == ["2", "4"]


@pytest.mark.parametrize(
    "dates",
    [
        ("1950-03-04", "1960-12-25"),
        ("4 March 1950", "25 Dec 1960"),
        ("04/03/1950", "25/12/1960"),
        ("3/4/1950", "12/25/1960"),
        ("1950-03-04 00:00:00", "25.12.1960"),
    ],
)
def test_date_notations_are_normalized(write, read_kb, dates):
    kb = read_kb(write("kb.csv", "Ada,born,{}\nBen,born,{}\n".format(*dates)))
    assert kb.facts == {("Ada", "born", "1950-03-04"), ("Ben", "born", "1960-12-25")}


def test_numeric_ids_are_entities(write, read_kb):
    kb = read_kb(write("kb.csv", "1,knows,2\n1,name,Ada\n2,name,Ben\n2,age,40\n"))
    assert kb.names == {"1": {"Ada"}, "2": {"Ben"}}
    assert kb.facts == {("1", "knows", "2"), ("2", "age", "40")}


@pytest.mark.parametrize("first", ["Ada,founded,Norva, Inc.", "Ada,founded,", "Ada,founded,N/A"])
def test_bad_first_row_is_not_treated_as_a_title(write, first):
    summary = relmine.kb(write("kb.csv", f"{first}\nBen,founded,Telk\nCy,founded,Zed\n"))
    assert (summary.facts, summary.skipped) == (2, 1)


def test_domain_specific_header_is_not_a_fact(write, read_kb):
    kb = read_kb(write("kb.csv", "Person,Relationship,Company\nAda,founded,Telk\n"))
    assert kb.facts == {("Ada", "founded", "Telk")}
    with pytest.raises(RelmineError, match="does not look like the relation"):
        read_kb(write("kb.csv", "name,employer,birthplace\nAda,Telk,York\n"))


def test_label_is_a_name_only_for_an_id(write, read_kb):
    kb = read_kb(write("kb.csv", "Dune,label,Sony Music\nQ1,label,Ada\nQ1,wrote,Dune\n"))
    assert kb.facts == {("Dune", "label", "Sony Music"), ("Q1", "wrote", "Dune")}
    assert kb.names["Q1"] == {"Ada"}


def test_only_multiword_names_are_case_insensitive(write, read_kb):
    kb = read_kb(write("kb.csv", "ada voss,studies,WAS\nAda Voss,studies,Was\n"))
    assert kb.facts == {("Ada Voss", "studies", "WAS"), ("Ada Voss", "studies", "Was")}


def test_configured_headers_do_not_affect_other_tables(write, read_kb):
    files = [write("t.csv", "Drug,Illness\naspirin,pain\n"), write("a.csv", "aspirin,alias,ASA")]
    kb = read_kb(files, Settings(columns={"head": "Drug", "tail": "Illness"}))
    assert kb.names["aspirin"] == {"aspirin", "ASA"}


def test_single_word_name_in_an_uppercase_row_is_case_insensitive(write, read_kb):
    rows = "ADA VOSS,founded,NORVA\nBen Ito,advises,Norva\nGAPDH,ortholog_of,Gapdh\n"
    assert read_kb(write("kb.csv", rows)).facts == {
        ("ADA VOSS", "founded", "Norva"),
        ("Ben Ito", "advises", "Norva"),
        ("GAPDH", "ortholog_of", "Gapdh"),
    }


def test_file_truncated_before_it_is_opened_is_an_error(write, progress):
    first, second = write("a.csv", ROWS), write("b.csv", ROWS)
    progress.advance = lambda *_: second.write_text(ROWS.splitlines()[0])
    with pytest.raises(RelmineError, match=r"b\.csv: the file changed"):
        relmine.kb([first, second], progress=progress)


def test_kb_truncated_during_align_is_an_error(write, progress, tmp_path):
    kb, text = write("kb.csv", ROWS), write("text.txt", "Ada Voss founded Café, Ltd.")
    progress.funnel = lambda *_: kb.write_text(ROWS.splitlines()[0])
    with pytest.raises(RelmineError, match=r"kb\.csv: the file changed"):
        relmine.align(
            kb=kb, text=text, out=tmp_path / "run", relations="founded", progress=progress
        )


def test_hyphen_and_space_spellings_are_one_entity(write, read_kb):
    rows = "Eva-Marie Luz,founded,T-1\nEva Marie Luz,advises,T_1\n"
    assert read_kb(write("kb.csv", rows)).facts == {
        ("Eva Marie Luz", "founded", "T-1"),
        ("Eva Marie Luz", "advises", "T_1"),
    }


@pytest.mark.parametrize("date", ["31 February 1950", '"April 31, 1950"', "29-Feb-71"])
def test_nonexistent_date_with_a_month_name_is_a_bad_line(write, read_kb, date):
    kb = read_kb(write("kb.csv", f"{ROWS}Ada Voss,born,{date}\n"))
    assert (kb.facts, kb.bad_lines.count) == (EXPECTED_FACTS, 1)
