"""Repairing the boundaries of a tagger's spans, so that each span is one whole name."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from relmine.data.mention_types import LOCATION, NAME_TYPES, ORGANIZATION, PERSON
from relmine.lang.rules import Pattern
from relmine.linking.lexicon import Lexicon
from relmine.linking.matcher import SPACELESS
from relmine.linking.passage import Passage

_CONTEXT_LENGTH = 60  # characters before an offset that are searched for a left pattern
_EDGE_PUNCTUATION = " \t\n\xa0.,;:?'’‘`\"“”«»()[]<>-–—/&*_®™©"
_TITLE = re.compile(r"(\w+)\.? +")
_LAST_INITIAL = re.compile(r"\b[A-Z]\Z")


class NameSpan(NamedTuple):
    start: int
    end: int
    type: str | None


def search_left(pattern: Pattern, text: str, offset: int, start: int = 0) -> re.Match[str] | None:
    """Search for a `pattern` that ends at `offset`, and starts at `start` or later."""
    return pattern.search(text, max(offset - _CONTEXT_LENGTH, start), offset)


class SpanRepairer:
    """Only spans of `NAME_TYPES` are split, extended or joined. Any span is trimmed."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._language = lexicon, lexicon.language
        self._grammar = lexicon.language.name_grammar
        self._separator = re.compile(rf"\n| \(|\) |; | / |{self._grammar.name_separator.pattern}")
        self._location_separator = re.compile(f"{self._separator.pattern}|, ")

    def repair_spans(self, passage: Passage, spans: Iterable[NameSpan]) -> list[NameSpan]:
        """Return sorted spans that do not overlap."""
        pieces = [
            self._extend_piece(passage, piece)
            for span in spans
            for piece in self._split_span(passage, span)
        ]
        names: list[NameSpan] = []
        for piece in sorted(pieces, key=lambda piece: (piece.start, -piece.end)):
            if names and self._are_one_name(passage, previous := names[-1], piece):
                longer = max(previous, piece, key=lambda span: span.end - span.start)
                names[-1] = NameSpan(previous.start, max(previous.end, piece.end), longer.type)
            else:
                names.append(piece)
        repaired: list[NameSpan] = []
        for index, name in enumerate(names):
            min_start = repaired[-1].end if repaired else 0
            max_end = names[index + 1].start if index + 1 < len(names) else len(passage.text)
            name = self._trim_span(passage, self._add_words(passage, name, min_start, max_end))
            if name.start < name.end:
                repaired.append(name)
        return repaired

    def _split_span(self, passage: Passage, span: NameSpan) -> Iterator[NameSpan]:
        """Yield the parts of `span` as whole words, without punctuation at their edges."""
        text, (start, end, span_type) = passage.text, span
        if address := passage.find_address(start, end):
            end = max(start, address.start)
        bounds = [start]
        if span_type in NAME_TYPES:
            separator = self._location_separator if span_type == LOCATION else self._separator
            bounds += [
                edge for match in separator.finditer(text, start, end) for edge in match.span()
            ]
        for start, stop in zip(bounds[::2], [*bounds[1::2], end], strict=True):
            part = text[start:stop]
            start += len(part) - len(part.lstrip(_EDGE_PUNCTUATION))
            stop = start + len(part := part.strip(_EDGE_PUNCTUATION))
            if not any(map(str.isalnum, part)):
                continue
            while start and _is_inside_word(text, start):
                start -= 1
            while _is_inside_word(text, stop):
                stop += 1
            stop += text.startswith(")", stop) and part.count("(") > part.count(")")
            yield NameSpan(start, stop, span_type)

    def _extend_piece(self, passage: Passage, piece: NameSpan) -> NameSpan:
        """Add the initials, hyphenated words, nickname and suffix that a tagger often omits."""
        text, grammar, (start, end, span_type) = passage.text, self._grammar, piece
        sentence_start = passage.get_sentence_start(start)
        if span_type in NAME_TYPES:
            left_patterns = [grammar.name_prefix]
            left_patterns += [grammar.initials] if span_type == PERSON else []
            right_patterns = [grammar.legal_suffix]
            right_patterns += [grammar.generation_suffix] if span_type == PERSON else []
            if not self._is_nationality(text[start:end]):  # "Franco-German" has two.
                left_patterns.insert(0, grammar.hyphenated_prefix)
                right_patterns.insert(0, grammar.hyphenated_suffix)
            if span_type == PERSON and (nickname := grammar.nickname.match(text, end)):
                end = nickname.end() + 1 + len(passage.get_next_word(nickname.end())[0])
            for pattern in left_patterns:
                if match := search_left(pattern, text, start, sentence_start):
                    start = match.start()
            for pattern in right_patterns:
                if match := pattern.match(text, end):
                    end = match.end()
        if text.startswith(".", end) and search_left(grammar.abbreviated_ending, text, end):
            end += 1
        return NameSpan(start, end, span_type)

    def _is_nationality(self, name: str) -> bool:
        return name in self._language.demonyms or name in self._grammar.country_abbreviations

    def _are_one_name(self, passage: Passage, left: NameSpan, right: NameSpan) -> bool:
        text, gap = passage.text, passage.text[left.end : right.start]
        if right.start < left.end:
            return True
        if left.type not in NAME_TYPES or right.type not in NAME_TYPES:
            return False
        if len(gap) > _CONTEXT_LENGTH or passage.get_sentence_start(right.start) > left.start:
            return False
        if self._grammar.name_separator.match(text, left.end):
            return False
        if gap in ("", ".", "&", "'", "’"):
            return not SPACELESS.match(text, right.start)
        if gap == ". " or (gap == " " and text[left.end - 1] == "."):  # after an initial
            left_name = text[left.start : left.end].removesuffix(".")
            if _LAST_INITIAL.search(left_name):
                return len(left_name) == 1 or left.type == right.type != LOCATION
        return (
            left.type == right.type == PERSON
            and bool(self._grammar.person_separator.fullmatch(gap))
            and not (" " in text[left.start : left.end] and " " in text[right.start : right.end])
        )

    def _add_words(
        self, passage: Passage, span: NameSpan, min_start: int, max_end: int
    ) -> NameSpan:
        """Add a missing first name or surname to one word, or a head noun such as "University"."""
        (start, end, span_type), lexicon = span, self._lexicon
        if span_type not in NAME_TYPES or not self._language.capitals_mark_names:
            return span
        word, separator = passage.get_next_word(end)
        if span_type != PERSON:
            while separator == " " and word in self._grammar.head_noun_types:
                if (word_end := passage.text.index(word, end) + len(word)) > max_end:
                    break
                end = word_end
                word, separator = passage.get_next_word(end)
        elif " " not in passage.text[start:end]:
            first_name = passage.get_previous_word(start)[0]
            if first_name in lexicon.first_names and self._may_be_personal(first_name):
                name_start = passage.text.rindex(first_name, 0, start)
                start = name_start if name_start >= min_start else start
            elif separator == " " and self._may_be_personal(word):
                word_end = passage.text.index(word, end) + len(word)
                is_headline = passage.get_next_word(word_end)[0][:1].isupper()
                end = end if is_headline or word_end > max_end else word_end
        return NameSpan(start, end, span_type)

    def _may_be_personal(self, word: str) -> bool:
        language, lower = self._language, word.lower()
        return word.istitle() and not (
            lower in self._lexicon.common_words
            or lower in language.value_parser.calendar_words
            or language.is_title(word)
            or word in language.demonyms
        )

    def _trim_span(self, passage: Passage, span: NameSpan) -> NameSpan:
        """Remove an article, titles, a possessive and a compound's ending."""
        text, grammar, (start, end, span_type) = passage.text, self._grammar, span
        if prefix := grammar.excess_prefix.match(text, start, end):
            start = prefix.end()
        article = self._language.name_rules.capitalized_article_prefix
        if text.startswith(article, start, end) and passage.is_sentence_initial(start):
            start += len(article)
        if honorific := grammar.honorific.match(text, start, end):
            start, span_type = honorific.end(), PERSON if span_type else None
        while span_type in (PERSON, None) and (title := _TITLE.match(text, start, end)):
            is_last_title = " " not in text[title.end() : end] or text[title.end()].islower()
            if not self._language.is_title(title[1]) or (
                is_last_title and title[1] in grammar.noble_titles
            ):
                break
            start = title.end()
        if suffix := search_left(grammar.excess_suffix, text, end, start):
            end = suffix.start()
        if possessive := search_left(grammar.possessive, text, end, start):
            # "Macy's" keeps its ending, unless a noun may follow it.
            next_word = passage.get_next_word(end)[0]
            is_modifier = next_word and next_word not in self._language.function_words
            end = possessive.start() if span_type != ORGANIZATION or is_modifier else end
        name = text[start:end]  # Several spaces may have separated it from a removed word.
        return NameSpan(end - len(name.lstrip()), start + len(name.rstrip()), span_type)


def _is_inside_word(text: str, offset: int) -> bool:
    pair = text[offset - 1 : offset + 1]
    return len(pair) == 2 and pair.isalnum() and not SPACELESS.search(pair)
