"""Reading the log-odds of "yes" from a chat completion."""

import math
import re
from bisect import bisect_right
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from relmine.weak_supervision.teachers.prompts import ANSWER_WORDS

TEXT_LOG_ODDS = 4.0  # for an answer without log probabilities: a probability of 0.98
MAX_LOG_ODDS = 20.0
# The probability of both answers together at a reply's first token, if the reply has neither.
_MIN_ANSWER_PROBABILITY = 0.1
_REASONING = re.compile(r".*(?:</think(?:ing)?>|\[/THINK\]|<\|message\|>)", re.DOTALL)
_REASONING_START = re.compile(r"<think(?:ing)?>|\[THINK\]|<\|channel\|>")
_WORD = re.compile(r"[^\W_]+(?:['’/-][^\W_]+)*")  # "no-one" and "yes/no" are single words.


class Reply(NamedTuple):
    text: str  # without the reasoning; empty if that is unfinished
    log_odds: float
    is_truncated: bool


def parse_reply(completion: dict[str, Any]) -> Reply:
    """Parse a response body. Any field may be missing or have the wrong type."""
    choice = _get_field(completion, "choices", 0)
    finish_reason = _get_field(choice, "finish_reason")
    if finish_reason == "content_filter" or _get_field(choice, "message", "refusal"):
        return Reply("", math.nan, False)
    text = _extract_text(_get_field(choice, "message", "content"))
    is_truncated = finish_reason == "length"
    answer = _find_answer(text, is_truncated)
    tokens = _get_field(choice, "logprobs", "content")
    logprobs = _get_top_logprobs(tokens, text, answer.start() if answer else 0)
    yes, no = (
        float(np.logaddexp.reduce([p for token, p in logprobs if token == word], initial=-np.inf))
        for word in ANSWER_WORDS
    )
    if math.exp(yes) + math.exp(no) >= _MIN_ANSWER_PROBABILITY:
        # An answer that is not listed is at most as probable as the last token that is, and as
        # all unlisted tokens together.
        remainder = max(1 - sum(math.exp(p) for _, p in logprobs), math.exp(-MAX_LOG_ODDS))
        bound = min(math.log(remainder), *(p for _, p in logprobs))
        yes, no = (p if p > -math.inf else bound for p in (yes, no))
        log_odds = min(max(yes - no, -MAX_LOG_ODDS), MAX_LOG_ODDS)
    elif answer:
        log_odds = TEXT_LOG_ODDS if answer[0].lower() == ANSWER_WORDS[0] else -TEXT_LOG_ODDS
    else:
        log_odds = math.nan
    return Reply(text, log_odds, is_truncated)


def _get_field(value: Any, *path: str | int) -> Any:
    try:
        for key in path:
            value = value[key]
    except LookupError, TypeError:
        return None
    return value


def _extract_text(content: object) -> str:
    parts = [_get_field(p, "text") for p in content] if isinstance(content, list) else [content]
    text = "".join(part for part in parts if isinstance(part, str))
    if reasoning := _REASONING.match(text):
        text = text[reasoning.end() :]
    return "" if _REASONING_START.search(text) else text.strip()


def _find_answer(text: str, is_truncated: bool) -> re.Match[str] | None:
    """Return the first or last word of `text`, if it is the answer.

    It must be set off by punctuation, or the opposite answer must not occur: "No one is named,
    but the answer is yes" is ambiguous.
    """
    if not (words := list(_WORD.finditer(text))):
        return None
    is_unambiguous = len({word[0].lower() for word in words} & set(ANSWER_WORDS)) == 1
    first, last = words[0], words[-1]
    candidates = [
        (first, len(words) == 1 or text[first.end() : words[1].start()].strip(' *"')),
        (last, not is_truncated and text[words[-2:][0].end() : last.start()].strip(' *"')),
        (last, not is_truncated and is_unambiguous),
        (first, is_unambiguous),
    ]
    return next(
        (w for w, is_valid in candidates if is_valid and w[0].lower() in ANSWER_WORDS), None
    )


def _get_top_logprobs(tokens: object, text: str, offset: int) -> list[tuple[str, float]]:
    """Return the alternatives to the token at `offset` of `text`, as lowercase words."""
    if not (isinstance(tokens, list) and text):
        return []
    pieces = [str(_get_field(token, "token")) for token in tokens]
    # Some servers list the tokens of the reasoning too, so the reply is the last occurrence.
    if (start := "".join(pieces).rfind(text)) < 0:
        # A token that is part of a multibyte character has no exact text.
        if not "".join(pieces).lstrip().startswith(text[: offset + 1]):
            return []
        start = "".join(pieces).find(text[: offset + 1])
    token = tokens[bisect_right(list(accumulate(map(len, pieces))), start + offset)]
    alternatives = _get_field(token, "top_logprobs")
    entries = alternatives if isinstance(alternatives, list) and alternatives else [token]
    pairs = [(_get_field(entry, "token"), _get_field(entry, "logprob")) for entry in entries]
    return [
        (" ".join(_WORD.findall(piece)).lower(), min(max(logprob, -1e4), 0.0))
        for piece, logprob in pairs
        if isinstance(piece, str) and isinstance(logprob, int | float) and logprob < 1e-3
    ]
