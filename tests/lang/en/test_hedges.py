import re

import pytest

from relmine.lang.en.hedges import find_hedge_cue, is_hedged


def is_pair_hedged(text):
    """Return the result for Norva and Telk, which must not depend on which is the head."""
    spans = [re.search(name, text).span() for name in ("Norva", "Telk")]
    results = {is_hedged(text, (*head, *tail)) for head, tail in (spans, spans[::-1])}
    assert len(results) == 1
    return results.pop()


@pytest.mark.parametrize(
    "text",
    [
        "Norva did not buy Telk.",
        "Norva didn’t buy Telk.",
        "Norva may buy Telk.",
        "Telk was never bought by Norva.",
        "Norva did not, in the end, buy Telk.",
        "Norva plans to buy Zed, Ulm and Telk.",
        "Norva failed to buy Telk in May.",
        "Norva has no stake in Telk.",
        "Norva is considering buying Telk.",
        "Norva will buy Telk.",
        "Norva denied buying Telk.",
        "If Norva buys Telk, prices rise.",
        "It is not true that Norva Inc. bought Telk.",
        "There are rumours that Norva bought Telk.",
        "Neither Zed nor Norva bought Telk.",
        "Did Norva buy Telk?",
        "Norva bought Zed, not Telk.",
    ],
)
def test_negated_or_modal_statement_is_hedged(text):
    assert is_pair_hedged(text)


@pytest.mark.parametrize(
    "text",
    [
        "Norva bought Telk.",
        "Norva, in May, bought Telk.",
        "Norva not only bought Telk but renamed it.",
        "Norva did not comment and bought Telk.",
        "Norva could not buy Zed, but it bought Telk.",
        "Norva, which may move, bought Telk.",
        "Norva bought Telk, which it may sell.",
        "Norva would later buy Telk.",
        "Zed could not visit Norva, Telk.",
        "If prices rise, it is because Norva bought Telk.",
        "Norva did not comment. It bought Telk.",
        "Norva bought Telk. Why?",
        'Norva sang in Telk on "Who Are You?"',
    ],
)
def test_asserted_statement_is_not_hedged(text):
    assert not is_pair_hedged(text)


def is_marked_pair_hedged(marked_text):
    """The two mentions are in square brackets."""
    first, second = (match.span(1) for match in re.finditer(r"\[(.*?)\]", marked_text))
    span = (first[0] - 1, first[1] - 1, second[0] - 3, second[1] - 3)
    return is_hedged(re.sub(r"[\[\]]", "", marked_text), span)


@pytest.mark.parametrize(
    "marked_text",
    [
        "[Norva]'s purchase of [Telk] fell through.",
        "[Norva]’s $2 billion bid for [Telk] in 2004 was later rejected.",
        "[Norva]'s takeover of [Telk], announced in May, has collapsed.",
        "The merger of [Norva] and [Telk] was called off.",
        "The sale of [Telk] to [Norva] never took place.",
        "The [Norva] deal to buy [Telk] did not go ahead.",
        "[Ada Voss]'s appointment as head of [Norva] was blocked.",
        "[Norva]'s proposed purchase of [Telk] worried Orlix.",
        "[Norva] abandoned its purchase of [Telk].",
        "A court blocked [Norva]'s purchase of [Telk].",
        "[Norva] agreed to buy [Telk], but the deal fell through.",
        "Reports that [Norva] bought [Telk] proved false.",
        "[Norva] plans\r\nto buy [Telk].",
        "[Ada Voss] will become head of [Norva].",
        "[Ada Voss] will not remain head of [Norva].",
        "[Ada Voss] will retire to [Lisbon].",
        "[Norva] will continue talks with [Telk].",
    ],
)
def test_unrealized_event_is_hedged(marked_text):
    assert is_marked_pair_hedged(marked_text)


@pytest.mark.parametrize(
    "marked_text",
    [
        "[Norva]'s purchase of [Telk] closed in May.",
        "[Norva]'s purchase of [Telk] failed to impress investors.",
        "The purchase of Telk by [Lyon]-based [Norva] fell through.",
        "[Ada Voss], head of [Norva], said that the purchase fell through.",
        "[Norva] bought [Telk] after another deal fell through.",
        "[Ada Voss]'s marriage to [Ben Ito] collapsed.",
        "[Ada Voss] will remain head of [Norva].",
        "[Ada Voss] will continue to lead [Norva].",
        "[Ada Voss] said that she would stay on as head of [Norva].",
        "[Ada Voss] will step down as head of [Norva].",
        "[Ada Voss] plans to retire from [Norva].",
        "[Ada Voss] will not resign as head of [Norva].",
        "[Norva] will keep its headquarters in [Lyon].",
    ],
)
def test_completed_or_presupposed_relation_is_not_hedged(marked_text):
    assert not is_marked_pair_hedged(marked_text)


@pytest.mark.parametrize(
    "marked_text",
    [
        "[Jon Arkwell]'s daughter was born in [Lisbon].",
        "[Jon Arkwell]’s eldest daughter, Mira, was born in [Lisbon].",
        "[Jon Arkwell]'s daughter Mira married [Ben Ito].",
        "[Ada Voss]' parents live in [Lisbon].",
        "[Arkwell]'s wife is a professor at [Norva].",
        "[Arkwell]'s wife is from [Lisbon].",
        "[Arkwell]'s brother works for [Norva].",
        "[Arkwell]'s gardener was born in [Lisbon].",
        "[Norva]'s main rival is based in [Lyon].",
        "[His] daughter was born in [Lisbon].",
        "The daughter of [Jon Arkwell] was born in [Lisbon].",
        "Mira, the daughter of [Jon Arkwell], works for [Norva].",
    ],
)
def test_possessor_is_not_the_subject(marked_text):
    assert is_marked_pair_hedged(marked_text)


@pytest.mark.parametrize(
    "marked_text",
    [
        "[Arkwell]'s daughter, [Mira], was born in Lisbon.",
        "Arkwell's daughter, [Mira], was born in [Lisbon].",
        "[Arkwell]'s wife is [Ada].",
        "[Arkwell]'s second wife was the painter [Ada Voss].",
        "[Arkwell]'s daughter is named [Mira].",
        "[Arkwell]'s parents were Ada Voss of Lyon and [Ben Ito].",
        "[Arkwell]'s children include Mira, [Cy] and Ben.",
        "[Arkwell]'s parents sent him to [Quenby College].",
        "Ada Voss and [her] husband Ben founded [Norva].",
        "Before [its] sale the company was based in [Lyon].",
        "[Norva]'s headquarters are in [Lyon].",
        "[Norva]'s head office is located in [Lyon].",
        "[Norva]'s parent company is [Telk].",
        "[Norva]'s chief executive officer is [Ada Voss].",
        "[Arkwell]'s birthplace is [Lisbon].",
        "[Arkwell]'s career began at [Norva].",
        "The founder of [Norva] is [Ada Voss].",
        "The son of [Jon Arkwell], [Ben] was born in Lisbon.",
        "Mira is the daughter of [Jon Arkwell], who was born in [Lisbon].",
    ],
)
def test_possessive_that_states_the_relation_is_not_hedged(marked_text):
    assert not is_marked_pair_hedged(marked_text)


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("Voss denied [she] works for [Telk].", True),
        ("Norva denies [the company] is based in [Lyon].", True),
        ("Voss never said that [she] was born in [Bergen].", True),
        ("Norva may move [its] headquarters to [Lyon].", True),
        ("Voss did not earn [her] degree at [Yale].", True),
        ("The board plans to name [him] head of [Telk].", True),
        ("[She] does not work for [Telk].", True),
        ("[Her] son was born in [Bergen].", True),
        ("Voss will join [her] husband [Ben Ito].", False),
        ("Voss did not discuss [her] marriage to [Ben Ito].", False),
        ("Voss did not enjoy [her] time at [Telk].", False),
        ("With no money [he] moved to [Paris].", False),
        ("Although he did not graduate, [he] joined [Telk].", False),
        ("Voss denied [she] had lied, and later joined [Telk].", False),
    ],
)
def test_cue_before_an_anaphor_applies_if_it_governs_the_pair(marked_text, expected):
    assert is_marked_pair_hedged(marked_text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Norva bought Telk.", None),
        ("Norva plans to buy Telk.", "plans to"),
        ("Did Norva buy Telk?", "?"),
        ("Norva's purchase of Telk fell through.", "fell through"),
        ("Norva's proposed purchase of Telk is large.", "proposed"),
        ("Norva's son was born in Telk.", "Norva's son"),
    ],
)
def test_cue_is_returned(text, expected):
    span = [offset for name in ("Norva", "Telk") for offset in re.search(name, text).span()]
    assert find_hedge_cue(text, span) == expected
