"""The state of one document during linking: its text, sentences and links."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from relmine.lang.normalization import NormalizedText
from relmine.linking.addresses import Address, find_addresses

MID_SENTENCE_WORD = re.compile(r" (?<=[\w,] )([^\W\d_]{2,})")
_NEXT_WORD = re.compile(r"([ -]) *([^\W_]+)")
_PREVIOUS_WORD = re.compile(r"( +|[-'’])([^\W_]+)")  # matched against the text in reverse
_CLOSING_QUOTE = re.compile(r'[,.]?["”»]')
_SPAN_KEY = itemgetter(0, 1)
_OPENING_PUNCTUATION = "\"'“‘«„([*•-–— "


def is_quoted(text: str, start: int, end: int) -> bool:
    return text[start - 1 : start] in ('"', "“", "«") and bool(_CLOSING_QUOTE.match(text, end))


def find_overlapping[Span: tuple[Any, ...]](
    spans: Sequence[Span], target: tuple[Any, ...]
) -> Sequence[Span]:
    """Return the `spans` that overlap `target`. They are sorted, and do not overlap each other."""
    first = bisect_right(spans, target[0], key=itemgetter(1))
    return spans[first : bisect_left(spans, target[1], key=itemgetter(0))]


class Link(NamedTuple):
    """A resolved mention. `entity` is an index in the gazetteer, or a key outside the KB."""

    start: int
    end: int
    entity: int | str
    rule: str
    type: str | None = None
    antecedent: tuple[int, int] | None = None  # the span that names the entity, if this does not


class Passage:
    def __init__(
        self,
        text: str,
        sentence_starts: list[int],
        title: str | None,
        normalized: NormalizedText | None = None,
    ) -> None:
        """With `normalized`, offsets are in its text until `restore_offsets` is called."""
        self.text, self.sentence_starts = text, sentence_starts
        self.title, self.normalized = title, normalized
        self.addresses = find_addresses(text)
        self.links: list[Link] = []
        self.topic: int | None = None  # the entity that the title names
        self.is_tagged = False  # whether a tagger has searched it for names
        self.tagged_sentence_indices: list[int] = []  # the sentences that the tagger has read
        self.homonym_starts: set[int] = set()  # of the matches whose qualifier contradicts the KB
        self.unresolved_count = 0  # ambiguous matches that have no link
        self.partial_match_count = 0  # matches that are part of a longer name

    def add_links(self, links: list[Link]) -> None:
        """Add the `links` that overlap no existing link or address, and sort all links."""
        self.links.sort(key=_SPAN_KEY)
        if self.addresses:
            links = [
                link for link in links if link.rule == "given" or not self.find_address(*link[:2])
            ]
        if not links:
            return
        starts, new_links = [link.start for link in self.links], []
        for link in links:
            previous = bisect_left(starts, link.end) - 1
            if previous < 0 or self.links[previous].end <= link.start:
                new_links.append(link)
        self.links = sorted(self.links + new_links, key=_SPAN_KEY)

    @cached_property
    def mid_sentence_words(self) -> frozenset[str]:
        """The words that do not start a sentence, as written."""
        return frozenset(MID_SENTENCE_WORD.findall(self.text))

    def find_address(self, start: int, end: int) -> Address | None:
        """Return the first address that the span overlaps, except a bare domain inside it."""
        first = bisect_right(self.addresses, start, key=itemgetter(1))
        for address in self.addresses[first : bisect_left(self.addresses, (end,))]:
            if not (address.is_domain and start <= address.start and address.end <= end):
                return address
        return None

    def restore_offsets(self) -> None:
        """Map the sentences and links from the normalized text back to its source."""
        if normalized := self.normalized:
            map_offset = normalized.map_to_source

            def map_span(start: int, end: int) -> tuple[int, int]:
                return map_offset(start), map_offset(end, is_end=True)

            self.text, self.normalized = normalized.source, None
            self.sentence_starts = [map_offset(start) for start in self.sentence_starts]
            self.links = [
                link._replace(
                    start=map_offset(link.start),
                    end=map_offset(link.end, is_end=True),
                    antecedent=link.antecedent and map_span(*link.antecedent),
                )
                for link in self.links
            ]

    def get_sentence_index(self, offset: int) -> int:
        return bisect_right(self.sentence_starts, offset) - 1

    def get_sentence_start(self, offset: int) -> int:
        return self.sentence_starts[bisect_right(self.sentence_starts, offset) - 1]

    def get_sentence_span(self, index: int) -> tuple[int, int]:
        starts = self.sentence_starts
        return starts[index], starts[index + 1] if index + 1 < len(starts) else len(self.text)

    def is_sentence_initial(self, offset: int) -> bool:
        """Return whether the word at `offset` starts a sentence or a quotation."""
        start = self.get_sentence_start(offset)
        if offset == start:
            return True
        before = self.text[max(offset - 4, 0) : offset]
        stripped = before.rstrip(_OPENING_PUNCTUATION)
        if stripped.endswith(":") or (stripped.endswith(",") and before[-1] in '"“'):
            return True
        return offset - len(before) + len(stripped) <= start

    def get_next_word(self, end: int) -> tuple[str, str]:
        """Return the word directly after `end`, and the space or hyphen that separates it."""
        match = _NEXT_WORD.match(self.text, end)
        return (match[2], match[1]) if match else ("", "")

    def get_previous_word(self, start: int) -> tuple[str, str]:
        """Return the word directly before `start`, and its separator."""
        before = self.text[start - 30 if start > 30 else 0 : start]
        if before[-1:] == " " and (word := before[:-1].rpartition(" ")[2]).isalpha():
            return word, " "
        match = _PREVIOUS_WORD.match(before[::-1])
        return (match[2][::-1], match[1]) if match else ("", "")
