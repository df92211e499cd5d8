"""Plain sentences that a model trained on Wikidata must read correctly, with default settings."""

import os

import pytest

import relmine
from relmine.data.relations import get_last_segment

RUN_DIRECTORY = os.environ.get("RELMINE_WIKIDATA_RUN")
pytestmark = pytest.mark.skipif(
    not RUN_DIRECTORY, reason="RELMINE_WIKIDATA_RUN does not name a run trained on Wikidata"
)

BIRTHPLACE, SPOUSE, EMPLOYER, FOUNDER, HEADQUARTERS = "P19", "P26", "P108", "P112", "P159"


@pytest.fixture(scope="module")
def wikidata_extractor():
    return relmine.Extractor.load(RUN_DIRECTORY)


def extract_triples(extractor, text):
    """The KB's name for Apple is "Apple Inc."."""
    return [
        (fact.head.name.removesuffix(" Inc."), get_last_segment(fact.relation), fact.tail.name)
        for fact in extractor.extract(text)
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Steve Jobs founded Apple.", {("Apple", FOUNDER, "Steve Jobs")}),
        (
            "Brightloom was founded by Ada Voss and Ben Ito.",
            {("Brightloom", FOUNDER, "Ada Voss"), ("Brightloom", FOUNDER, "Ben Ito")},
        ),
        (
            "Ada Voss is an engineer. She was born in Bergen and works for Norva.",
            {("Ada Voss", BIRTHPLACE, "Bergen"), ("Ada Voss", EMPLOYER, "Norva")},
        ),
        ("Norva makes pumps. The company is based in Lyon.", {("Norva", HEADQUARTERS, "Lyon")}),
        ("Lyon-based Norva makes pumps.", {("Norva", HEADQUARTERS, "Lyon")}),
    ],
)
def test_stated_facts_are_extracted(wikidata_extractor, text, expected):
    assert set(extract_triples(wikidata_extractor, text)) >= expected


@pytest.mark.parametrize(
    "text", ["Ada Voss is married to Ben Ito.", "Ada Voss and her husband, Ben Ito, spoke."]
)
def test_marriage_is_extracted_once(wikidata_extractor, text):
    triples = extract_triples(wikidata_extractor, text)
    assert [(relation, {head, tail}) for head, relation, tail in triples] == [
        (SPOUSE, {"Ada Voss", "Ben Ito"})
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Ada Voss ordered a bottle of Dos Equis.", "Dos Equis"),
        ("Ada Voss works for Bank of the West.", "Bank of the West"),
        ("Ada Voss was born in LOS ANGELES.", "LOS ANGELES"),
        ("Ada Voss met Seán O'Brien.", "Seán O'Brien"),
    ],
)
def test_name_is_one_mention(wikidata_extractor, text, name):
    mentions = wikidata_extractor.mentions(text)
    assert [text[mention.start : mention.end] for mention in mentions] == ["Ada Voss", name]


@pytest.mark.parametrize(
    "text", ["Ada Voss met Ben Ito in Bergen.", "Ada Voss, Ben Ito and Cy Lam spoke."]
)
def test_unrelated_names_give_no_fact(wikidata_extractor, text):
    assert extract_triples(wikidata_extractor, text) == []
