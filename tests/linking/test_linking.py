import random
import unicodedata

import pytest
from linkers import build_scanner, link_text

from relmine import Document, Mention
from relmine.lang.language import get_language
from relmine.linking.corpus_statistics import classify_types, find_name_occurrences


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["York", "York Minster"], "York Minster stands in York.", ["York Minster", "York"]),
        (["York"], "York Minster stands in York.", ["York"]),
        (["New York", "New York Times"], "The New York Times wrote.", ["New York Times"]),
        (["Ann"], "Annual reports bore Ann.", ["Ann"]),
        (["AT&T", "C++"], "AT&T made C++, not C.", ["AT&T", "C++"]),
        (["IL-2"], "Levels of IL‑2 and IL-21 rose.", ["IL‑2=IL-2"]),
        (["Norva"], "It is Norva's, or Norva’s.", ["Norva", "Norva"]),
        (["Norva", "Telk"], "Norva Inc. bought Telk.", ["Norva", "Telk"]),
        (["Norva", "Ada Voss"], "Yesterday Norva CEO Ada Voss left.", ["Norva", "Ada Voss"]),
        (["Ada Voss"], "We met Ada\r\nVoss there.", ["Ada\r\nVoss=Ada Voss"]),
        (["Ada Voss"], "Guests\n\nAda\n\nVoss", []),
        (["Paris (Texas)"], "She lives in Paris.", ["Paris=Paris (Texas)"]),
        (["WAS"], "It was WAS. Was it?", ["WAS"]),
        (["It", "Up"], "It is good. Up we go. She starred in Up and in It.", ["Up", "It"]),
        (["Heat"], "The heat was great when Heat opened.", ["Heat"]),
        (["May", "Oslo"], "We saw Oslo in May.", ["Oslo"]),
        (["allergy"], "Allergies and one ALLERGY.", ["Allergies=allergy", "ALLERGY=allergy"]),
        (["London"], "LONDON (Wire) - Rain.", ["LONDON=London"]),
        (["Canada"], "She is a Canadian poet.", ["Canadian=Canada"]),
        (["France", "French"], "A French poet wrote in French.", ["French=France", "French"]),
        (["France", "French"], "Its only language is French.", ["French"]),
        (["Telk", "Norva"], "On Monday Telk met Norva Q3 staff.", ["Telk", "Norva"]),
        (["Telk", "Norva"], "Norva Buys Telk\n\nNorva Foods Ltd sold it.", ["Norva", "Telk"]),
        (["TP53", "MDM2", "BRAF"], "So TP53-MDM2 and BRAF V600E.", ["TP53", "MDM2", "BRAF"]),
        (["Easton", "Valle"], "So D. F. Easton saw Valle d'Aosta.", []),
        (["Paris"], "The University of Paris won.", []),
        (["Norva Inc."], "Norva won.", ["Norva=Norva Inc."]),
        (
            ["The Looms", "A & B"],
            "So the Looms met A and B.",
            ["the Looms=The Looms", "A and B=A & B"],
        ),
        (["José Sá", "TNF-alpha"], "Jose Sa found TNF-α.", ["Jose Sa=José Sá", "TNF-α=TNF-alpha"]),
        (["Austin, Texas"], "We love Austin.", ["Austin=Austin, Texas"]),
        (["李明", "星河公司", "IBM"], "李明创办了星河公司和IBM。", ["李明", "星河公司", "IBM"]),
    ],
)
def test_names_match_at_name_boundaries(names, text, expected):
    assert link_text(names, text) == expected


@pytest.mark.parametrize("before", ["😀 ", "a\r\n", "a\xa0", "e\u0301 ", "İ ve ", "\U00020000 "])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_offsets_are_correct_after_unusual_characters(before, form):
    text_form = unicodedata.normalize(form, "Zürich café")
    kb_form = unicodedata.normalize("NFD" if form == "NFC" else "NFC", "Zürich café")
    assert link_text([kb_form], f"{before}{text_form} opened.") == [f"{text_form}={kb_form}"]


def test_mention_offsets_slice_to_names_in_random_text():
    rng = random.Random(0)
    names = ["Ada Voss", "Zürich", "C++", "Norva Inc.", "星河"]
    filler = [
        "😀",
        "\r\n",
        "\n\n",
        "\xa0J.\xa0k",
        "e\u0301",
        "so.",
        "İi",
        '"',
        "(",
        "\t",
        "ß",
        "\x0c",
    ]
    texts = [" x ".join(rng.choices(names + filler, k=30)) for _ in range(200)]
    scanner, ids = build_scanner(names)
    result = scanner([Document(str(number), text) for number, text in enumerate(texts)])
    sentences, mentions = result.sentences.to_pylist(), result.mentions.to_pylist()
    assert result.counts["mentions"] == sum(text.count(name) for text in texts for name in names)
    for mention in mentions:
        sentence = sentences[mention["sentence"]]
        assert texts[int(sentence["doc"])].startswith(sentence["text"], sentence["start"])
        assert sentence["text"][mention["start"] : mention["stop"]] == ids[mention["entity"]]


@pytest.mark.parametrize("order", [1, -1])
def test_homonyms_resolve_by_context_or_stay_unlinked(order):
    names = {"IL": ["Springfield"], "MO": ["Springfield"], "Illinois": ["Illinois"]}
    names = dict(list((names | {"Missouri": ["Missouri"]}).items())[::order])
    facts = [("IL", "Illinois"), ("MO", "Missouri")]
    assert link_text(names, "We love Springfield.", facts=facts) == []
    assert (
        link_text(names, "Missouri is wide. See Springfield.", facts=facts)[1] == "Springfield=MO"
    )
    ambiguous_text = "From Missouri we drove to Springfield, Illinois. We love Missouri."
    assert link_text(names, ambiguous_text, facts=facts)[1] == "Springfield=IL"
    assert "Springfield" not in str(
        link_text(names, "Springfield? Illinois or Missouri.", facts=facts)
    )


def test_surnames_and_abbreviations_are_scoped_to_their_document():
    names = ["Ada Voss", "Brightloom", "lupus nephritis"]
    text = "Ada Voss is an engineer. Voss founded Brightloom."
    assert link_text(names, text) == ["Ada Voss", "Voss=Ada Voss", "Brightloom"]
    assert link_text(names, "Voss founded Brightloom.") == ["Brightloom"]
    assert link_text(names, "Ada Voss met her son Ben Voss. Then Voss left.") == ["Ada Voss"]
    assert link_text(names, "In lupus nephritis (LN), LN harms.").count("LN=lupus nephritis") == 2
    assert link_text(names, "LN harms.") == []
    assert link_text(["LN"], "A lymph node (LN) swelled, as LN does.") == []


def test_company_name_overrides_equal_surname():
    text = "Ada Voss founded Voss. Voss makes looms."
    assert link_text(["Ada Voss", "Voss"], text, people=["Ada Voss"]) == [
        "Ada Voss",
        "Voss",
        "Voss",
    ]


def test_pronouns_and_surnames_link_to_topic():
    text = (
        "Ada Marie Voss is an engineer. She lives in Oslo. Her son sings. He is tall. So Voss won."
    )
    assert link_text(["Ada Voss", "Oslo"], text, title="Ada Voss", people=["Ada Voss"]) == [
        "Ada Marie Voss=Ada Voss",
        "She=Ada Voss",
        "Oslo",
        "Her=Ada Voss",
        "Voss=Ada Voss",
    ]
    town_text = "Oslo is a city. It lies in Norway. It is hard to leave."
    assert link_text(["Oslo", "Norway"], town_text, title="Oslo") == ["Oslo", "It=Oslo", "Norway"]


def test_open_domain_kb_requires_context_for_short_aliases():
    names = {
        "Germany": ["Germany", "de"],
        "house music": ["house music", "house"],
        "Uttar Pradesh": ["Uttar Pradesh", "UP"],
    }
    assert link_text(names, "The house on Rue de la Paix is UP for sale.", open_domain=True) == []
    assert "UP=Uttar Pradesh" in link_text(
        names, "Uttar Pradesh is large, and UP is hot.", open_domain=True
    )


def test_open_domain_kb_requires_quotes_for_short_title():
    names = ["Joan of Arc"]
    options = {"works": names, "open_domain": True}
    assert link_text(names, "A siege by Joan of Arc failed.", **options) == []
    assert link_text(names, 'She played in "Joan of Arc".', **options) == ["Joan of Arc"]


def test_classify_types_finds_terms_and_titles():
    towns, films = ([f"{word} {letter}x" for letter in "ABCDEFGH"] for word in ("Port", "Film"))
    terms = [f"Pain {first}{second}" for first in "ABCDE" for second in "abcde"]
    sample = " ".join(f'in {town}, "{film}" and' for town, film in zip(towns, films, strict=True))
    sample += " " + ", ".join(terms).lower()
    types = [0] * 8 + [1] * 8 + [2] * 25
    names = towns + films + terms
    occurrences = find_name_occurrences(sample, names, get_language("en"))
    assert classify_types(sample, occurrences, names, types) == ({2}, {1})


def test_contradicting_qualifier_unlinks_homonym():
    fillers = [f"Filler Number{index}" for index in range(60)]
    facts = [("Venice", filler) for filler in fillers[:30]]
    facts += [("California", filler) for filler in fillers[30:]]
    names = [*fillers, "Venice", "California"]
    assert link_text(names, "We moved to Venice, California.", facts=facts, open_domain=True) == [
        "California"
    ]
    assert "Venice" in link_text(
        names, "We saw Venice, California and more.", facts=facts, open_domain=True
    )


def test_terms_match_in_any_case_and_blocked_names_do_not_match():
    names = ["Heart Failure", "Disease, Crohn"]
    links = link_text(names, "With heart failure and Crohn's disease.", any_case=names)
    assert links == ["heart failure=Heart Failure", "Crohn's disease=Disease, Crohn"]
    assert link_text(["Norva", "Telk"], "Norva bought Telk.", blocked=["norva"]) == ["Telk"]


def test_capitalized_german_noun_does_not_extend_name():
    assert link_text(["Norva"], "Die Firma Norva baut Webstühle.", lang="de") == ["Norva"]


def test_provided_mentions_link_by_id_or_by_name():
    names = {"MESH:D1": ["aspirin"], "D2": ["headache"]}
    mentions = (Mention(0, 3, "D1"), Mention(10, 18), Mention(23, 28, "D9"))
    links = link_text(names, "ASA cures headache and fever, aspirin too.", mentions=mentions)
    assert links == ["ASA=MESH:D1", "headache=D2", "fever=D9"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Norva Inc. bought Telk. Then it rained.", ["Norva Inc. bought Telk."]),
        ("Norva bought\nTelk in June.\n", ["Norva bought\nTelk in June."]),
        ("Norva\nTelk\nOthers", []),
        ("Norva wins\nTelk loses\nRain falls.", []),
        ("Buy:\n- Norva is cheap\n- Telk is not.", []),
        ("Norva bought Wow! Toys. Fine.", ["Norva bought Wow! Toys."]),
    ],
)
def test_scanner_keeps_sentences_with_two_entities(text, expected):
    scanner, _ = build_scanner(["Norva", "Telk", "Wow! Toys"])
    assert scanner([Document("d", text)]).sentences["text"].to_pylist() == expected
