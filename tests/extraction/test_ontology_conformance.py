"""The RDF output of a run from an ontology, checked with SPARQL against that ontology."""

import importlib
import re

import numpy as np
import pytest
import rdflib
from world import write_texts

import relmine
from relmine.data.mention_types import TaggedSpan
from relmine.kb.terms import RdfTerms
from relmine.kb.triples import XSD
from relmine.models.argument_types import fit_argument_types

EX = "http://x.org/"
PEOPLE = ["Adela", "Benno", "Cyrus", "Dovid", "Evita", "Fayre", "Gilda", "Halle"]
FIRMS = ["Norva", "Zedra", "Quelto", "Brione"]
# The recogniser takes the town Lumora for an organization.
TYPES = (
    dict.fromkeys([*PEOPLE, "Ivor"], "person")
    | dict.fromkeys([*FIRMS, "Lumora", "Orvin", "Kestra"], "organization")
    | {"Tarsk": "location"}
)
ONTOLOGY = f"""
@prefix : <{EX}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix xsd: <{XSD}> .
:Bank rdfs:subClassOf :Company . :Company rdfs:subClassOf :Organization .
:Club rdfs:subClassOf :Organization . :Town a owl:Class . :Gadget a owl:Class .
:worksFor a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Company .
:born a owl:DatatypeProperty ; rdfs:domain :Person ; rdfs:range xsd:gYear .
:owns a owl:ObjectProperty ; rdfs:domain :Gadget .
:Norva a :Bank, :Organization ; rdfs:label "Norva" . :Zedra a :Organization ; rdfs:label "Zedra" .
:Orvin a :Club, :Organization ; rdfs:label "Orvin" . :Lumora a :Town ; rdfs:label "Lumora" .
:Kestra a :Gadget ; rdfs:label "Kestra" .
:Adela a :Person ; rdfs:label "Adela" .
"""
VIOLATIONS = """
SELECT ?s ?p ?o WHERE {
    ?s ?p ?o .
    { ?p rdfs:domain ?class . BIND (1 AS ?side) } UNION { ?p rdfs:range ?class . BIND (2 AS ?side) }
    BIND (IF(?side = 1, ?s, ?o) AS ?argument)
    FILTER IF(STRSTARTS(STR(?class), STR(xsd:)),
        !isLiteral(?argument) || DATATYPE(?argument) != ?class,
        isLiteral(?argument) || (
            EXISTS { ?argument a ?type . FILTER NOT EXISTS { ?class rdfs:subClassOf* ?type } }
            && NOT EXISTS { ?argument a/rdfs:subClassOf* ?class }))
}"""


@pytest.fixture
def align_ontology(monkeypatch, write, tmp_path):
    def tag_texts(texts):
        return [
            TaggedSpan(index, *match.span(), TYPES[match[0]])
            for index, text in enumerate(texts)
            for match in re.finditer("|".join(TYPES), text)
        ]

    def align(turtle):
        texts = [
            f"{person} {verb} {firm}."
            for index, person in enumerate(PEOPLE)
            for offset, firm in enumerate([*FIRMS, "Lumora", "Orvin", "Kestra", "Tarsk"])
            for verb in ["works for" if (index + offset) % 2 == 0 else "criticized"]
        ]
        texts += [f"{name} was born on 3 May {1950 + i}." for i, name in enumerate(PEOPLE)]
        texts += [f"{name} left on 4 June {1970 + i}." for i, name in enumerate(PEOPLE)]
        text = write_texts(tmp_path / "text.jsonl", texts)
        kb = write("ontology.ttl", turtle)
        options = {"dev_fraction": 1e-6, "test_fraction": 1e-6, "workers": 1}
        return relmine.align(kb=kb, text=text, out=tmp_path / "run", **options)

    monkeypatch.delenv("RELMINE_NER")
    module = importlib.import_module("relmine.api.align")
    monkeypatch.setattr(module, "load_recognizer", lambda *_: tag_texts)
    return align


def test_rdf_output_conforms_to_the_ontology(align_ontology):
    run = align_ontology(ONTOLOGY)
    rules = {
        "job": {"relation": "works for", "phrases": ["works for"]},
        "birth": {"relation": "born", "phrases": ["was born on"]},
    }
    relmine.label(run, settings=relmine.Settings(rules=rules))
    relmine.train(run, model="mintz")
    tails = ["Norva", "Zedra", "Orvin", "Lumora", "Kestra", "Adela", "9 May 1999"]
    texts = [f"Adela {verb} {tail}." for verb in ("works for", "was born on") for tail in tails]
    texts += ["Norva works for Zedra.", "Norva was born on 3 May 1950."]
    output = relmine.Extractor.load(run.path).graph(texts, min_score=1e-9)
    ontology = rdflib.Graph().parse(data=ONTOLOGY, format="turtle")
    namespace = rdflib.Namespace(EX)
    assert set(output.objects(None, namespace.worksFor)) == {namespace.Norva, namespace.Zedra}
    assert [*map(str, output.objects(None, namespace.born))] == ["1999"]
    assert list((ontology + output).query(VIOLATIONS)) == []
    output.add((namespace.Adela, namespace.worksFor, namespace.Orvin))
    assert len((ontology + output).query(VIOLATIONS)) == 1


def test_training_fact_does_not_exempt_an_excluded_entity(align_ontology):
    run = align_ontology(ONTOLOGY + ":Adela :worksFor :Lumora, :Norva .")
    assert run.table("facts")["split"].to_pylist() == ["train", "train"]
    assert {relation.label for relation in run.relations()} == {"works for", "born", "owns"}
    types = fit_argument_types(run, [EX + "worksFor", EX + "owns"])
    entities = run.table("entities")
    names = np.array(entities["name"].to_pylist())
    is_allowed = types.with_run_entities(run).get_role_mask(1, np.asarray(entities["entity"]))
    assert set(names[is_allowed[:, 0]]) == set(FIRMS)
    # Gadget maps to no mention type, so it takes that of its instance.
    assert [*map(types.describe_types, range(2))] == [
        "person -> organization",
        "organization -> any",
    ]


@pytest.mark.parametrize(
    ("datatypes", "value", "kind", "expected"),
    [
        (["date"], "1950", "number", ("1950-01-01", "date")),
        (["date", "gYear"], "1950", "number", ("1950", "gYear")),
        (["gYear"], "-0412-03", "date", ("-0412", "gYear")),
        (["dateTime"], "1950-03-12", "date", ("1950-03-12T00:00:00Z", "dateTime")),
        (["nonNegativeInteger"], "12", "number", ("12", "nonNegativeInteger")),
        (["integer"], "2.5", "number", ("2.5", "decimal")),
    ],
)
def test_literal_has_the_datatype_of_the_range(datatypes, value, kind, expected):
    terms = RdfTerms(ranges={"r": [XSD + name for name in datatypes]})
    literal = terms.get_literal("r", value, kind)
    assert (literal.value, literal.datatype.value.removeprefix(XSD)) == expected
