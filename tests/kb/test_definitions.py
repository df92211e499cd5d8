"""Relations that the settings define_relation by merging, by a property path or by SPARQL."""

import pytest

from relmine import RelmineError

KB_CSV = """Ada,born_in,Oslo
Ben,native_of,Rome
Oslo,in,Viken
Viken,in,Norway
Norway,type,country
"""


@pytest.fixture
def define_relation(write, read_kb):
    def define_relation(definition):
        kb = read_kb(write("kb.csv", KB_CSV), write("s.toml", f"[relations.new]\n{definition}"))
        assert list(kb.configured_relations) == ["new"]
        return {(head, tail) for head, relation, tail in kb.facts if relation == "new"}

    return define_relation


def test_merged_relation_has_the_facts_of_its_sources(define_relation):
    assert define_relation('from = ["born_in", "Native of"]') == {("Ada", "Oslo"), ("Ben", "Rome")}


def test_property_path_defines_a_relation(define_relation):
    assert define_relation('path = "born_in/in+"') == {("Ada", "Viken"), ("Ada", "Norway")}
    assert define_relation('path = "^(born_in|<native of>)"') == {("Oslo", "Ada"), ("Rome", "Ben")}


def test_sparql_query_defines_a_relation(define_relation):
    query = "SELECT ?p ?c WHERE { ?p kb:born_in/kb:in* ?c . ?c a kb:country }"
    assert define_relation(f'sparql = "{query}"') == {("Ada", "Norway")}


@pytest.mark.parametrize(
    ("definition", "message"),
    [
        ('from = ["bron_in"]', 'no relation "bron_in". Did you mean "born_in"'),
        ('sparql = "SELECT ?a WHERE { ?a ?b ?c }"', "a head and a tail"),
        ('sparql = "SELECT nonsense"', "not a valid path or query"),
    ],
)
def test_invalid_definition_raises(define_relation, definition, message):
    with pytest.raises(RelmineError, match=message):
        define_relation(definition)


@pytest.mark.parametrize("pattern", ["%s", "?a ?b ?c FILTER EXISTS { %s }"])
def test_service_clause_is_rejected_without_a_connection(define_relation, unvisited_url, pattern):
    service = f"SERVICE <{unvisited_url}> {{ ?a ?b ?c }}"
    with pytest.raises(RelmineError, match="SERVICE is not allowed"):
        define_relation(f'sparql = "SELECT ?a ?c {{ {pattern % service} }}"')
