"""The rules of the settings file: phrases, regular expressions and spaCy token patterns."""

import re
from collections.abc import Callable
from typing import Any

from relmine.data.errors import RelmineError
from relmine.data.settings.inputs import RuleSettings
from relmine.weak_supervision.candidates import HEAD_MARKER, TAIL_MARKER, Candidate
from relmine.weak_supervision.rules import Rule, against

_PLACEHOLDERS = {"{head}": HEAD_MARKER, "{tail}": TAIL_MARKER}
_SEPARATOR = rf"[^\w{HEAD_MARKER}{TAIL_MARKER}]*"
_WILDCARD = rf"(?:{_SEPARATOR}\w+\b){{0,5}}{_SEPARATOR}"


def compile_pattern_rule(
    name: str, settings: RuleSettings, get_pipeline: Callable[[], Any]
) -> Rule:
    vote = settings.relation or against(settings.against or "")
    try:
        regexes = [re.compile(_convert_phrase(text), re.IGNORECASE) for text in settings.phrases]
        regexes += [re.compile(_replace_placeholders(text)) for text in settings.regex]
        matchers = [_build_token_matcher(tokens, get_pipeline()) for tokens in settings.tokens]
    except (re.error, ValueError) as error:
        raise RelmineError(f"rules.{name}: not a valid pattern: {error}") from error
    head_types, tail_types = frozenset(settings.head_types), frozenset(settings.tail_types)

    def matches_pattern(candidate: Candidate) -> bool:
        """A rule with no patterns matches every candidate."""
        for regex in regexes:
            if regex.search(candidate.marked):
                return True
        return any(matcher(candidate) for matcher in matchers) if matchers else not regexes

    def label_candidate(candidate: Candidate) -> object:
        is_match = (
            matches_pattern(candidate)
            and (not head_types or not head_types.isdisjoint(candidate.head.types))
            and (not tail_types or not tail_types.isdisjoint(candidate.tail.types))
        )
        return vote if is_match else None

    return Rule(name, label_candidate)


def _replace_placeholders(text: str) -> str:
    for placeholder, marker in _PLACEHOLDERS.items():
        text = text.replace(placeholder, marker)
    return text


def _convert_phrase(phrase: str) -> str:
    """Return a regular expression that ignores spacing, and in which `*` is up to five words.

    A phrase with no placeholder must occur after the head and before the tail.

    >>> sentence = f"{HEAD_MARKER}, a poet, was born in  {TAIL_MARKER}."
    >>> bool(re.search(_convert_phrase("{head} * born in {tail}"), sentence))
    True
    """
    phrase, pattern = _replace_placeholders(phrase), ""
    for word in re.findall(r"\w+|\S", phrase):
        if word == "*":
            pattern += _WILDCARD
        else:
            pattern += rf"\b{word}\b\s*" if re.match(r"\w", word) else rf"{re.escape(word)}\s*"
    has_placeholder = HEAD_MARKER in phrase or TAIL_MARKER in phrase
    return pattern if has_placeholder else f"{HEAD_MARKER}.*{pattern}.*{TAIL_MARKER}"


def _build_token_matcher(
    tokens: list[str | dict[str, Any]], nlp: Any
) -> Callable[[Candidate], bool]:
    from spacy.matcher import Matcher

    if len(tokens) < 3 or {str(tokens[0]), str(tokens[-1])} != set(_PLACEHOLDERS):
        raise ValueError('tokens must lie between "{head}" and "{tail}", in either order.')
    pattern = [
        {"LOWER": token.lower()} if isinstance(token, str) else token for token in tokens[1:-1]
    ]
    matcher, head_first = Matcher(nlp.vocab, validate=True), tokens[0] == "{head}"
    matcher.add("rule", [pattern])

    def matches_tokens(candidate: Candidate) -> bool:
        if candidate.head_first != head_first:
            return False
        first, second = sorted([candidate.head, candidate.tail], key=lambda mention: mention.start)
        gap = candidate.doc.char_span(first.end, second.start, alignment_mode="contract")
        return bool(gap) and any(end - start == len(gap) for _, start, end in matcher(gap))

    return matches_tokens
