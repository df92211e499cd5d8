"""The text and the claim that a teacher receives."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from relmine.data.bags import Bags, create_empty_labels
from relmine.weak_supervision.active_learning.claims import QuestionBuilder


def build_question(text, mentions, names):
    """`mentions` and `names` are those of the head and the tail."""
    spans = [text.index(mention) + size for mention in mentions for size in (0, len(mention))]
    zero, sentences = np.zeros(1, np.int64), pa.table({"text": [text]})
    bags = Bags(zero, zero + 1, create_empty_labels(1), sentences, zero, zero, np.array([spans]))
    run = SimpleNamespace(lang="en", table=lambda _: pa.table({"name": names}))
    return QuestionBuilder(run).build_questions(bags, zero, ["{head} / {tail}"])[0]


@pytest.mark.parametrize(
    ("text", "mentions", "expected_text", "expected_claim"),
    [
        ("She joined Acme.", ("She", "Acme"), "Ada Voss joined Acme.", "Ada Voss / Acme"),
        ("Acme hired her.", ("her", "Acme"), "Acme hired Ada Voss.", "Ada Voss / Acme"),
        ("Her firm is Acme.", ("Her", "Acme"), "Ada Voss's firm is Acme.", "Ada Voss / Acme"),
        (
            "The company hired her.",
            ("her", "The company"),
            "Acme Ltd hired Ada Voss.",
            "Ada Voss / Acme Ltd",
        ),
        ("Voss joined Acme.", ("Voss", "Acme"), "Voss joined Acme.", "Voss / Acme"),
        ("Hera joined Acme.", ("Hera", "Acme"), "Hera joined Acme.", "Hera / Acme"),
    ],
)
def test_anaphors_are_replaced_by_names(text, mentions, expected_text, expected_claim):
    question = build_question(text, mentions, ["Ada Voss", "Acme Ltd"])
    assert question[:2] == (expected_text, expected_claim)
    spans = [slice(*question.spans[:2]), slice(*question.spans[2:])]
    arguments = [question.text[span].removesuffix("'s") for span in spans]
    assert arguments == expected_claim.split(" / ")


@pytest.mark.parametrize("name", [None, "his"])
def test_pronoun_without_another_name_is_kept(name):
    question = build_question("His firm is Acme.", ("His", "Acme"), [name, "Acme"])
    assert question[:2] == ("His firm is Acme.", "His / Acme")


def test_placeholder_in_a_name_is_not_filled():
    question = build_question("{tail} met Bo.", ("{tail}", "Bo"), ["{tail}", "Bo"])
    assert question.claim == "{tail} / Bo"
