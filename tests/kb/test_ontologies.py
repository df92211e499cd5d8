"""RDFS, OWL and OBO semantics: entailment, equivalence, restrictions, negation and classes."""

import re

import pytest
from world import get_rows_with_ids

import relmine
from relmine import Settings

EX = "http://x.org/"
PREFIXES = f"""
@prefix : <{EX}> . @prefix other: <http://other.org/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix wd: <http://www.wikidata.org/entity/> .
@prefix wdt: <http://www.wikidata.org/prop/direct/> .
@prefix dbr: <http://dbpedia.org/resource/> . @prefix dbo: <http://dbpedia.org/ontology/> .
@prefix dbp: <http://dbpedia.org/property/> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
"""


def shorten_iri(iri):
    return iri.rpartition("/")[2]


@pytest.fixture
def read_turtle(write, read_kb):
    """Load Turtle. The result has `triples`, a set of strings, and `aliases`, by local name."""

    def read_turtle(turtle, settings=None):
        kb = read_kb(write("kb.ttl", PREFIXES + turtle), settings)
        kb.triple_count = {" ".join(map(shorten_iri, fact)) for fact in kb.facts}
        kb.aliases = {shorten_iri(key): names for key, names in kb.names.items()}
        return kb

    return read_turtle


def test_property_axioms_entail_facts(read_turtle):
    kb = read_turtle("""
        :ceoOf rdfs:subPropertyOf :leads . :leads rdfs:subPropertyOf :worksFor, other:relatedTo .
        :employedBy owl:equivalentProperty :worksFor . :hasCeo owl:inverseOf :ceoOf .
        :bornIn owl:sameAs other:birthPlace . :owns rdfs:subPropertyOf [ owl:inverseOf :heldBy ] .
        :Ben :ceoOf :Telk . :Ada :employedBy :Norva . :Orlix :hasCeo :Cy .
        :Ada :bornIn :Oslo . :Ben other:birthPlace :Lyon . :Norva :owns :Telk .
    """)
    assert kb.triple_count == {
        *("Ben ceoOf Telk", "Ben leads Telk", "Ben worksFor Telk", "Ben employedBy Telk"),
        *("Ada employedBy Norva", "Ada worksFor Norva"),
        *("Orlix hasCeo Cy", "Cy leads Orlix", "Cy worksFor Orlix", "Cy employedBy Orlix"),
        *("Ada bornIn Oslo", "Ada birthPlace Oslo", "Ben bornIn Lyon", "Ben birthPlace Lyon"),
        *("Norva owns Telk", "Telk heldBy Norva"),
    }
    assert kb.stats["facts_implied_by_the_schema"] == 10


def test_foreign_superproperty_gets_facts_on_request(read_turtle):
    turtle = ":ceoOf rdfs:subPropertyOf other:worksFor . :Ben :ceoOf :Telk ."
    kb = read_turtle(turtle, Settings(relations={"worksFor": {}}))
    assert kb.triple_count == {"Ben ceoOf Telk", "Ben worksFor Telk"}


def test_subproperties_of_label_and_type_inherit_their_role(read_turtle):
    kb = read_turtle("""
        :e1 :fullName "Ada Voss" ; :kind :Person ; :knows :e2 . :e2 :fullName "Ben Ito" .
        :fullName rdfs:subPropertyOf rdfs:label . :kind rdfs:subPropertyOf
        <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> .
    """)
    assert kb.aliases == {"e1": {"Ada Voss"}, "e2": {"Ben Ito"}}
    assert (kb.triple_count, kb.types) == ({"e1 knows e2"}, {(EX + "e1", EX + "Person")})
    assert kb.stats["triples"] == 6


def test_same_as_merges_entities(read_turtle):
    kb = read_turtle("""
        :ben rdfs:label "Ben" ; :worksFor :c1, :c9 .
        :c1 owl:sameAs :c2 . :c3 owl:sameAs :c2, other:Foreign_Name ; rdfs:label "Telk" .
        :c4 rdfs:label "Telk AS" ; owl:sameAs other:Foreign_Name . :c9 owl:sameAs :c9 .
        :Benny owl:sameAs :ben .
        other:Unused owl:sameAs other:AlsoUnused .
        :ben wdt:P19 wd:Q1 . wd:Q1 owl:sameAs wd:Q2 . wd:Q2 owl:sameAs wd:Q3 .
        wd:Q3 rdfs:label "Oslo"@en . :ben wdt:P20 wd:Q4 . wd:Q4 owl:sameAs wd:Q5 .
    """)
    assert kb.triple_count == {"ben worksFor c3", "ben worksFor c9", "ben P19 Q3", "ben P20 Q5"}
    assert kb.aliases == {"ben": {"Ben", "Benny"}, "c3": {"Telk", "Telk AS"}, "Q3": {"Oslo"}}


def test_heldout_subproperty_fact_is_a_test_fact_of_its_superproperty(write, tmp_path):
    turtle = """:ceoOf rdfs:subPropertyOf other:worksFor .
                :Ben :ceoOf :Telk . :Ada :knows :Ben ; :visited :Norva ."""
    run = relmine.align(
        kb=write("kb.ttl", PREFIXES + turtle),
        heldout=write("heldout.csv", "Ada,ceoOf,Norva\n"),
        text=write("text.txt", "Ben leads Telk. Ada leads Norva."),
        relations="worksFor",
        out=tmp_path / "run",
    )
    facts = {
        (row["head"], row["split"] == "test", row["outcome"])
        for row in get_rows_with_ids(run, "facts")
    }
    assert facts == {(EX + "Ben", False, "aligned"), (EX + "Ada", True, "aligned")}


def test_only_existential_restrictions_are_facts(read_turtle):
    kb = read_turtle("""
        :Heart rdfs:subClassOf
            [ owl:onProperty [ owl:inverseOf :partOf ] ; owl:someValuesFrom :Valve ] ,
            [ owl:onProperty :has ; owl:qualifiedCardinality 2 ; owl:onClass :Atrium ] ,
            [ owl:onProperty :has ; owl:minQualifiedCardinality 0 ; owl:onClass :Stent ] ,
            [ owl:onProperty :has ; owl:maxQualifiedCardinality 1 ; owl:onClass :Apex ] ,
            [ owl:onProperty :has ; owl:allValuesFrom :Tissue ] ,
            [ owl:onProperty :has ; owl:maxQualifiedCardinality 0 ; owl:onClass :Bone ] ,
            [ owl:onProperty :has ; owl:qualifiedCardinality 0 ; owl:onClass :Hair ] ,
            [ owl:complementOf [ owl:onProperty :has ; owl:someValuesFrom :Tooth ] ] .
        :Ben a [ owl:onProperty :worksFor ; owl:hasValue :Telk ] .
        [] a owl:NegativePropertyAssertion ; owl:sourceIndividual :Ben ;
           owl:assertionProperty :worksFor ; owl:targetIndividual :Norva .
    """)
    assert kb.triple_count == {"Valve partOf Heart", "Heart has Atrium", "Ben worksFor Telk"}
    assert (kb.stats["skipped_negated_facts"], kb.types) == (4, set())


def test_obo_qualifiers_scopes_and_typedefs(write, read_kb):
    ontology = """[Term]
id: X:1
name: red cell
synonym: "cell body" []
synonym: "erythrocyte" EXACT []
exact_synonym: "RBC" []
relationship: has_part X:2 {cardinality="0"} ! nucleus
relationship: has_part X:3 {comment="a, b! {c}", maxCardinality=0}
relationship: has_part X:4 {minCardinality="0"}
relationship: has_part X:5 {all_only="true"}
relationship: has_part X:6 {cardinality="10", comment="cardinality=0"}
relationship: has_layer X:7 ! {cardinality="0"}
[Typedef]
id: has_layer
is_a: has_part ! has part
"""
    kb = read_kb(write("cells.obo", ontology))
    expected = {("has_part", "X:6"), ("has_layer", "X:7"), ("has_part", "X:7")}
    assert {fact[1:] for fact in kb.facts} == expected
    assert kb.names["X:1"] == {"red cell", "erythrocyte", "RBC"}
    assert kb.stats["skipped_negated_facts"] == 2


FILM_ONTOLOGY = """
    :Work a owl:Class ; rdfs:label "work" . :Person a owl:Class ; rdfs:label "person" .
    :Film a owl:Class ; rdfs:label "film" ; :maintainer :Studio ; rdfs:subClassOf :Work,
        [ owl:onProperty :director ; owl:someValuesFrom :Person ] .
    :Short a owl:Class ; rdfs:label "short film" ; rdfs:subClassOf :Film .
    :Award a owl:Class ; rdfs:label "award" .
    obo:X_1 a owl:Class ; rdfs:label "flu" ; rdfs:subClassOf obo:X_2 .
    obo:X_2 a owl:Class ; rdfs:label "disease" .
    :f1 rdfs:label "Blue Hour" ; :director :p1 . :p1 rdfs:label "Ada Voss" .
"""


@pytest.mark.parametrize("types", ["", ":f1 a :Film . :p1 a :Person .", ":f1 a :Short ."])
def test_ontology_with_instances_has_terms_but_not_classes_as_entities(read_turtle, types):
    kb = read_turtle(FILM_ONTOLOGY + types)
    assert set(kb.aliases) == {"f1", "p1", "X_1", "X_2"}
    assert kb.triple_count == {"f1 director p1", "X_1 rdf-schema#subClassOf X_2"}


def test_terminology_classes_remain_entities(read_turtle):
    kb = read_turtle("""
        :Flu a owl:Class ; rdfs:subClassOf :Illness . :Gout a owl:Class ; rdfs:subClassOf :Illness .
        other:Drug a owl:Class . other:Zanex a other:Drug ; other:treats :Flu .
    """)
    assert set(kb.aliases) == {"Flu", "Gout", "Illness", "Zanex"}


def test_classes_with_the_majority_of_facts_remain_entities(read_turtle):
    kb = read_turtle("""
        :Lion a owl:Class ; :livesIn :Kenya . :Wolf a owl:Class ; :livesIn :Canada .
        :Elsa a :Lion ; :knows :Joy .
    """)
    assert kb.triple_count == {"Lion livesIn Kenya", "Wolf livesIn Canada", "Elsa knows Joy"}


def test_requested_subclass_relation_keeps_its_classes(read_turtle):
    kb = read_turtle(FILM_ONTOLOGY + ":f1 a :Short .", Settings(relations={"subClassOf": {}}))
    assert "Short rdf-schema#subClassOf Film" in kb.triple_count


def test_wikidata_class_is_linked_only_if_it_is_an_argument(write, tmp_path):
    people = [f"Ada {surname}" for surname in ("Voss", "Lind", "Berg", "Holm", "Dahl", "Moen")]
    turtle = """
        wd:Q1 rdfs:label "film" ; wdt:P279 wd:Q2, wd:Q5, wd:Q6 . wd:Q2 rdfs:label "work" .
        wd:Q3 rdfs:label "baker" . wd:Q4 rdfs:label "Blue Hour" ; wdt:P31 wd:Q1 .
    """
    for index, name in enumerate(people, 100):
        turtle += f'wd:Q{index} rdfs:label "{name}" ; wdt:P31 wd:Q3 ; wdt:P106 wd:Q3 .\n'
    text = " ".join(f"{name}, a baker, saw the film Blue Hour at work." for name in people)
    kb = write("kb.ttl", PREFIXES + turtle)
    run = relmine.align(kb=kb, text=write("text.txt", text), out=tmp_path / "run")
    heads = {shorten_iri(bag["head"]) for bag in get_rows_with_ids(run, "bags")}
    assert heads == {"Q3", "Q4", *(f"Q{index}" for index in range(100, 106))}


def test_wiki_pages_are_not_entities(read_turtle):
    kb = read_turtle("""
        wd:Q1 rdfs:label "Telk" ; wdt:P910 wd:Q3 ; wdt:P17 wd:Q6 . wd:Q6 rdfs:label "Norway" .
        wd:Q2 rdfs:label "Telk" ; wdt:P31 wd:Q4167410 .
        wd:Q3 rdfs:label "Category:Telk" ; wdt:P31 wd:Q4167836 .
        wd:Q4 rdfs:label "list of firms" ; wdt:P31 wd:Q7 ; wdt:P17 wd:Q6 .
        wd:Q7 wdt:P279 wd:Q13406463 .
        dbr:Norva dbo:wikiPageDisambiguates dbr:Norva_AS ; rdfs:label "Norva" .
        dbr:List_of_firms rdfs:label "List of firms" .
    """)
    assert kb.aliases == {"Q1": {"Telk"}, "Q6": {"Norway"}}
    assert kb.stats["skipped_wiki_pages"] == 3


def test_wiki_pages_in_a_table_are_not_entities(write, read_kb):
    rows = "Q1,name,Telk\nQ1,P17,Q9\nQ2,name,Telk\nQ2,P31,Q4167410\n"
    rows += "Orlix,instance of,Wikimedia disambiguation page\nOrlix,P17,Q9\n"
    assert read_kb(write("kb.csv", rows)).names == {"Q1": {"Telk"}}


def test_dbpedia_record_labels_and_intermediate_nodes(read_turtle):
    kb = read_turtle("""
        dbr:Blue_Hour dbp:label dbr:Telk_Records, "Norva Music"@en ; other:label dbr:Orlix .
        dbr:Ada_Voss dbo:termPeriod dbr:Ada_Voss__Tenure__1 ; dbo:occupation dbr:Ada_Voss__2 .
        dbr:Ada_Voss__Tenure__1 dbo:successor dbr:Ben_Ito ; rdfs:label "Ada Voss" .
        dbr:Ada_Voss__2 dbo:title "Singer" . dbr:Cy_Lam__CareerStation__3 dbo:team dbr:Orlix .
    """)
    assert kb.triple_count == {
        "Blue_Hour label Telk_Records",
        "Blue_Hour label Orlix",
        "Ada_Voss successor Ben_Ito",
    }
    assert kb.aliases["Blue_Hour"] == {"Blue Hour"}
    assert set(kb.aliases) == {"Blue_Hour", "Telk_Records", "Orlix", "Ada_Voss", "Ben_Ito"}


def test_skos_xl_labels_become_names(read_turtle):
    kb = read_turtle("""
        :c1 xl:prefLabel :l1, :l2 ; xl:altLabel [ xl:literalForm "corn"@en ] ; :grownIn :c2 .
        :l1 a xl:Label ; xl:literalForm "maize"@en ; :hasSpelling :l2 .
        :l2 xl:literalForm "Mais"@de .
        :c2 xl:prefLabel [ xl:literalForm "Peru"@en ] .
    """)
    assert kb.triple_count == {"c1 grownIn c2"}
    assert kb.aliases == {"c1": {"maize", "corn"}, "c2": {"Peru"}}


def test_underscore_and_space_spellings_are_one_entity(write, read_kb):
    rows = "Mira_Tolvan,founded,Quenby\nMira Tolvan,born in,Oslo\nmira_tolvan,knows,Ben\n"
    rows += "Red_Star,near,Oslo\nRed_star,near,Quenby\n"
    heads = {head for head, _, _ in read_kb(write("kb.csv", rows)).facts}
    assert heads == {"Mira Tolvan", "Red_Star", "Red_star"}


@pytest.mark.parametrize(
    ("turtle", "expected"),
    [
        (
            "_:a :knows _:b . _:b :knows _:c .",
            r"(?s)no label in any language.*no facts.* 2 triples",
        ),
        ("wd:Q1 wdt:P19 wd:Q2 .", "No entity has a name"),
    ],
)
def test_kb_and_align_diagnose_an_unlabeled_dump(write, tmp_path, progress, turtle, expected):
    path = write("kb.ttl", PREFIXES + turtle)
    summary = relmine.kb(path, progress=progress)
    with pytest.raises(relmine.RelmineError, match=expected):
        relmine.align(kb=path, text=write("text.txt", "Ada met Ben."), out=tmp_path / "run")
    assert progress.notes == [summary.problem]
    assert re.search(expected, summary.problem)
