"""Detecting the head, relation and tail columns of a table."""

from itertools import permutations

import pytest

from relmine import RelmineError
from relmine.data.settings.inputs import Columns
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.table import read_table
from relmine.kb.triples import NEGATED, BadLines

FACT = ("Ada", "founded", "Norva")
PEOPLE = [f"{first} {last}" for first in ("Ada", "Ben", "Cy") for last in ("Voss", "Ito", "Lam")]


@pytest.fixture
def read_triples(write):
    def read_triples(text, bad_lines=None, **columns):
        bad_lines = bad_lines or BadLines(strict=True)
        triples = read_table(KbFile(write("founded.csv", text), Columns(**columns), bad_lines))
        return [triple[:3] for triple in triples if triple.kind != NEGATED]

    return read_triples


@pytest.mark.parametrize(
    "text",
    [
        "person,relation,object,source\nAda,founded,Norva,wiki",
        "source,entity1,relation,entity2\nwiki,Ada,founded,Norva",
        "source,subject,predicate,company\nwiki,Ada,founded,Norva",
        "source,person,relation,company,score\nwiki,Ada,founded,Norva,0.9",
        "source,target,subject,predicate,object\nwiki,kb,Ada,founded,Norva",
        "subject,relation,company,from,to\nAda,founded,Norva,2001,2002",
        "source_id,target_id,relation,source\nAda,Norva,founded,wiki",
        "object,relation,person\nNorva,founded,Ada",
        "source,relation,object\nAda,founded,Norva",
        "subject,relation,target\nAda,founded,Norva",
        "subject,property,value,unit\nAda,founded,Norva,",
        "source,source_type,relation,target,target_type\nAda,person,founded,Norva,firm",
        "Person,Company,Relation\nAda,Norva,founded",
        ",head,relation,tail\n0,Ada,founded,Norva",
        "subject,verb,object\nAda,founded,Norva",
        "source,action,target\nAda,founded,Norva",
        "Subjekt;Prädikat;Objekt\nAda;founded;Norva",
        "subject,predicate,object,relation\nAda,founded,Norva,RO:0000001",
        "dataset,source,relation,target\nwiki,Ada,founded,Norva",
        "h,r,t\nAda,founded,Norva",
        "source,target\nAda,Norva",
        "Source,Target,Type,Label\nAda,Norva,Directed,founded",
        "Source,Target,Type,Id,Label,timeset,Weight\nAda,Norva,Undirected,0,founded,,1.0",
        "source,target,type,label\nAda,Norva,founded,",
        "source,target,type,p\nAda,Norva,founded,0.03",
        "id\tnode1\tlabel\tnode2\ne1\tAda\tfounded\tNorva",
        ":START_ID,:END_ID,:TYPE\nAda,Norva,founded",
    ],
)
def test_header_determines_the_columns(read_triples, text):
    assert read_triples(text) == [FACT]


@pytest.mark.parametrize(
    "text",
    [
        "person,relation,target,source\nAda,founded,Norva,wiki",
        "drug,target,relation,source\naspirin,COX1,inhibits,wiki",
        "person,relation,company,from,to\nAda,founded,Norva,2001,2002",
        "person,company,type,start,end\nAda,Norva,founder,2001,2002",
        "person,relation,object,editor\nAda,founded,Norva,Ben",
        "subject,relation,company,target\nAda,founded,Norva,2030",
        "source,relation,object,editor\nAda,founded,Norva,Ben",
        "person,relation,date,city\nAda,born,1950,Oslo",
        "relation,object,source\nfounded,Norva,wiki",
        "person,object,source\nAda,Norva,wiki",
        "head,tail,relation,subject,object\nAda,Norva,founded,Ben,Telk",
        "Source,Target,Type,Weight\nAda,Norva,Directed,1",
        "source,target,type,label\nAda,Norva,business,founded",
        "Employee,Job,City\nAda,engineer,Oslo\nBen,nurse,York",
        "Ada,Norva,Oslo\nBen,Norva,York\nCy,Telk,Lund\nDi,Telk,Bern",
        "Ada,Norva,1950",
        "1950-03-12,born,Ada",
    ],
)
def test_ambiguous_columns_are_rejected(read_triples, text):
    with pytest.raises(RelmineError, match=r"founded\.csv: .*\[columns\]"):
        read_triples(text)


@pytest.mark.parametrize("row_count", [1, 2, 5, 12, 200])
@pytest.mark.parametrize(
    "relations",
    [
        ["founded", "works_for", "advises"],
        ["mentor", "investor"],
        ["WORKS_FOR", "FOUNDED"],
        ["Founder", "Employer"],
        ["P108", "P112"],
        ["arbeitet bei", "gründete"],
    ],
)
def test_headerless_rows_are_read_only_as_head_relation_tail(read_triples, relations, row_count):
    facts = [
        (PEOPLE[index % 9], relations[index % len(relations)], ["Norva", "Telk"][index // 7 % 2])
        for index in range(row_count)
    ]
    for order in permutations(range(3)):
        text = "".join("\t".join(fact[index] for index in order) + "\n" for fact in facts)
        if order == (0, 1, 2):
            assert read_triples(text) == facts
        elif order[1] != 1:
            with pytest.raises(RelmineError, match=r"\[columns\]"):
                read_triples(text)
        head, relation, tail = (order.index(role) + 1 for role in range(3))
        assert read_triples(text, head=head, relation=relation, tail=tail) == facts


@pytest.mark.parametrize(("head_count", "tail_count"), [(12, 12), (1, 12), (3, 12), (12, 2)])
@pytest.mark.parametrize(
    ("head", "relations", "tail"),
    [
        ("e{}", ["r0", "r1", "r2"], "e2{}"),
        ("C001{}", ["RB", "RN", "PAR"], "C002{}"),
        ("10{}", ["0", "1", "2"], "30{}"),
        ("oak.n.0{}", ["_hypernym", "_similar"], "tree.n.0{}"),
    ],
)
def test_id_shapes_identify_the_relation(
    read_triples, head, relations, tail, head_count, tail_count
):
    facts = [
        (
            head.format(index % head_count),
            relations[index % len(relations)],
            tail.format(index % tail_count),
        )
        for index in range(12)
    ]
    assert read_triples("\n".join(map("\t".join, facts))) == facts
    for order in ("{0}\t{2}\t{1}", "{1}\t{0}\t{2}"):
        with pytest.raises(RelmineError, match=r"\[columns\]"):
            read_triples("\n".join(order.format(*fact) for fact in facts))


def test_relation_numbers_may_equal_entity_numbers(read_triples):
    facts = [(str(index), str(index % 3), str(index * 5 % 13)) for index in range(12)]
    assert read_triples("\n".join(map(",".join, facts))) == facts


def test_header_word_in_the_first_fact_is_data(read_triples):
    facts = [("run", "is_a", "verb"), ("dog", "is_a", "noun")]
    assert read_triples("\n".join(map(",".join, facts))) == facts


def test_one_lowercase_head_with_one_relation_is_read(read_triples):
    facts = [("ada", "hobby", tail) for tail in ("golf", "judo", "polo", "yoga", "origami")]
    assert read_triples("\n".join(map(",".join, facts))) == facts


def test_repeated_name_before_lowercase_words_is_not_a_relation(read_triples):
    jobs = "clerk cook driver guard nurse pilot porter tutor welder".split()  # noqa: SIM905
    with pytest.raises(RelmineError, match=r"\[columns\]"):
        read_triples(
            "\n".join(f"{person},Norva,{job}" for person, job in zip(PEOPLE, jobs, strict=True))
        )


@pytest.mark.parametrize("pattern", ["甲{}\t关系{}\t乙{}", "{}\t{}\t10{}"])
def test_repetition_identifies_a_relation_that_spelling_does_not(read_triples, pattern):
    rows = [pattern.format(index + 20, index % 3, index).split("\t") for index in range(12)]
    assert len(read_triples("\n".join("\t".join(row) for row in rows))) == 12
    with pytest.raises(RelmineError, match=r"\[columns\]"):
        read_triples("\n".join(f"{head}\t{tail}\t{relation}" for head, relation, tail in rows))


@pytest.mark.parametrize(
    "text",
    [
        "Norva,founded,Ada",
        "head,relation,tail\nAda,founded,Norva",
        "Facts\n\nsubject,object,predicate,score\nAda,Norva,founded,1",
        "person,relation,object\nAda,founded,Norva",
        "source,target\nAda,Norva",
        "Person,Company,Relation\nAda,Norva,founded",
        "Firm,Role,Person\nNorva,founded,Ada",
    ],
)
def test_header_overrides_column_numbers(read_triples, text):
    assert read_triples(text, head=3, relation=2, tail=1) == [FACT]


def test_column_numbers_that_reverse_an_unknown_header_are_rejected(read_triples):
    text = "Company,Relation,Person\nNorva,founded,Ada"
    with pytest.raises(RelmineError, match="Give the headers instead"):
        read_triples(text, head=3, relation=2, tail=1)
    assert read_triples(text, head="Person", tail="Company") == [FACT]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("person,relation,target,source\nAda,founded,Norva,wiki", {"head": "person"}),
        ("person,relation,target,source\nAda,founded,Norva,wiki", {"head": 1, "tail": 3}),
        ("source,target,type,label\nAda,Norva,business,founded", {"relation": "label"}),
        ("source,target,type,label\nAda,Norva,business,founded", {"relation": 4}),
        ("head,relation,tail\nNorva,founded,Ada", {"head": "tail", "tail": "head"}),
        ("head,tail\nAda,Norva", {"head": "Drug", "tail": "Illness"}),
        ("Ada,Norva,founded", {"relation": 3}),
        ("Norva,founded,Ada", {"head": 3}),
        ("Norva,founded,Ada", {"tail": 1}),
        ("founded,Norva,Ada", {"head": 3}),
        ("Ada,Norva,founded,wiki", {"head": 1, "tail": 2, "relation": 3}),
    ],
)
def test_settings_resolve_an_ambiguity(read_triples, text, columns):
    assert read_triples(text, **columns) == [FACT]


@pytest.mark.parametrize(
    ("column", "affirmed", "negated"),
    [
        ("negated", "false", "true"),
        ("Is Negated", "", "TRUE"),
        ("negation", "0", "1"),
        ("qualifier", "", "NOT"),
        ("polarity", "positive", "negative"),
        ("label", "1", "-1"),
    ],
)
def test_negated_row_is_counted_and_is_not_a_fact(write, read_kb, column, affirmed, negated):
    rows = f"Ada,founded,Norva,{affirmed}\nAda,founded,Telk,{negated}\n"
    kb = read_kb(write("kb.csv", f"subject,predicate,object,{column}\n{rows}"), strict=True)
    assert (kb.facts, kb.stats["skipped_negated_facts"]) == ({FACT}, 1)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("Ada,founded,Telk,perhaps", "true or false"),
        ("\ufeffHead,Relation,Tail,negated", "header"),
        ("#REF!,founded,Telk,", "spreadsheet"),
        ("Ada,worth,#DIV/0!,", "spreadsheet"),
    ],
)
def test_row_without_a_fact_is_a_bad_line(read_triples, row, problem):
    bad_lines = BadLines()
    assert read_triples(f"head,relation,tail,negated\n{row}\nAda,founded,Norva,", bad_lines) == [
        FACT
    ]
    assert bad_lines.count == 1
    assert problem in bad_lines.messages[0]


@pytest.mark.parametrize(
    "facts",
    [
        [("Blue", "released_as", '7" Single')],
        [("Blue", "released_as", '"Live'), ("Red", "released_as", "EP"), ("Tan", "is_a", '12"')],
        [('"Live', "released_as", '7"')],
        [('"Odd" Al', "released", '7" Single'), ("Red", "released_as", '12" Mix')],
    ],
)
def test_quotes_in_unquoted_tsv_are_text(read_triples, facts):
    assert read_triples("".join("\t".join(fact) + "\n" for fact in facts)) == facts


def test_quoted_tsv_cells_are_unquoted(read_triples):
    text = 'head\trelation\ttail\nBlue\tis_a\t"7"" Single"\nRed\tis_a\t"long\nplayer"\n'
    assert read_triples(text) == [("Blue", "is_a", '7" Single'), ("Red", "is_a", "long player")]


def test_first_row_with_a_recurring_entity_is_a_fact(read_kb, write):
    rows = [("TP53", "interaction", "MDM2"), ("MDM2", "binds", "CDK4"), ("CDK4", "binds", "RB1")]
    assert read_kb(write("kb.csv", "\n".join(map(",".join, rows)))).facts == set(rows)
