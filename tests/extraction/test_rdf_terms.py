import csv
import io
import random

import pyoxigraph as ox
import pytest
from world import generate_names, write_texts

import relmine
from relmine import Entity, Evidence, Fact, Settings
from relmine.data.progress import SILENT
from relmine.execution.database import open_temp_database
from relmine.extraction.fact_files import write_facts
from relmine.kb.load import load_kb
from relmine.kb.terms import RDF_TERMS_FILENAME, RdfTerms, fetch_rdf_terms
from relmine.kb.triples import LABEL, XSD
from relmine.linking.gazetteer import Gazetteer

FREEBASE, EXAMPLE = "http://rdf.freebase.com/ns/", "https://example.org/"
WDT = "http://www.wikidata.org/prop/direct/"
EVIDENCE = (Evidence("doc", "a b", 0, (0, 1), (2, 3), 0.5),)


def parse_facts(data):
    quads = ox.parse(data, ox.RdfFormat.N_TRIPLES, lenient=True)
    return {str(quad.triple) for quad in quads if quad.predicate.value != LABEL}


def load_terms(path, directory, settings=None):
    """Return the KB's facts, and its terms after saving and loading them."""
    with open_temp_database() as db:
        kb = load_kb(db, path, settings or Settings(), "en", False, SILENT)
        rows = db.execute(f"""
            SELECT heads.id, relation, tails.id, tails.kind FROM {kb.tables.facts}
            JOIN {kb.tables.entities} AS heads ON heads.entity = head
            JOIN {kb.tables.entities} AS tails ON tails.entity = tail
        """).fetchall()
        fetch_rdf_terms(db, kb.tables, list(kb.relations)).save(directory)
    facts = [
        Fact(Entity(head, "a"), relation, relation, Entity(tail, "b"), 0.5, "known", EVIDENCE, kind)
        for head, relation, tail, kind in rows
    ]
    return facts, RdfTerms.load(directory)


def test_output_preserves_the_kb_terms(write, tmp_path):
    entities = [
        *(FREEBASE + key for key in ("m.0x", "g.11b_x", "en.ada_voss", "guid.9202a8c", "m/0y")),
        *("https://rdf.freebase.com/ns/m.0z", "fb:m.0w", "doi:10.1000/182", "info:doi/10.1000/183"),
        "https://doi.org/10.1890/0012-9658(2002)083[1421:AB]2.0.CO;2",
        *(
            "https://doi.org/10.1000/A%3Cb%3E",
            "tag:example.org,2004:ada",
            "ex:Ada",
            EXAMPLE + "Zoë",
        ),
    ]
    relations = [
        FREEBASE + "base.art.work.cites",
        FREEBASE + "book/author/works",
        "ex:cites",
        EXAMPLE + "cites",
    ]
    relations += [
        FREEBASE + "user.ada.default_domain.work.cites",
        "https://rdf.freebase.com/ns/a.b.c",
    ]
    literals = [
        *(f'"{year}"^^<{XSD}gYear>' for year in ("1923", "0874", "-0412")),
        *(f'"1924"^^<{XSD}integer>', f'"+1.50"^^<{XSD}decimal>', f'"1.83E0"^^<{XSD}double>'),
        *(f'"{time}"^^<{XSD}dateTime>' for time in ("2004-01-01T00:00:00Z", "2004-03-12T09:30:00")),
        *(
            f'"1950-03"^^<{XSD}gYearMonth>',
            f'"7.5"^^<{EXAMPLE}kilometre>',
            '"12 May 1950"@en',
            '"42"',
        ),
    ]
    lines = [f'<{iri}> <{LABEL}> "Work {index}" .' for index, iri in enumerate(entities)]
    lines += [
        f"<{iri}> <{relations[index % len(relations)]}> <{entities[index - 1]}> ."
        for index, iri in enumerate(entities)
    ]
    lines += [f"<{entities[0]}> <{EXAMPLE}value> {literal} ." for literal in literals]
    path = write("kb.nt", "\n".join(lines))
    facts, terms = load_terms(path, tmp_path)
    write_facts(facts, output := io.BytesIO(), ".nt", terms)
    assert parse_facts(output.getvalue()) == parse_facts(path.read_bytes())


def test_new_value_takes_the_datatype_of_its_relation(write, tmp_path):
    cases = [
        (("1923", "gYear"), "874", "number", ("0874", "gYear")),
        (("1923", "gYear"), "3.5", "number", ("3.5", "decimal")),
        (("1923", "gYear"), "1950-03-12", "date", ("1950-03-12", "date")),
        (("40", "nonNegativeInteger"), "41", "number", ("41", "nonNegativeInteger")),
        (("40", "nonNegativeInteger"), "-1", "number", ("-1", "decimal")),
        (("40", "int"), "3000000000", "number", ("3000000000", "decimal")),
        (
            ("1950-03-12T00:00:00Z", "dateTime"),
            "1960-12-25",
            "date",
            ("1960-12-25T00:00:00Z", "dateTime"),
        ),
        (
            ("1950-03-12T00:00:00Z", "dateTime"),
            "-412",
            "number",
            ("-0411-01-01T00:00:00Z", "dateTime"),
        ),
        (("1950-03-12", "date"), "1960", "number", ("1960", "gYear")),
        (("1950-03-12", "date"), "1960-12", "date", ("1960-12", "gYearMonth")),
    ]
    lines = (
        f'<{EXAMPLE}Telk> <{WDT}P{index}> "{lexical}"^^<{XSD}{datatype}> .\n'
        for index, ((lexical, datatype), *_) in enumerate(cases, 9000)
    )
    _, terms = load_terms(write("kb.nt", "".join(lines)), tmp_path)
    for index, (_, value, kind, expected) in enumerate(cases, 9000):
        literal = terms.get_literal(f"{WDT}P{index}", value, kind)
        assert (literal.value, literal.datatype.value.removeprefix(XSD)) == expected


def test_derived_relation_takes_the_datatype_of_its_source(write, tmp_path):
    lines = [
        f"<{EXAMPLE}Telk> <{EXAMPLE}opening> _:event .",
        f'_:event <{EXAMPLE}year> "1923"^^<{XSD}gYear> .',
    ]
    settings = Settings(relations={"opened": {"from": ["year"]}})
    facts, terms = load_terms(write("kb.nt", "\n".join(lines)), tmp_path, settings)
    datatypes = [terms.get_literal(fact.relation, "1960", "number").datatype for fact in facts]
    assert datatypes == [ox.NamedNode(XSD + "gYear")] * 2


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.csv", "GO:0001,part of,GO:0002\nGO:0001,size,40\n"),
        ("kb.obo", "[Term]\nid: GO:0001\nname: cell wall\nis_a: GO:0002\n"),
    ],
)
def test_ids_outside_rdf_store_no_terms(write, tmp_path, name, content):
    load_terms(write(name, content), tmp_path)
    assert not (tmp_path / RDF_TERMS_FILENAME).exists()


def test_extraction_and_review_output_use_the_kb_terms(write, tmp_path, read_kb):
    *names, new_name, private_name = generate_names(62, random.Random(0))
    lines = [f'<ex:{name}> <{LABEL}> "{name}" .' for name in (*names, new_name, private_name)]
    lines += [
        f'<ex:{name}> <ex:founded> "{1900 + index}"^^<{XSD}gYear> .'
        for index, name in enumerate(names)
    ]
    lines += [f'<ex:{private_name}> <ex:salary> "+98765"^^<{XSD}int> .']
    sentences = [f"{name} was founded in {1900 + index}." for index, name in enumerate(names)]
    for index, name in enumerate(names[40:]):
        lines += [f'<ex:{name}> <ex:founded> "{1800 + index}-03-12"^^<{XSD}date> .']
    sentences += [
        f"{name} was founded in March {1900 + index}." for index, name in enumerate(names[:20])
    ]
    sentences += [
        f"{name} sold {2100 + index} pumps." for index, name in enumerate([*names, new_name])
    ]
    kb, text = write("kb.nt", "\n".join(lines)), write_texts(tmp_path / "text.jsonl", sentences)
    run = relmine.align(kb=kb, text=text, out=tmp_path / "run", workers=1)
    relmine.train(run, model="mintz")
    stored_terms = (run.model / RDF_TERMS_FILENAME).read_text("utf-8")
    assert not [word for word in ("salary", "98765") if word in stored_terms]
    assert set(RdfTerms.load(run.model).iris) <= {"ex:founded", *Gazetteer.load(run.model).ids}

    documents = [sentences[23], f"{new_name} was founded in 1987."]
    expected = {
        f'<ex:{name}> <ex:founded> "{year}"^^<{XSD}gYear>'
        for name, year in ((names[23], 1923), (new_name, 1987))
    }
    for name in ("facts.nt", "facts.jsonl"):
        relmine.extract(run, documents=documents, out=tmp_path / name, workers=1)
    assert parse_facts((tmp_path / "facts.nt").read_bytes()) == expected
    graph = relmine.Extractor.load(run).graph(documents)
    assert parse_facts(graph.serialize(format="nt")) == expected
    assert read_kb([kb, tmp_path / "facts.nt"]).facts - read_kb(kb).facts == {
        (f"ex:{new_name}", "ex:founded", "1987")
    }

    (fact,) = relmine.extract(run, documents=f"{names[5]} was founded in March 1905.", workers=1)
    assert (fact.tail.name, fact.status) == ("1905-03", "known")

    sheet = tmp_path / "sheet.csv"
    relmine.review(run, facts=tmp_path / "facts.jsonl", sheet=sheet)
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"verdict": "accept"} for row in csv.DictReader(file)]
    with sheet.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([rows[0], *map(dict.values, rows)])
    relmine.review(run, verdicts=sheet, out=tmp_path / "accepted.nt")
    new_facts = {fact for fact in expected if new_name in fact}
    assert parse_facts((tmp_path / "accepted.nt").read_bytes()) == new_facts
