"""The lexical and syntactic features of Mintz et al. (2009), for one pair in one sentence."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from relmine.lang.normalization import normalize_instance

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\S")
_DIGIT = re.compile(r"\d")
_MAX_PHRASE_LENGTH = 8  # words between two mentions that still form one feature
_CONTEXT_LENGTH = 10  # words next to a mention that are single features


def _split_words(text: str) -> list[str]:
    return _WORD.findall(_DIGIT.sub("0", text.lower()))


def extract_lexical_features(text: str, span: Sequence[int]) -> list[str]:
    """`span` is the head's start and end, then the tail's.

    >>> "> was born in" in extract_lexical_features("Ada was born in York.", (0, 3, 16, 20))
    True
    """
    text, span = normalize_instance(text, span)
    head, tail = _split_words(text[span[0] : span[1]]), _split_words(text[span[2] : span[3]])
    order = ">" if span[0] <= span[2] else "<"
    start, gap_start, gap_end, end = span if order == ">" else (*span[2:], *span[:2])
    left = _split_words(text[max(start - 40, 0) : start])[-2:]
    right = _split_words(text[end : end + 40])[:2]
    gap = text[gap_start:gap_end]
    between = _split_words(gap if len(gap) < 400 else f"{gap[:200]} {gap[-200:]}")
    context = (
        between
        if len(between) <= 2 * _CONTEXT_LENGTH
        else between[:_CONTEXT_LENGTH] + between[-_CONTEXT_LENGTH:]
    )
    features = [
        f"{order}gap {len(between).bit_length()}",
        f"{order}start {start.bit_length() // 2}",
    ]
    if len(between) <= _MAX_PHRASE_LENGTH:
        phrase = " ".join([order, *between])
        features += phrase, f"{left[-1:]}{phrase}{right[:1]}", f"{left}{phrase}{right}"
    features += [f"{order}b {word}" for word in context]
    features += [f"{order}b {word} {next_word}" for word, next_word in pairwise(context)]
    for side, words in (("l", left[::-1]), ("r", right), ("f", between[:2]), ("e", between[::-1])):
        features += f"{order}{side} {words[:1]}", f"{order}{side} {words[:2]}"
    features += [f"h {word}" for word in head] + [f"t {word}" for word in tail]
    return features


def extract_path_features(doc: Any, span: Sequence[int]) -> Iterator[str]:
    """Yield the dependency path from the head to the tail in a parsed `Doc`, and its steps."""
    mentions = [doc.char_span(*bounds, alignment_mode="expand") for bounds in (span[:2], span[2:])]
    if not all(mentions):
        return
    up, down = ([mention.root, *mention.root.ancestors] for mention in mentions)
    ancestor = next((token for token in up if token in down), None)
    if ancestor is None:
        return
    up, down = up[: up.index(ancestor)], down[: down.index(ancestor)][::-1]
    labels = [f"{token.dep_}↑" for token in up] + [f"{token.dep_}↓" for token in down]
    words = [token.lemma_.lower() or token.lower_ for token in [*up, ancestor, *down][1:-1]]
    yield f"path {labels}"
    yield f"path {labels} {words}"
    for word, (before, after) in zip(words, pairwise(labels), strict=True):
        yield f"step {before} {word} {after}"
