"""Name matching in noisy text, and with KBs of any size."""

import random
import re
import unicodedata

import pytest
from linkers import build_scanner, link_text

from relmine import Document
from relmine.data.mention_types import TaggedSpan
from relmine.lang.en.inflection import inflect_noun
from relmine.linking.entity_graph import EntityGraph
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.homonyms import MAX_SCANNED_ENTITIES
from relmine.linking.scanner import NilTagger, Scanner


def generate_words(count, seed):
    syllables = [consonant + vowel for consonant in "bdfgklprtvz" for vowel in "aeiou"]
    codes = random.Random(seed).sample(range(55**3), count)
    return [
        "".join(syllables[code // 55**index % 55] for index in range(3)).title() for code in codes
    ]


def test_one_word_names_align_in_every_split_of_a_large_kb(align):
    words = generate_words(3 * 2700, seed=0)
    firms = words[:2700]
    people = [f"{first} {last}" for first, last in zip(words[2700:5400], words[5400:], strict=True)]
    pairs = list(zip(people, firms, strict=True))
    texts = [f"Then {person} founded {firm}. We like {firm}, and {firm}." for person, firm in pairs]
    run = align([(person, "founded", firm) for person, firm in pairs], texts, workers=1)
    assert run.funnel["matched_facts"] == 2700
    assert min(run.funnel["dev_facts"], run.funnel["test_facts"]) > 200


@pytest.mark.parametrize("filler_count", [0, 6000])
def test_unrelated_names_do_not_change_links(align, filler_count):
    facts = [
        ("Ada Voss", "founded", "Summit"),
        ("Ben Ito", "founded", "Blue River"),
        ("Cy Lam", "founded", "HX"),
        ("Eva Luz", "founded", "Norva, Inc."),
        ("Norva, Inc.", "alias", "NVA"),
        ("Blue River", "alias", "Bluer"),
        *((word, "name", word) for word in generate_words(filler_count, seed=1)),
    ]
    text = "We saw a summit by a blue river. So Cy Lam left Summit, Blue River, HX, NVA and Bluer."
    gazetteer = Gazetteer.load(align(facts, [text + " ADA VOSS met Norva."]).tables)
    (passage,) = Scanner(gazetteer).link_passages([Document("d", text + " ADA VOSS met Norva.")])
    spans = [passage.text[link.start : link.end] for link in passage.links]
    assert spans == ["Cy Lam", "Summit", "Blue River", "HX", "NVA", "Bluer", "ADA VOSS", "Norva"]


@pytest.mark.parametrize("is_corroborated", [True, False])
def test_chance_matches_make_kb_open_domain(align, is_corroborated):
    words = generate_words(120, seed=2)
    pairs = [(f"{words[index]} {words[40 + index]}", words[80 + index]) for index in range(40)]
    texts = [f"We saw a {film.lower()} near {film} Street and {film}." for _, film in pairs]
    texts += ["Rain fell. " * 200, "So Ada Voss directed Long Winter."]
    texts += [f"So {person} directed {film}." for person, film in pairs if is_corroborated]
    facts = [(person, "directed", film) for person, film in [*pairs, ("Ada Voss", "Long Winter")]]
    # Capitalized uses are the majority, so that the films are not classified as terms.
    assert Gazetteer.load(align(facts, texts).tables).open_domain is not is_corroborated


@pytest.mark.parametrize(
    ("name", "surface_form"),
    [
        ("SELA BRANDT", "Sela Brandt"),
        ("Sela BRANDT", "Sela Brandt"),
        ("ORLIX", "Orlix"),
        ("ORLIX", "ORLIX"),
        ("ORLIX GMBH", "Orlix"),
        ("ORLIX, INC.", "Orlix"),
        ("IAN MCKAY", "Ian McKay"),
        ("BANK OF THE NORTH", "Bank of the North"),
        ("SEÁN O'HARA", "Seán O’Hara"),
        ("ANNE-LISE KORVALD", "Anne Lise Korvald"),
        ("Anne-Lise Korvald", "Anne Lise Korvald"),
        ("Anne Lise Korvald", "Anne-Lise Korvald"),
        ("Jean-Luc Saint-Amand", "Jean-Luc Saint Amand"),
        ("Northfield", "Northﬁeld"),
        ("Sheﬃeld", "Sheffield"),
        ("Flint Staff", "Flint Staﬀ"),
        ("Brightloom", "Bright-\nloom"),
        ("Brightloom", "Bright- \r\n  loom"),
        ("Brightloom", "Bright\xad\nloom"),
        ("Brightloom", "Bright-\n\x0cloom"),
        ("Brightloom", "Bright\xadloom"),
        ("Brightloom", "BRIGHT-\nLOOM"),
        ("Ian McKay", "Ian Mc-\nKay"),
        ("Anne-Lise Korvald", "Anne-\nLise Kor-\nvald"),
        ("Aix-en-Provence", "Aix-\nen-Provence"),
        ("Brightloom", "Bright\u200bloom"),
        ("Brightloom", "B\u2060right\u200dlo\ufeffom"),
        ("Bright\u200bloom", "Brightloom"),
        ("Ada Voss", "Ada\u200b Voss"),
        ("Ada Voss", "Ada\u200bVoss"),
        ("Lomé", "Lome\u0301"),
        ("서울", unicodedata.normalize("NFD", "서울")),
    ],
)
def test_surface_form_links_with_original_offsets(name, surface_form):
    scanner, _ = build_scanner([name, "Telk"])
    text = f"A ﬁrm\u200b grew.\n\nWe saw \u200e{surface_form}\u200e with Telk."
    result = scanner([Document("d", text)])
    (sentence,) = result.sentences.to_pylist()
    assert text[sentence["start"] :] == sentence["text"]
    spans = [
        sentence["text"][mention["start"] : mention["stop"]]
        for mention in result.mentions.to_pylist()
    ]
    assert spans == [surface_form, "Telk"]


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["Bright", "Lyon"], "The Lyon-\nbased Bright-\nloom grew.", ["Lyon"]),
        (["WAS", "ORLIX", "TP53"], "Was it orlix or Tp53?", []),
        (["BLUE RIVER"], "Blue river boats pass a blue river.", []),
        (["SELA BRANDT"], "Sela Brandt left. So Brandt won.", ["Sela Brandt", "Brandt"]),
        (["Ada Bouché"], "Ada Bouche\u0301 left. So Bouché won.", ["Ada Bouche\u0301", "Bouché"]),
        (["Booking.com", "Oslo"], "We use Booking.com in Oslo.", ["Booking.com", "Oslo"]),
        (["Oslo", "Telk"], "We left Oslo.Telk grew in Oslo/Telk.", ["Oslo", "Telk"] * 2),
    ],
)
def test_similar_forms_link_only_if_equivalent(names, text, expected):
    assert [link.partition("=")[0] for link in link_text(names, text)] == expected


def test_upper_case_terminology_links_in_lower_case(align):
    facts = [("ZOLPREX", "causes", "MUSCLE PAIN"), ("VARTIN", "causes", "NAUSEA")]
    run = align(facts, ["Here zolprex gave muscle pain.", "Here vartin gave nausea."])
    assert run.funnel["matched_facts"] == 2


@pytest.mark.parametrize(
    ("noun", "other_word"),
    [
        ("pension", "pensive"),
        ("mission", "missive"),
        ("passion", "passive"),
        ("expansion", "expansive"),
        ("media", "medic"),
        ("publicity", "public"),
        ("emphasis", "emphatic"),
        ("genesis", "genetic"),
        ("trophy", "trophic"),
        ("goods", "good"),
        ("custom", "customs"),
    ],
)
def test_derived_word_with_different_meaning_is_not_inflection(noun, other_word):
    assert other_word not in inflect_noun(noun)
    assert link_text([noun], f"It was {other_word}.") == []


def test_adjective_links_to_its_condition():
    links = link_text(["hypertension", "psychosis"], "They were hypertensive, or psychotic.")
    assert links == ["hypertensive=hypertension", "psychotic=psychosis"]


ADDRESSES = [
    "https://example.org/Dravik/Oslo",
    "(HTTP://Example.org/a?city=Oslo&year=1987#Voss)",
    "www.Dravik.example/Oslo",
    "example.no/1987/Oslo",
    "s3://Dravik/Oslo",
    "Dravik.com",
    "Voss@Dravik.example",
    "<mailto:Oslo@example.org>",
    "doi:10.1000/Oslo.1987",
]


@pytest.mark.parametrize("address", ADDRESSES)
def test_names_inside_address_are_not_linked(address):
    names, text = ["Ada Voss", "Dravik", "Oslo"], f"Ada Voss left {address} for Oslo."
    assert link_text(names, text, values=["date", "number"]) == ["Ada Voss", "Oslo"]


def find_tagged_names(text, tagged_names):
    """Scan `text` with a tagger that marks every occurrence of `tagged_names`."""

    def tag_texts(texts):
        return [
            TaggedSpan(index, match.start(), match.end())
            for index, sentence in enumerate(texts)
            for match in re.finditer("|".join(tagged_names), sentence)
        ]

    result = build_scanner(["Unused"])[0]([Document("d", text)], NilTagger(tag_texts, True))
    return [
        (text[mention["start"] : mention["stop"]], mention["outside"])
        for mention in result.mentions.to_pylist()
    ]


@pytest.mark.parametrize("address", ADDRESSES)
def test_names_inside_address_are_not_tagged(address):
    patterns = ["Mira Tolvan", "Quenby(?: https)?", "Dravik", "Oslo", "Voss"]
    links = find_tagged_names(f"Mira Tolvan founded Quenby {address}", patterns)
    assert links == [("Mira Tolvan", "Mira Tolvan"), ("Quenby", "Quenby")]


def test_tagger_receives_normalized_text():
    text = "Ada Bouche\u0301 left Northﬁeld for Lome\u0301."
    assert find_tagged_names(text, ["Ada Bouché", "Northfield", "Lomé"]) == [
        ("Ada Bouche\u0301", "Ada Bouché"),
        ("Northﬁeld", "Northfield"),
        ("Lome\u0301", "Lomé"),
    ]


@pytest.mark.parametrize("people", [(), ("Ada Voss", "Ben Ito")])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada Voss married Ben Ito. He was born in Oslo.", []),
        ("Ada Voss studied under Ben Ito. He was born in Oslo.", []),
        ("Ada Voss studied under Carl van Dorn. His home is Oslo.", []),
        ("Ada Voss and Ben Ito wed. He was born in Oslo.", []),
        ("Ada Voss worked with Carl. He was born in Oslo.", []),
        ("Ada Voss admired Dorn. He was born in Oslo.", []),
        ("Ada Voss married Carl Voss. He was born in Oslo. Voss won. He died.", []),
        ("Ada Voss sings. She has a daughter, Eva. She was born in Oslo.", ["She"]),
        ("Ada Voss has a son. He was born in Oslo.", []),
        ("Ada Voss's lawyer left. She was born in Oslo.", []),
        ("Ada Voss is the wife of Ben Ito. He was born in Oslo.", []),
        ("Ada Voss is the wife of Ben Ito. She was born in Oslo.", ["She"]),
        ("Ada Voss sings. She married Ben Ito. He was born in Oslo.", ["She"]),
        ("Ada Voss sings. She married Ben Ito. She was born in Oslo.", ["She", "She"]),
        ("Ada Voss met Ben Ito. She left. So it goes. Ada Voss won. She sang.", ["She", "She"]),
        ("Ada Voss (born Adele Marie Kern) lives in Porto Velho. She sings.", ["She"]),
        ("Ada Voss founded Norva. She lives in Oslo.", ["She"]),
    ],
)
def test_pronoun_with_another_antecedent_does_not_link_to_topic(text, expected, people):
    links = link_text(["Ada Voss", "Ben Ito", "Norva"], text, title="Ada Voss", people=people)
    spans = [link.partition("=")[0] for link in links]
    assert [span for span in spans if span in ("He", "His", "She")] == expected


def test_neuter_pronoun_after_direct_object_is_not_linked():
    text = "Norva bought Telk. It is based in Oslo."
    assert link_text(["Norva", "Telk"], text, title="Norva") == ["Norva", "Telk"]


def link_homonyms(homonym_count, document_count):
    names = {f"smith{index}": ["Jo Smith"] for index in range(homonym_count)} | {"Oslo": ["Oslo"]}
    names |= {f"firm{index}": [f"Firm{index} Ltd"] for index in range(homonym_count)}
    facts = [
        (f"smith{index}", tail)
        for index in range(homonym_count)
        for tail in (f"firm{index}", "Oslo")
    ]
    scanner, ids = build_scanner(names, facts=facts)
    texts = [f"In Oslo we saw Jo Smith at Firm{index} Ltd." for index in range(document_count)]
    passages = scanner.link_passages(
        [Document("d", text, "Jo Smith") for text in [*texts, "So Jo Smith."]]
    )
    return [[ids[link.entity] for link in passage.links] for passage in passages]


@pytest.mark.parametrize("homonym_count", [MAX_SCANNED_ENTITIES, 1000])
def test_homonyms_are_not_scanned_per_mention(homonym_count, monkeypatch):
    calls, compute_support = [], EntityGraph.compute_support
    monkeypatch.setattr(
        EntityGraph, "compute_support", lambda *args: calls.append(1) or compute_support(*args)
    )
    expected = [["Oslo", f"smith{index}", f"firm{index}"] for index in range(30)]
    assert link_homonyms(homonym_count, 30) == [*expected, []]
    assert len(calls) < homonym_count + 31 * 2 * MAX_SCANNED_ENTITIES
