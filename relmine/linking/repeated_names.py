"""Finding the occurrences of a document's tagged names that the tagger missed."""

import re
from collections.abc import Iterator

from ahocorasick_rs import AhoCorasick, Implementation

from relmine.data.mention_types import NAME_TYPES, ORGANIZATION, PERSON
from relmine.linking.lexicon import Lexicon
from relmine.linking.name_parts import find_defined_alias, split_name
from relmine.linking.passage import Passage, find_overlapping
from relmine.linking.span_repair import NameSpan

_WORD_BOUNDARY = re.compile(r"(?<![^\W_])|(?![^\W_])")


def add_repeated_names(passage: Passage, spans: list[NameSpan], lexicon: Lexicon) -> list[NameSpan]:
    """Return `spans` and the other occurrences of their names, which replace spans inside them."""
    types: dict[str, str | None] = {}
    for span in spans:
        for name in _generate_search_names(passage, span, lexicon):
            types.setdefault(name, span.type)
    if not (names := [name for name in types if len(name) > 1 and not name.islower()]):
        return spans
    text, repeats = passage.text, [NameSpan(0, 0, None)]
    automaton = AhoCorasick(names, implementation=Implementation.NoncontiguousNFA)
    hits = automaton.find_matches_as_indexes(text, True)
    replaced: set[NameSpan] = set()
    for index, start, end in sorted(hits, key=lambda hit: (hit[1], -hit[2])):
        if start < repeats[-1].end:
            continue
        overlapping = find_overlapping(spans, (start, end))
        if (
            all(start <= span.start and span.end <= end for span in overlapping)
            and not (overlapping and overlapping[0][:2] == (start, end))
            and _WORD_BOUNDARY.match(text, start)
            and _WORD_BOUNDARY.match(text, end)
            and is_whole_name(passage, start, end, lexicon)
        ):
            repeats.append(NameSpan(start, end, types[names[index]]))
            replaced.update(overlapping)
    return sorted([*(span for span in spans if span not in replaced), *repeats[1:]])


def _generate_search_names(passage: Passage, span: NameSpan, lexicon: Lexicon) -> Iterator[str]:
    """Yield the name of `span`, and the short forms that are unlikely to be another word."""
    yield (name := passage.text[span.start : span.end])
    if span.type not in NAME_TYPES:
        return
    words = split_name(name, lexicon.language).words
    if span.type == PERSON and words and words[-1].istitle():
        yield words[-1]
    if span.type == ORGANIZATION:
        yield " ".join(words)
        for word in words[:1]:
            if lexicon.is_distinctive_word(word) and word.lower() not in lexicon.common_words:
                yield word
    if alias := find_defined_alias(passage.text, span.start, span.end):
        yield alias


def is_whole_name(passage: Passage, start: int, end: int, lexicon: Lexicon) -> bool:
    """Return whether an untagged span is neither a common word nor a part of a longer name."""
    language, lower = lexicon.language, passage.text[start:end].lower()
    if passage.is_sentence_initial(start) and (
        lower in lexicon.common_words
        or lower in language.sentence_openers
        or lower in passage.mid_sentence_words
    ):
        return False
    previous_word, next_word = passage.get_previous_word(start)[0], passage.get_next_word(end)[0]
    return not passage.find_address(start, end) and not any(
        word[:1].isupper()
        and not language.is_title(word)
        and word.lower() not in language.function_words
        and word.lower() not in language.value_parser.calendar_words
        for word in (previous_word, next_word)
    )
