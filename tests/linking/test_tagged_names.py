"""In a test's text, `[span|t]` is a span of the tagger, and `t` is the initial of its type."""

import re
from collections import Counter

import pytest
from linkers import build_scanner

from relmine import Document
from relmine.data.mention_types import TaggedSpan
from relmine.linking.scanner import NilTagger
from relmine.linking.windows import generate_windows

TYPES = {"p": "person", "o": "organization", "l": "location", "m": "other", "d": "Drug", "": None}
MARKUP = re.compile(r"\[([^\[\]|]+)\|(\w?)\]")


def scan_markup(markup, names=("Unused",), title=None, **options):
    """Return the passage, the KB's ids, the counts and the texts that the tagger received."""
    text, spans, tagged_texts = MARKUP.sub(r"\1", markup), [], []
    for match in MARKUP.finditer(markup):
        start = len(MARKUP.sub(r"\1", markup[: match.start()]))
        spans.append((start, start + len(match[1]), TYPES[match[2]]))

    def tag_texts(texts):
        tagged_texts.extend(texts)
        return [
            TaggedSpan(index, start - offset, end - offset, span_type)
            for index, sentence in enumerate(texts)
            for offset in [text.index(sentence)]
            for start, end, span_type in spans
            if offset <= start and end <= offset + len(sentence)
        ]

    scanner, ids = build_scanner(names, text, **options)
    documents, counts = [Document("d", text, title)], Counter()
    ((_, passage),) = scanner.link_documents(documents, NilTagger(tag_texts, True), counts)
    return passage, ids, counts, tagged_texts


def link_names(markup, *arguments, **options):
    """Return `text=key|t` for each name. The key is omitted if equal, and is `#id` in the KB."""
    passage, ids, *_ = scan_markup(markup, *arguments, **options)
    initials, names = {name: initial for initial, name in TYPES.items()}, []
    for link in passage.links:
        text = passage.text[link.start : link.end]
        key = f"#{ids[link.entity]}" if isinstance(link.entity, int) else link.entity
        if link.rule != "pronoun":
            name = text if text == key else f"{text}={key}"
            names.append(f"{name}|{initials.get(link.type, link.type)}")
    return names


@pytest.mark.parametrize(
    ("markup", "kb_name", "expected"),
    [
        ("[Dos Equis|o]", "Equis", "Dos Equis|o"),
        ("[Bank of the West|o]", "West", "Bank of the West|o"),
        ("[LOS ANGELES|l]", "Angeles", "LOS ANGELES=Los Angeles|l"),
        ("[LOS|l] [ANGELES|l]", "Los Angeles", "LOS ANGELES=#Los Angeles|l"),
        ("[Seán|p] [O|p]'[Brien|p]", "Brien", "Seán O'Brien|p"),
        ("[Ada Voss|p]", "Voss", "Ada Voss|p"),
        ("[Republic of Dravik|l]", "Republic", "Republic of Dravik|l"),
        ("New [York Courier|o]", "New York", "New York Courier|o"),
        ("[Ada Marie Voss|p]", "Ada Voss", "Ada Marie Voss=#Ada Voss|p"),
        ("[President Ada Voss|p]", "Ada Voss", "Ada Voss=#Ada Voss|p"),
        ("[Queen Oda|p]", "Oda", "Queen Oda=#Oda|p"),
        ("[the Norva Group|o]", "Norva Group", "Norva Group=#Norva Group|o"),
        ("[the  Norva Group|o]", "Dravik", "Norva Group|o"),
        ("[Norva's|o] staff", "Norva", "Norva=#Norva|o"),
        ("[Norva, Inc.|o]", "Norva", "Norva, Inc.=#Norva|o"),
        ("Ada [Voss|p] Ito", "Ada Voss Ito", "Ada Voss Ito=#Ada Voss Ito|p"),
    ],
)
def test_longer_of_span_and_kb_match_is_the_name(markup, kb_name, expected):
    assert link_names(f"[Telk|o] sued {markup} today.", [kb_name]) == ["Telk|o", expected]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("Bright[loom|o]", ["Brightloom|o"]),
        ("[Ada|p] [Marie|p] [Voss|p]", ["Ada Marie Voss|p"]),
        ("[Ada|p] van der [Voss|p]", ["Ada van der Voss|p"]),
        ("[Ada|p] Voss", ["Ada Voss|p"]),
        ("[Ada Voss|p] [Ben Ito|p]", ["Ada Voss|p", "Ben Ito|p"]),
        ("A. E. [Voss|p]", ["A. E. Voss|p"]),
        ("[Ben|p] [T|l][. Ito|p], Jr.", ["Ben T. Ito, Jr.|p"]),
        ('[Edward|p] "[Ed|p]" [Voss|p]', ['Edward "Ed" Voss=Edward Voss|p']),
        ("[Dr|p][. Voss|p]", ["Voss|p"]),
        ("[Norva|p], Inc.", ["Norva, Inc.|o"]),
        ("[Norva Inc. Hale Labs|o]", ["Norva Inc.|o", "Hale Labs|o"]),
        ("[Norva Corp. of Norway|o]", ["Norva Corp.|o", "Norway|l"]),
        ("[N.M. Ms. Voss|o]", ["N.M.|o", "Voss|p"]),
        ("[Calgary|l], AB", ["Calgary|l"]),
        ("[W|o][&|o][W Steel|o]", ["W&W Steel|o"]),
        ("[Hale|o]-[Norva|o]", ["Hale-Norva|o"]),
        ("Saint-[Oda|l]", ["Saint-Oda|l"]),
        ("St. [Oda|l]", ["St. Oda|l"]),
        ("[U|l][.|l][S|l]. staff", ["U.S.|l"]),
        ("[Lyon-based|m] [Norva|o]", ["Lyon|l", "Norva|o"]),
        ("[Dravik|l] University", ["Dravik University|o"]),
        ("[Dravik, Ohio|l]", ["Dravik|l", "Ohio|l"]),
        ("[Ada Voss|p], [D-Ohio|l],", ["Ada Voss|p", "Ohio|l"]),
        ("[Macy's|o]", ["Macy's|o"]),
        ("[Voss Prize for|m] art", ["Voss Prize|m"]),
        ("[I|p] and [the|o] [,|o] [Inc|o]", []),
    ],
)
def test_span_boundaries_are_repaired(markup, expected):
    assert link_names(f"[Telk|o] told [Quen|o] of {markup} in May.")[2:] == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[Norva|m] is a small software company in [Lyon|l].", "Norva|o"),
        ("[Quenby|l] (born 1950) left [Lyon|l].", "Quenby|p"),
        ("[Quenby|p] is a company director in [Lyon|l].", "Quenby|p"),
        ("Born in [Quenby|p], [Ito|p] left.", "Quenby|l"),
        ("[Norway|o] beat [Telk|o].", "Norway|l"),
        ("[Jordan|p] left [Telk|o].", "Jordan|p"),
        ("[Dravik University|d] lowers [Telk|d].", "Dravik University|d"),
    ],
)
def test_words_and_context_correct_a_type(markup, expected):
    assert link_names(markup)[0] == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("[Ito|p] worked at [Telk|p] until May.", ["Ito|p", "Telk|o"]),
        ("[Ito|p] works for [Cy Lam|p].", ["Ito|p", "Cy Lam|p"]),
        ("[Cy Lam|p] is rich. [Ito|p] works for [Lam|p].", ["Cy Lam|p", "Ito|p", "Lam=Cy Lam|p"]),
        ("[Telk|l] sells tiles. The firm grew.", ["Telk|o"]),
        ("[Ito|p] left [Telk|o]. The firm grew.", ["Ito|p", "Telk|o"]),
    ],
)
def test_weak_cues_correct_only_a_lone_word(markup, expected):
    assert link_names(markup) == expected


def test_entity_has_its_most_frequent_type():
    markup = "[Norva|p] hired [Ito|p]. [Norva|o] sued [Ito|p]. [NORVA|o] paid [Ito|l]."
    assert link_names(markup) == ["Norva|o", "Ito|p"] * 2 + ["NORVA=Norva|o", "Ito|p"]


def test_kb_person_overrides_the_tagged_type():
    names = link_names("[Ada Voss|o] left [Lyon|l].", ["Ada Voss"], people=["Ada Voss"])
    assert names == ["Ada Voss=#Ada Voss|p", "Lyon|l"]


def test_untagged_repeats_are_linked_unless_common_words_or_parts_of_names():
    markup = (
        "[Ada Voss|p] left [Bank of the West|o] for [Target|o]. Voss sued Bank of the [West|l]. "
        "Target dates passed at Voss Harbor, far from the target."
    )
    assert link_names(markup, ["West"])[3:] == ["Voss=Ada Voss|p", "Bank of the West|o"]


def test_kb_term_is_not_replaced_by_a_span_with_a_modifier():
    assert link_names("[Telk|o] sells [Oral heparin|d].", ["heparin"])[1] == "heparin=#heparin|d"


def test_names_inside_a_qualified_place_or_a_compound_demonym_are_linked():
    kb = {"city": ["Dravik, Ohio"], "Ohio": ["Ohio"], "group": ["Irish American"]}
    names = link_names("An [Irish American|m] poet left [Dravik, Ohio|l].", kb, open_domain=True)
    assert names == [
        "Irish=Ireland|l",
        "American=United States of America|l",
        "Dravik=#city|l",
        "Ohio=#Ohio|l",
    ]


def test_unresolved_kb_match_is_a_nil_mention():
    names = {"a": ["Springfield"], "b": ["Springfield"]}
    assert link_names("[Ada Voss|p] left [Springfield|l].", names)[1] == "Springfield|l"


@pytest.mark.parametrize(
    ("markup", "open_domain", "expected"),
    [
        ("Botany", False, ["Botany=#Botany|"]),
        ("Botany", True, []),
        ("[Botany|m]", True, ["Botany=#Botany|m"]),
        ("[Botany|p]", True, ["Botany|p"]),
    ],
)
def test_tagger_rejects_chance_matches_of_an_open_domain_kb(markup, open_domain, expected):
    options = {"people": ["Ben Ito"], "works": ["Botany"], "open_domain": open_domain}
    options["facts"] = [("Ben Ito", "Botany")]
    names = link_names(f"[Ben Ito|p] liked {markup} at times.", ["Ben Ito", "Botany"], **options)
    assert names[1:] == expected


@pytest.mark.parametrize(
    ("full_name", "short_form"),
    [
        ("[Ada Voss|p]", "[Voss|p]"),
        ("[Ada Voss|p]", "[Voss|o]"),
        ("[Ada Voss|p]", "[Ada|p]"),
        ("[Ada Voss|p]", "Ms. [Voss|p]"),
        ("[Ada Voss|p]", "[A. Voss|p]"),
        ("[Ada Marie Voss|p]", "[Ada Voss|p]"),
        ("[Ada Voss|]", "[Voss|]"),
        ('[Edward "Ed" Voss|p]', "[Ed Voss|p]"),
        ("[Norva, Inc.|o]", "[Norva|p]"),
        ("[Norva Marine Systems|o]", "[Norva|o]"),
        ("[Dravik Rovers|o]", "the [Rovers|o]"),
        ("[Bureau of Marine Safety|o]", "the [BMS|l]"),
        ("[Dravik Marine|o] (DrM)", "DrM"),
    ],
)
@pytest.mark.parametrize("is_in_kb", [False, True])
def test_short_form_has_the_entity_type_and_span_of_its_full_name(full_name, short_form, is_in_kb):
    names = [MARKUP.search(full_name)[1] if is_in_kb else "Unused"]
    passage, *_ = scan_markup(f"{full_name} left [Lyon|l]. [Telk|o] met {short_form}.", names)
    first, *_, last = passage.links
    assert isinstance(first.entity, int) == is_in_kb
    assert last.start > passage.sentence_starts[1]
    assert (last.entity, last.type, last.antecedent) == (first.entity, first.type, first[:2])


@pytest.mark.parametrize(
    ("markup", "expected_keys"),
    [
        ("[Michael Dell|p] founded [Dell|p].", ["Michael Dell", "Dell"]),
        (
            "[Michael Dell|p] founded [Dell|o]. [Dell|o] grew, and Mr. [Dell|p] left.",
            ["Michael Dell", "Dell", "Dell", "Michael Dell"],
        ),
        ("[Ada Voss|p] left [Lyon|l]. Jobs at [Voss|o] fell.", ["Ada Voss", "Lyon", "Voss"]),
        (
            "So [Ada Voss|p] met [Ben Voss|p]. [Voss|p] left.",
            ["Ada Voss", "Ben Voss", "Voss"],
        ),
        (
            "So [Ada Voss|p] had a son, [Ben Voss|p]. [Voss|p] left.",
            ["Ada Voss", "Ben Voss", "Ada Voss"],
        ),
        ("[Voss|p] left [Lyon|l]. A son, [Ben Voss|p], stayed.", ["Voss", "Lyon", "Ben Voss"]),
        ("[Ben Ito Jr.|p] left [Lyon|l]. [Ben Ito|p] stayed.", ["Ben Ito Jr.", "Lyon", "Ben Ito"]),
        ("[Ben Ito|p] raised [Ben Taro Ito|p].", ["Ben Ito", "Ben Taro Ito"]),
        ("[Norva Marine|o] is a unit of [Norva|o].", ["Norva Marine", "Norva"]),
        ("[Norva AS|o] owns [Norva AB|o].", ["Norva AS", "Norva AB"]),
        ("[Lyon Marine|o] grew. [Lyon|l] did not.", ["Lyon Marine", "Lyon"]),
    ],
)
def test_homonyms_and_relatives_are_distinct_entities(markup, expected_keys):
    assert [link.entity for link in scan_markup(markup)[0].links] == expected_keys


@pytest.mark.parametrize(
    ("options", "expected_key"),
    [({"facts": [("Voss", "Lyon")]}, "#Voss"), ({"people": ["Voss"]}, "#Voss"), ({}, "Ada Voss")],
)
def test_kb_surname_is_the_entity_of_a_full_name_only_with_evidence(options, expected_key):
    names = link_names("[Ada Voss|p] left [Lyon|l]. [Voss|p] died.", ["Voss", "Lyon"], **options)
    assert names[2] == f"Voss={expected_key}|p"
    assert names[0].removeprefix("Ada Voss=") == f"{expected_key}|p"


def test_surname_has_the_key_of_a_title():
    assert link_names("[Voss|p] left [Lyon|l].", title="Ada Voss (poet)")[0] == "Voss=Ada Voss|p"


@pytest.mark.parametrize(
    ("markup", "kb_name", "expected"),
    [
        ("is a [Norwegian|m] engineer", "Unused", ["Norwegian=Norway|l"]),
        ("is a Norwegian engineer", "Unused", ["Norwegian=Norway|l"]),
        ("is a [Norwegian|m] engineer", "Norway", ["Norwegian=#Norway|l"]),
        ("is a [Norwegian|m] engineer", "Norwegian", ["Norwegian=#Norwegian|l"]),
        ("is an [Irish Thai|m] poet", "Unused", ["Irish=Ireland|l", "Thai=Thailand|l"]),
        ("writes in [Norwegian|m]", "Norway", ["Norwegian|m"]),
        ("studied [Norwegian|m] at home", "Unused", ["Norwegian|m"]),
        ("joined [Norwegian Marine|o]", "Norway", ["Norwegian Marine|o"]),
    ],
)
def test_demonym_is_a_mention_of_its_country(markup, kb_name, expected):
    assert link_names(f"[Ada Voss|p] {markup}.", [kb_name])[1:] == expected


def test_dates_and_years_are_mentions_if_the_kb_has_dates():
    markup = (
        "[Ada Voss|p] (26 [March|m] 1859 – 30 April 1936) met [Ben Ito|p] (born 1950) "
        "and 12 others at [Expo 1900|m] on Aug. 6, 1911."
    )
    passage, *_ = scan_markup(markup, values=["date"])
    values = [link.entity for link in passage.links if link.type in ("date", "number")]
    assert values == ["1859-03-26", "1936-04-30", "1950", "1911-08-06"]


@pytest.mark.parametrize(
    ("text", "expected_indices"),
    [
        ("It rains in Norva. Prices rose. The pumps failed. Telk hired Ito.", [3]),
        ("Norva makes pumps. The company is based in Lyon.", [0, 1]),
        ("The engineer Ada Voss builds pumps. She was born in Bergen.", [0, 1]),
        ("Ada Voss builds pumps. Telk hired Voss.", [0, 1]),
        ("Dravik Marine grew. Telk sued DM.", [0, 1]),
        ("Ada Voss spoke. Norva opened in 1950.", [1]),
    ],
)
def test_tagger_reads_only_sentences_that_can_contribute_to_a_pair(text, expected_indices):
    passage, _, counts, tagged_texts = scan_markup(text, values=["number"])
    assert passage.tagged_sentence_indices == expected_indices
    assert counts["sentences_searched_for_new_names"] == len(tagged_texts) == len(expected_indices)


def test_pronoun_is_paired_only_in_a_sentence_without_its_name():
    passage, *_ = scan_markup("[Ada Voss|p] won in her native [Lyon|l]. She left [Telk|o].")
    mentions = [
        [passage.text[link.start : link.end] for link in links]
        for *_, links in generate_windows(passage, 1)
    ]
    assert [link.rule for link in passage.links].count("pronoun") == 2
    assert mentions == [["Ada Voss", "Lyon"], ["She", "Telk"]]


def test_repeated_sentence_is_tagged_once():
    passage, _, _, tagged_texts = scan_markup("[Telk|o] hired [Ito|p]. Telk hired Ito.")
    assert tagged_texts == ["Telk hired Ito."]
    assert [link.entity for link in passage.links] == ["Telk", "Ito"] * 2


def test_scanner_counts_each_revision():
    markup = "[Ada Voss|p] left [Bank of the West|o] as [I|p] did. Voss sued [Telk|o]."
    counts = scan_markup(markup, ["West"])[2]
    assert +counts == {
        "sentences_searched_for_new_names": 2,
        "tagged_names": 3,
        "rejected_tagged_spans": 1,
        "untagged_repeats_of_names": 1,
        "matches_inside_tagged_names": 1,
        "short_forms": 1,
    }
