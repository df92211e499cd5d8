"""An ontology's properties as relations: selection, descriptions, domains and ranges."""

import pytest
import rdflib
from world import write_facts

import relmine
from relmine import RelmineError, Settings
from relmine.cli.views import render_kb_summary

EX = "http://x.org/"
PREFIXES = f"""
@prefix : <{EX}> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> . @prefix schema: <https://schema.org/> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix foaf: <http://xmlns.com/foaf/0.1/> .
"""
ONTOLOGY = """
    :Person a owl:Class ; rdfs:label "person" . :Outfit rdfs:subClassOf foaf:Organization .
    :Place a owl:Class . :Hamlet rdfs:subClassOf :Place . :Drug a owl:Class ; rdfs:label "drug" .
    :Chemist rdfs:subClassOf :Person, [ owl:onProperty :makes ; owl:someValuesFrom :Drug ] .
    :worksFor a owl:ObjectProperty ; rdfs:domain :Person ; rdfs:range :Outfit ;
        rdfs:comment "The outfit that a person works for."@en, "{head} dient {tail}."@de .
    :employs a owl:ObjectProperty ; owl:inverseOf :worksFor .
    :leads a owl:ObjectProperty ; rdfs:subPropertyOf :worksFor ;
        rdfs:comment "{head} leads {tail}." .
    :knows a owl:SymmetricProperty ; rdfs:domain :Person .
    :within a owl:TransitiveProperty ; rdfs:label "located in"@en ;
        rdfs:domain [ owl:unionOf (:Hamlet :Outfit) ] ; rdfs:range :Place .
    :makes schema:domainIncludes :Person, :Outfit ; schema:rangeIncludes :Drug, schema:Text .
    :born a owl:DatatypeProperty, owl:FunctionalProperty ; rdfs:range xsd:date .
    :motto a owl:DatatypeProperty ; rdfs:range xsd:string . :remark a owl:AnnotationProperty .
    :hires a owl:ObjectProperty ; owl:deprecated true .
"""
LARGE_ONTOLOGY = ONTOLOGY + "".join(
    f":link{index} rdfs:domain :Person ; rdfs:range :Place ." for index in range(60)
)


@pytest.fixture
def write_turtle(write):
    return lambda turtle: write("ontology.ttl", PREFIXES + turtle)


def get_mention_types(kb):
    return {
        (entry.relation.removeprefix(EX), entry.role_index): entry.mention_types
        for entry in kb.constraints
    }


def test_properties_define_relations_and_types(write_turtle, read_kb):
    kb = read_kb(write_turtle(ONTOLOGY))
    relations = {key.removeprefix(EX): relation for key, relation in kb.relations.items()}
    assert set(relations) == {"worksFor", "leads", "knows", "within", "makes", "born"}
    assert (kb.names, kb.facts, kb.stats["skipped_properties"]) == ({}, set(), 3)
    assert (relations["worksFor"].label, relations["within"].label) == ("works for", "located in")
    assert relations["worksFor"].ontology_descriptions == (
        "{tail} is the outfit that {head} works for.",
    )
    assert relations["worksFor"].descriptions == ()
    assert relations["leads"].descriptions == ("{head} leads {tail}.",)
    assert relations["knows"].symmetric
    assert relations["within"].transitive
    assert relations["born"].single_valued
    assert get_mention_types(kb) == {
        **{(name, 0): ["person"] for name in ("worksFor", "leads", "knows")},
        **{(name, 1): ["organization"] for name in ("worksFor", "leads")},
        ("knows", 1): ["person"],
        ("within", 0): ["location", "organization"],
        ("within", 1): ["location"],
        ("makes", 0): ["organization", "person"],
        ("makes", 1): None,
        ("born", 1): ["date"],
    }


def test_kb_lists_the_domains_and_ranges_of_rdf_xml(write, progress):
    graph = rdflib.Graph().parse(data=PREFIXES + ONTOLOGY, format="turtle")
    path = write("ontology.owl", graph.serialize(format="xml"))
    summary = relmine.kb(path, progress=progress)
    rows = {row.label: (row.domain, row.range) for row in summary.per_relation}
    assert (summary.relations, summary.problem) == (6, None)
    assert rows["located in"] == ("Hamlet or Outfit", "Place")
    table = next(iter(render_kb_summary(summary)))
    assert [column.header for column in table.columns] == ["relation", "domain", "range", "facts"]
    (note,) = progress.notes
    assert "a location: drug or Text. A name outside the KB may have" in note


def test_settings_select_an_inverse_and_override_its_range(write_turtle, read_kb):
    settings = Settings(relations={"employs": {"tail_types": ["other"]}})
    kb = read_kb(write_turtle(ONTOLOGY), settings)
    assert kb.relations[EX + "employs"].inverse_of == EX + "worksFor"
    assert get_mention_types(kb)["employs", 0] == ["organization"]
    assert ("employs", 1) not in get_mention_types(kb)


def test_several_domains_intersect_and_cycles_end(write_turtle, progress):
    turtle = """
        :a rdfs:domain foaf:Agent, :Company ; rdfs:subPropertyOf :c . :c rdfs:subPropertyOf :a .
        :b rdfs:domain :Person, :Company . :Company rdfs:subClassOf :Firm .
        :Firm rdfs:subClassOf :Company .
    """
    summary = relmine.kb(write_turtle(turtle), progress=progress)
    assert [row.domain for row in summary.per_relation] == [
        "Company and Agent",
        "Company and Person",
    ]
    (note,) = progress.notes
    assert note.startswith('The domain of "b" is Company and Person')


def test_class_names_and_superclasses_give_mention_types(write_turtle, read_kb):
    turtle = """
        :Person rdfs:subClassOf :Employer . :School rdfs:subClassOf :Building .
        :Organization rdfs:subClassOf :Actor . :Bank rdfs:subClassOf schema:Place .
        :Holder owl:equivalentClass [ owl:unionOf (:Person :City) ] .
        :Sum owl:equivalentClass [ owl:onDatatype xsd:integer ] .
        :a rdfs:domain :Person ; rdfs:range :School . :b rdfs:domain :Actor ; rdfs:range :Bank .
        :c rdfs:domain :Holder ; rdfs:range :Sum .
    """
    assert list(get_mention_types(read_kb(write_turtle(turtle))).values()) == [
        *(["person"], ["location"], ["organization", "person"], ["location"]),
        *(["location", "person"], ["number"]),
    ]


def test_table_uses_the_ontology_iris_and_counts_violations(write_turtle, tmp_path, progress):
    facts = [("Ada", "works for", "Norva"), ("Ben", "worksFor", "Oslo"), ("Ada", "likes", "Ben")]
    facts += [("Oslo", "type", "Hamlet"), ("Norva", "type", "outfit"), ("Ada", "born", "Oslo")]
    sources = [write_turtle(ONTOLOGY), write_facts(tmp_path / "kb.csv", facts)]
    summary = relmine.kb(sources, progress=progress)
    counts = {row.relation: row.facts for row in summary.per_relation if row.facts}
    assert counts == {EX + "worksFor": 2, EX + "born": 1, "likes": 1}
    assert summary.funnel["facts_outside_the_domain_or_range"] == 2
    assert "never extracted: born (1), works for (1)." in progress.notes[-1]


def test_large_ontology_adds_no_relation_to_facts(write_turtle, read_kb):
    kb = read_kb(write_turtle(LARGE_ONTOLOGY + ":Ada :link7 :Oslo ; :likes :Ben ."))
    assert (set(kb.relations), kb.ontology_ids) == ({EX + "link7", EX + "likes"}, [])


def test_large_ontology_alone_needs_a_selection(write_turtle, write, tmp_path):
    inputs = {
        "kb": write_turtle(LARGE_ONTOLOGY),
        "names": write("names.txt", "Ada\nNorva\n"),
        "text": write("text.txt", "Ada joined Norva."),
    }
    with pytest.raises(RelmineError, match=r"has 67 properties.*Choose some with --relations"):
        relmine.align(**inputs, out=tmp_path / "run")
    run = relmine.align(**inputs, out=tmp_path / "run", relations="works for", workers=1)
    (relation,) = run.relations()
    assert (relation.id, len(relation.ontology_descriptions)) == (EX + "worksFor", 1)


def test_terminology_with_a_declared_property_keeps_its_terms(write_turtle, read_kb):
    turtle = """
        :treats a owl:ObjectProperty ; rdfs:domain :Drug ; rdfs:range :Illness .
        :Flu rdfs:subClassOf :Illness . :Gout rdfs:subClassOf :Illness .
        :Zanex rdfs:subClassOf :Drug, [ owl:onProperty :treats ; owl:someValuesFrom :Flu ] .
        :Orlix rdfs:subClassOf :Drug, [ owl:onProperty :treats ; owl:someValuesFrom :Gout ] .
    """
    kb = read_kb(write_turtle(turtle))
    assert set(kb.names) == {EX + name for name in ("Flu", "Gout", "Zanex", "Orlix")}
    assert len(kb.facts) == 2
