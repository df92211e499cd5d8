"""The conventions of Freebase, Wikidata, DBpedia, OBO and OWL, and user-defined predicate roles."""

import json
import random

import pytest

import relmine
from relmine import RelmineError, Settings

FB = "http://rdf.freebase.com/ns/"
WD, WDT = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"
DBR, DBO = "http://dbpedia.org/resource/", "http://dbpedia.org/ontology/"
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def format_freebase_dump(*triples):
    def format_term(text):
        return text if text[0] in '"0123456789' else f"<{FB}{text}>"

    return "".join("\t".join(map(format_term, triple)) + "\t.\n" for triple in triples)


def test_freebase_dump_and_table_share_canonical_ids(write, read_kb):
    dump = format_freebase_dump(
        ("m.0a", "type.object.name", '"Ada Voss"@en'),
        ("m.0a", "type.object.type", "people.person"),
        ("m.0a", "people.person.height_meters", "4.5"),
        ("m.0a", "common.topic.webpage", "m.0w"),
        ("people.person", "type.object.name", '"Person"@en'),
        ("m.0p", "type.object.name", '"Place of birth"@en'),
        ("m.0p", "type.object.type", "type.property"),
    )
    table = "/m/0a\t/people/person/place_of_birth\tm.0b\n/m/0b\t/type/object/name\tOslo\n"
    kb = read_kb([write("dump.gz.txt", dump), write("more.tsv", table)])
    assert kb.facts == {
        ("/m/0a", "/people/person/height_meters", "4.5"),
        ("/m/0a", "/people/person/place_of_birth", "/m/0b"),
    }
    assert kb.names == {"/m/0a": {"Ada Voss"}, "/m/0b": {"Oslo"}}


@pytest.mark.parametrize("seed", range(3))
def test_mediator_collapses_in_any_line_order(write, read_kb, seed):
    triples = [
        ("m.0a", "type.object.name", '"Ada"@en'),
        ("m.0b", "type.object.name", '"Ben"@en'),
        ("m.0a", "people.person.spouse_s", "m.0m"),
        ("m.0m", "people.marriage.spouse", "m.0a"),
        ("m.0m", "people.marriage.spouse", "m.0b"),
    ]
    random.Random(seed).shuffle(triples)
    kb = read_kb(write("dump.nt", format_freebase_dump(*triples)))
    assert kb.facts == {("/m/0a", kb.find_relation("spouse").id, "/m/0b")}
    assert kb.stats["entities"] == 2


def test_wikidata_dump_skips_deprecated_and_unknown_values(write, read_kb):
    def build_claim(value, rank="normal"):
        data = {"datavalue": {"type": "wikibase-entityid", "value": {"id": value}}} if value else {}
        return {"rank": rank, "mainsnak": {"snaktype": "value" if value else "somevalue", **data}}

    def build_entity(key, lang, label, **claims):
        return {"type": "item", "id": key, "labels": {lang: {"value": label}}, "claims": claims}

    birth_date = {"type": "time", "value": {"time": "+1950-03-12T00:00:00Z", "precision": 11}}
    birthplace_claims = [build_claim("Q2"), build_claim("Q3", "deprecated"), build_claim(None)]
    entities = [
        build_entity(
            "Q1",
            "mul",
            "Ada Voss",
            P19=birthplace_claims,
            P569=[{"mainsnak": {"datavalue": birth_date}}],
        ),
        build_entity("Q2", "en", "Oslo"),
        build_entity("P19", "en", "place of birth"),
    ]
    kb = read_kb(write("dump.json", "[\n" + ",\n".join(map(json.dumps, entities)) + "\n]\n"))
    assert kb.facts == {
        (WD + "Q1", WDT + "P19", WD + "Q2"),
        (WD + "Q1", WDT + "P569", "1950-03-12"),
    }
    assert kb.names == {WD + "Q1": {"Ada Voss"}, WD + "Q2": {"Oslo"}}
    assert (
        kb.find_relation("P19") == kb.find_relation("Place of birth") == kb.find_relation("wdt:P19")
    )
    assert kb.find_relation("P19").label == "place of birth"


def test_wikidata_rdf_has_no_entity_for_an_unknown_value(write, read_kb):
    lines = [
        f'<{WD}Q1> {LABEL} "Kaposv\\\\u00E1r"@en .',
        f"<{WD}Q1> <{WDT}P19> _:unknown .",
        f"<{WD}Q1> <{WDT}P20> <http://www.wikidata.org/.well-known/genid/1f> .",
        f"<{WD}Q1> <{WDT}P17> <{WD}Q9> .",
        f"<{WD}Q9> <{WDT}P36> <{WD}Q1> .",
    ]
    kb = read_kb(write("kb.nt", "\n".join(lines)))
    assert {relation for _, relation, _ in kb.facts} == {WDT + "P17", WDT + "P36"}
    assert kb.names == {WD + "Q1": {"Kaposvár"}}


def test_dbpedia_names_and_redirects(write, read_kb):
    def format_triple(subject, predicate, target):
        return f"<{DBR}{subject}> <{DBO}{predicate}> <{DBR}{target}> .\n"

    redirects = [("ACDC", "AC-DC"), ("AC-DC", "AC/DC"), ("X", "Y"), ("Y", "Z"), ("Z", "X")]
    text = format_triple("ACDC", "playedIn", "Paris_(Texas)") + format_triple(
        "Z", "playedIn", "S%C3%A3o_Paulo"
    )
    text += "".join(
        format_triple(source, "wikiPageRedirects", target) for source, target in redirects
    )
    kb = read_kb(write("kb.nt", text))
    assert kb.facts == {
        (DBR + "AC/DC", DBO + "playedIn", DBR + "Paris_(Texas)"),
        (DBR + "X", DBO + "playedIn", DBR + "S%C3%A3o_Paulo"),
    }
    assert kb.names[DBR + "AC/DC"] == {"AC/DC", "AC-DC", "ACDC"}
    assert kb.names[DBR + "X"] == {"X", "Y", "Z"}
    assert kb.names[DBR + "S%C3%A3o_Paulo"] == {"São Paulo"}


def test_obo_terms_have_names_exact_synonyms_and_relationships(write, read_kb):
    ontology = """format-version: 1.2
[Term]
id: X:1
name: left ventricle ! a comment
synonym: "LV" EXACT []
synonym: "chamber" BROAD []
relationship: part_of X:2 {source="y"} ! heart
[Term]
id: X:2
name: heart
[Term]
id: X:3
name: old term
is_obsolete: true
[Typedef]
id: part_of
name: part of
"""
    kb = read_kb(write("x.obo", ontology))
    assert kb.facts == {("X:1", "part_of", "X:2")}
    assert kb.names == {"X:1": {"left ventricle", "LV"}, "X:2": {"heart"}}
    assert kb.relations["part_of"].label == "part of"


def test_owl_restrictions_and_declarations(write, read_kb):
    ontology = """
    @prefix : <http://x/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
    @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
    :Valve rdfs:subClassOf [ a owl:Restriction ; owl:onProperty :in ; owl:someValuesFrom :Heart ] .
    :in owl:inverseOf :has . :near a owl:SymmetricProperty . :Heart :near :LeftLung .
    """
    kb = read_kb(write("x.ttl", ontology))
    assert ("http://x/Valve", "http://x/in", "http://x/Heart") in kb.facts
    assert kb.find_relation("near").symmetric
    assert kb.find_relation("in").inverse_of == "http://x/has"
    assert kb.names["http://x/LeftLung"] == {"LeftLung", "Left Lung"}


def test_settings_extend_the_vocabulary(write, read_kb):
    path = write("kb.csv", "e1,called,Ada\ne2,called,Ben\ne1,knows,e2\ne1,audit_by,e2\n")
    kb = read_kb(path, Settings(predicates={"names": ["called"], "ignore": ["audit_*"]}))
    assert (kb.facts, kb.names["e1"]) == ({("e1", "knows", "e2")}, {"Ada"})


def test_run_raises_if_all_names_are_in_another_language(write, tmp_path):
    triples = f'<http://x/Ada> <http://x/p> <http://x/B> .\n<http://x/Ada> {LABEL} "Ada"@de .'
    with pytest.raises(RelmineError, match=r"no English names \(found: de 1\)\. Try --lang de"):
        relmine.run(kb=write("kb.nt", triples), text=write("t.txt", "Ada."), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
