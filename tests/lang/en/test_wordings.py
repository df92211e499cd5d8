"""English descriptions from a relation's label, and from a sentence."""

import pytest

from relmine.lang.en.wordings import list_context_wordings, list_label_wordings


def fill_wordings(wordings):
    return [wording.format(head="X", tail="Y") for wording in wordings]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("works for", "X works for Y."),
        ("founded by", "X was founded by Y."),
        ("located in", "X is located in Y."),
        ("educated at", "X was educated at Y."),
        ("is part of", "X is part of Y."),
        ("subsidiary of", "X is the subsidiary of Y."),
        ("killed", "X killed Y."),
        ("causes", "X causes Y."),
        ("spouse", "The spouse of X is Y."),
        ("place of birth", "The place of birth of X is Y."),
        ("has ceo", "The ceo of X is Y."),
        ("headquarters", "The headquarters of X is Y."),
        ("member of sports team", "X is a member of sports team Y."),
        ("plays instrument", "X plays instrument Y."),
    ],
)
def test_label_gives_a_grammatical_wording(label, expected):
    assert expected in fill_wordings(list_label_wordings(label))


@pytest.mark.parametrize("label", ["", "p31", "has", "of", r"a\1 of", "größe"])
def test_unusual_label_gives_wordings_with_both_arguments(label):
    wordings = list_label_wordings(label)
    assert wordings
    assert all(text.count("{head}") == text.count("{tail}") == 1 for text in wordings)


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (" was born in ", "X was born in Y."),
        (", who works for the ", "X works for Y."),
        (" was founded in 1990 and acquired by ", "X was acquired by Y."),
        (" graduated from the ", "X graduated from Y."),
        (", president of ", "X is the president of Y."),
        (", the CEO of\n", "X is the CEO of Y."),
        (" and her husband ", "Y is the husband of X."),
        (" in ", "X is in Y."),
    ],
)
def test_context_gives_its_final_phrase(between, expected):
    assert fill_wordings(list_context_wordings(between))[0] == expected


@pytest.mark.parametrize("between", ["", ", ", " and ", " (", " of the ", " and Voss "])
def test_context_without_a_predicate_gives_no_wording(between):
    assert list_context_wordings(between) == []
