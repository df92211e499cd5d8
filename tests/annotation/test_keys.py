import unicodedata

import pytest

from relmine import Entity, Evidence, Fact
from relmine.annotation.keys import KeyMatcher, build_aliases
from relmine.data.relations import Relation

NAME = "Seán O'Brien"
UNLINKED, LINKED = Entity(None, NAME), Entity("http://old.example/Q5", NAME)
COMPANY = Entity("http://old.example/Q7", "Telk")
RELATION = "http://old.example/worksFor"


def create_fact(head, tail=COMPANY, relation=RELATION, mention="He", tail_kind="entity"):
    evidence = Evidence("doc", f"{mention} X", 0, (0, len(mention)), (len(mention) + 1, 99), 1)
    return Fact(head, relation, "works for", tail, 1, "new", (evidence,), tail_kind)


def is_match(rejected, candidate, relations=()):
    return not build_aliases(rejected).isdisjoint(
        KeyMatcher(relations).build_lookup_keys(candidate)
    )


@pytest.mark.parametrize("rejected", [UNLINKED, LINKED, Entity(NAME, NAME)])
@pytest.mark.parametrize(
    "candidate",
    [
        Entity(None, "Seán O’Brien"),
        Entity(None, "SEÁN O'BRIEN"),
        Entity(None, "SEAN\xa0O´BRIEN"),
        Entity(None, unicodedata.normalize("NFD", NAME)),
        Entity("Seán_O'Brien", NAME),
        Entity("urn:relmine-new:Se%C3%A1n%20O%27Brien", NAME),
        Entity("https://new.example/id#Q5", "Seán O’Brien"),
        Entity("wd:Q5", NAME),
    ],
)
def test_rejection_matches_other_spellings_and_namespaces(rejected, candidate):
    company = Entity("https://new.example/id#Q7", "Telk")
    later_fact = create_fact(candidate, company, "https://new.example/schema#worksFor")
    assert is_match(create_fact(rejected), later_fact)


def test_rejection_matches_a_kb_entity_through_its_mention():
    entity = Entity("Q9", "Seán P. O'Brien (engineer)")
    assert is_match(create_fact(UNLINKED), create_fact(entity, mention="Seán O’Brien"))
    assert not is_match(create_fact(UNLINKED), create_fact(entity))


def test_rejection_matches_after_a_label_changes():
    assert is_match(create_fact(LINKED), create_fact(Entity(LINKED.id, "Шон О'Брайен")))


@pytest.mark.parametrize(
    ("rejected", "candidate"),
    [
        (LINKED, Entity("http://old.example/Q6", NAME)),
        (LINKED, Entity("http://new.example/Q5", "Ada Voss")),
        (Entity(NAME, NAME), Entity(f"{NAME} (actor)", f"{NAME} (actor)")),
        (Entity(None, "C++"), Entity(None, "C#")),
        (Entity(None, "Telk 1.5"), Entity(None, "Telk 15")),
    ],
)
def test_rejection_does_not_match_a_different_entity(rejected, candidate):
    assert not is_match(create_fact(rejected), create_fact(candidate, mention=NAME))


def test_rejection_does_not_match_a_different_value():
    negative, positive = (
        create_fact(LINKED, Entity(None, text), tail_kind="number") for text in ("-5", "5")
    )
    assert not is_match(negative, positive)


@pytest.mark.parametrize(
    "relation_ids",
    [("http://a.example/role", "http://b.example/role"), ("/actor/film", "/writer/film")],
)
def test_relations_with_one_last_segment_stay_distinct(relation_ids):
    relations = [Relation(relation_id, "role") for relation_id in relation_ids]
    rejected = create_fact(UNLINKED, relation=relation_ids[0])
    candidates = [create_fact(LINKED, relation=relation_id) for relation_id in relation_ids]
    assert [is_match(rejected, candidate, relations) for candidate in candidates] == [True, False]


@pytest.mark.parametrize("is_symmetric", [True, False])
def test_swapped_arguments_match_only_for_a_symmetric_relation(is_symmetric):
    relations = [Relation(RELATION, "", symmetric=is_symmetric)]
    assert is_match(create_fact(UNLINKED), create_fact(COMPANY, LINKED), relations) == is_symmetric
