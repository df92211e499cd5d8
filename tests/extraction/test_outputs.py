import csv
import json

import pyoxigraph as ox
import pytest
import rdflib
from rdflib import PROV

import relmine
from relmine import Entity, Evidence, Fact
from relmine.extraction.fact_files import write_facts

WIKIDATA = "http://www.wikidata.org/"
UNSAFE_TEXT = '=SUM(A1) <script>"x"\\'
EVIDENCE = (Evidence("my notes.txt", f"{UNSAFE_TEXT}\nsaid so.", 7, (0, 4), (5, 8), 0.5),)


def build_fact(head, relation, tail, kind="entity"):
    return Fact(
        Entity(*head), relation, "is about", Entity(*tail), 0.875, "new", EVIDENCE, kind, "model1"
    )


FACTS = [
    build_fact(
        (WIKIDATA + "entity/Q42", "Zoë"),
        WIKIDATA + "prop/direct/P19",
        (WIKIDATA + "entity/Q350", "Kiel"),
    ),
    build_fact(("/m/0x", "Ada"), "/people/person/place_of_birth", ("/m/0y", "York")),
    build_fact(("Ada Voss", "Ada Voss"), "works at", ("AC/DC 100%", "AC/DC")),
    build_fact(("007", "Bond"), "born", (None, "1950-03-12"), "date"),
    build_fact(("007", "Bond"), "height", ("1.83", "1.83"), "number"),
]


@pytest.fixture
def write_output(tmp_path):
    def write_output(suffix, facts=FACTS):
        with (path := tmp_path / f"facts{suffix}").open("wb") as file:
            write_facts(iter(facts), file, suffix)
        return path

    return write_output


@pytest.mark.parametrize("suffix", [".nt", ".ttl", ".trig", ".csv"])
def test_output_loads_as_kb_with_the_same_facts(write_output, read_kb, suffix):
    kb = read_kb(write_output(suffix), strict=True)
    assert kb.facts == {
        (fact.head.id, fact.relation, fact.tail.id or fact.tail.name) for fact in FACTS
    }
    assert kb.names[WIKIDATA + "entity/Q42"] == {"Zoë"}
    assert not [key for key in kb.names if "relmine" in key]


@pytest.mark.parametrize("suffix", [".nt", ".ttl", ".trig"])
def test_rdf_output_parses_and_escapes_names(write_output, suffix):
    path = write_output(suffix, [*FACTS, build_fact((None, UNSAFE_TEXT), "r", (None, "> . <a"))])
    store, graph = ox.Store(), rdflib.Dataset(default_union=True)
    store.load(path=path)
    graph.parse(path)
    assert len(store) == len(list(graph.quads()))
    assert rdflib.Literal(UNSAFE_TEXT) in set(graph.objects(None, rdflib.RDFS.label))
    freebase = rdflib.URIRef("http://rdf.freebase.com/ns/m.0x")
    assert (freebase, None, None) in graph


def test_trig_links_fact_to_evidence_and_model(write_output):
    graph = rdflib.Dataset().parse(write_output(".trig", FACTS[:1]))
    (row,) = graph.query(
        """
        SELECT ?s ?score ?text ?model WHERE {
            GRAPH ?g { ?s ?p ?o }
            ?g relmine:score ?score; prov:wasDerivedFrom/prov:value ?text;
               prov:wasGeneratedBy/prov:used ?model }
        """,
        initNs={"prov": PROV, "relmine": "urn:relmine-prov:"},
    )
    expected = [WIKIDATA + "entity/Q42", "0.875", EVIDENCE[0].text, "urn:relmine-prov:model-model1"]
    assert [str(cell).rstrip("0") for cell in row] == expected


def test_csv_escapes_formulas(write_output):
    path = write_output(".csv", [build_fact((None, UNSAFE_TEXT), "r", (None, "@x"))])
    with path.open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["head"], row["tail_name"], row["evidence"][:2]) == ("'" + UNSAFE_TEXT, "'@x", "'=")


def test_json_lines_round_trip(write_output):
    lines = write_output(".jsonl").read_text("utf-8").splitlines()
    assert [Fact.from_dict(json.loads(line)) for line in lines] == FACTS


def test_extracted_facts_merge_with_source_kb(trained, names, tmp_path, read_kb):
    text, out = f"{names[0]} works in {names[2]}.", tmp_path / "new.TTL"
    relmine.extract(trained.run, documents=text, out=out)
    assert read_kb([trained.kb, out]).facts == {*trained.facts, (names[0], "works_in", names[2])}


@pytest.mark.parametrize("provenance", [False, True])
def test_graph_has_facts_and_optional_provenance(extractor, names, provenance):
    graph = extractor.graph(f"{names[0]} works in {names[2]}.", provenance=provenance)
    triple = (names[0], "works_in", names[2])
    assert tuple(rdflib.URIRef(f"urn:relmine:{key}") for key in triple) in graph
    assert ((None, PROV.wasDerivedFrom, None) in graph) == provenance
