import re
from collections import Counter

import pytest
from linkers import build_scanner

from relmine import Document
from relmine.data.mention_types import TaggedSpan
from relmine.linking.scanner import NilTagger

# The first names Ulla, Tomo and Ines are in no gender list.
NAME_TYPES = {
    "Ada Voss": "person",
    "Ben Ito": "person",
    "Ulla Kern": "person",
    "Tomo Reik": "person",
    "Norva": "organization",
    "Telk": "organization",
    "Dravik University": "organization",
    "Bergen": "location",
    "Norway": "location",
    "Lyon": "location",
}


def tag_texts(texts):
    return [
        TaggedSpan(index, *match.span(), NAME_TYPES[match[0]])
        for index, text in enumerate(texts)
        for match in re.finditer("|".join(NAME_TYPES), text)
    ]


def link_anaphors(text, title=None, is_tagged=True, requires_capitals=False, **options):
    """Return the links of the rule "pronoun". The KB has the names only if `is_tagged` is false."""
    people = [name for name, name_type in NAME_TYPES.items() if name_type == "person"]
    scanner, ids = build_scanner(
        ["Unused"] if is_tagged else list(NAME_TYPES), people=() if is_tagged else people, **options
    )
    tagger = NilTagger(tag_texts, requires_capitals) if is_tagged else None
    ((_, passage),) = scanner.link_documents([Document("d", text, title)], tagger, Counter())
    return [
        link if is_tagged else link._replace(entity=ids[link.entity])
        for link in passage.links
        if link.rule == "pronoun"
    ]


def assert_annotation(annotated_text, **options):
    """Assert that the anaphors with a link are exactly those written as `[anaphor=entity]`."""
    actual = text = re.sub(r"\[([^=]+)=[^]]+]", r"\1", annotated_text)
    for start, end, entity, *_ in reversed(link_anaphors(text, **options)):
        actual = f"{actual[:start]}[{actual[start:end]}={entity}]{actual[end:]}"
    assert actual == annotated_text


@pytest.mark.parametrize(
    "annotated_text",
    [
        "Ada Voss is an engineer. [She=Ada Voss] was born in Bergen and works for Norva.",
        "Ada Voss and [her=Ada Voss] husband, Ben Ito, live in Lyon. [He=Ben Ito] paints.",
        "Ada Voss married Ben Ito. [He=Ben Ito] was born in Bergen.",
        "Ulla Kern hired Tomo Reik. In 1990 [she=Ulla Kern] left Norva.",
        "Ulla Kern is the wife of Tomo Reik. [He=Tomo Reik] was born in Bergen.",
        "Mrs. Ulla Kern hired Tomo Reik. [He=Tomo Reik] was born in Bergen.",
        "Tomo Reik sings. Norva hired Ben Ito and [his=Ben Ito] team.",
        "Tomo Reik sings. Ben Ito admires [him=Tomo Reik].",
        "Tomo Reik asked Ben Ito to join [him=Tomo Reik].",
        "Ulla Kern sings. Tomo Reik is [her=Ulla Kern] manager.",
        "In [her=Ulla Kern] youth, Ulla Kern lived in Lyon.",
        "Ben Ito sings. [His=Ben Ito] father was a poet. He was born in Lyon.",
        "Ben Ito sings. [His=Ben Ito] father, Tomo Reik, was a poet. [He=Tomo Reik] died in Lyon.",
        "Ben Ito sings. [His=Ben Ito] father was a poet and [his=Ben Ito] mother was a judge.",
        "He was born in Bergen. I met Ada Voss, and we left.",
        "Ada Voss met Her Majesty.",
    ],
)
def test_personal_pronouns_in_tagged_passage(annotated_text):
    assert_annotation(annotated_text)


@pytest.mark.parametrize(
    "annotated_text",
    [
        "Norva makes pumps. [The company=Norva] is based in Lyon.",
        "Norva sold [its=Norva] subsidiary Telk. [It=Norva] is based in Lyon.",
        "Norva makes pumps. Telk is [its=Norva] subsidiary.",
        "Norva makes pumps. Telk, [its=Norva] subsidiary, is in Lyon.",
        "Ada Voss works for Norva. [It=Norva] is based in Lyon.",
        "Norva makes pumps. Telk bought [it=Norva] in 1990.",
        "Norva makes pumps. Ben Ito moved to Telk in 1990, serving as [its=Telk] president.",
        "Norva makes pumps. In 2012, [its=Norva] sales rose.",
        "Norva works with Dravik University. [The university=Dravik University] is in Lyon.",
        "Ada Voss was born in Bergen, Norway. [The city=Bergen] is wet.",
        "Norva makes pumps. The city council met. The company of soldiers left.",
        "Norva is a bank. The band played.",
        "Norva makes pumps. It is hard to leave. It was announced in May that Telk had closed.",
        "Norva makes pumps. The roof fell. It was old.",
        "Ada Voss lives in Bergen. It rains.",
    ],
)
def test_neuter_pronouns_and_descriptions_in_tagged_passage(annotated_text):
    assert_annotation(annotated_text)


@pytest.mark.parametrize(
    "annotated_text",
    [
        "Ada Voss is an engineer. [She=Ada Voss] was born in Bergen and works for Norva.",
        "Norva makes pumps. [The company=Norva] is based in Lyon.",
    ],
)
def test_sentence_with_one_name_is_tagged_for_a_later_anaphor(annotated_text):
    assert_annotation(annotated_text, requires_capitals=True)


def test_link_has_entity_type_and_nearest_name_as_antecedent():
    text = "Ada Voss paints. Ada Voss founded Norva. She left. She sold the company."
    name_span = text.rindex("Ada Voss"), text.index(" founded")
    assert [(link.type, link.antecedent) for link in link_anaphors(text)] == [
        ("person", name_span),
        ("person", name_span),
        ("organization", (text.index("Norva"), text.index(". She"))),
    ]


def test_title_names_antecedent_unless_it_is_a_headline():
    (link,) = link_anaphors("She was born in Bergen.", title="Ines Marlo")
    assert link[2:] == ("Ines Marlo", "pronoun", "person", None)
    assert link_anaphors("It is based in Lyon.", title="Pump maker moves south") == []


@pytest.mark.parametrize(
    ("title", "annotated_text"),
    [
        ("Ulla Kern", "Ulla Kern sings. In 1990 [she=Ulla Kern] met [her=Ulla Kern] husband."),
        ("Ulla Kern", "Ulla Kern sings. [She=Ulla Kern] acts.\nIn Lyon [she=Ulla Kern] taught."),
        ("Ulla Kern", "Ulla Kern sings. Ines Marlo acts. She was born in Lyon."),
        ("Ulla Kern", "Ulla Kern hired Ines Marlo. She was born in Lyon."),
        ("Ben Ito", "Ben Ito sings. [His=Ben Ito] father was a poet. He was born in Lyon."),
        ("Norva", "Norva is a company. Sales rose. [The company=Norva] left Lyon."),
        (
            "Norva",
            "Norva is a band. [It=Norva] toured, and [its=Norva] singer left. The city grew.",
        ),
        ("Norva", "Norva makes pumps. The factory is old. It is in Lyon."),
        (None, "Ada Voss sings. She was born in Lyon."),
    ],
)
def test_untagged_passage_links_only_to_unambiguous_topic(title, annotated_text):
    assert_annotation(annotated_text, title=title, is_tagged=False)


def test_untagged_anaphor_after_lead_links_if_its_sentence_has_a_link():
    lead = "Ada Voss sings. " + "The war ended. " * 10
    annotated_text = f"{lead}[She=Ada Voss] died in Lyon. The war ended. She is remembered."
    assert_annotation(annotated_text, title="Ada Voss", is_tagged=False)


def test_subject_remains_candidate_after_many_names():
    scanner, _ = build_scanner(["Ada Voss"], people=["Ada Voss"])
    text = f"Ada Voss thanked {', '.join(f'Guest{index} Marlo' for index in range(99))}. She left."
    (passage,) = scanner.link_passages([Document("d", text, "Ada Voss")])
    assert passage.links[-1][:4] == (text.index("She"), text.index(" left"), 0, "pronoun")


def test_language_without_pronoun_rules_links_no_anaphor():
    assert link_anaphors("Ada Voss sings. She was born in Bergen.", lang="fr") == []
