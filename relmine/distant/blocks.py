"""Selecting the bounded sample of the corpus that a recogniser tags.

A document is divided into blocks at multiples of `BLOCK_LENGTH`. A sentence belongs to the block in
which it starts.
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, zip_longest
from typing import Self

from relmine.data.records import Document
from relmine.distant.keywords import KeywordMatcher
from relmine.storage.hashing import hash_text

BLOCK_LENGTH = 1500  # characters
# The characters around a block that are linked but not tagged. They resolve its short forms.
_CONTEXT_BEFORE, _CONTEXT_AFTER = 6000, 1500
_MAX_MATCH_COUNT = 3  # More matches do not raise a block's rank, or lists would fill the sample.

type BlockKey = tuple[str, int]  # a document's id, and the index of one of its blocks
type _Rank = tuple[int, int]


@dataclass(frozen=True)
class Excerpt:
    """A span to tag, in the offsets of a whole document. `document` has it and its context."""

    document: Document
    start: int
    end: int

    @classmethod
    def from_span(cls, document: Document, start: int, end: int) -> Self:
        """Copy the span and its context, so that a long `document` can be freed."""
        first = max(start - document.offset - _CONTEXT_BEFORE, 0)
        last = end - document.offset + _CONTEXT_AFTER
        sentences = document.sentences and tuple(
            offset - first for offset in document.sentences if first <= offset < last
        )
        text, offset = document.text[first:last], document.offset + first
        return cls(document._replace(text=text, sentences=sentences, offset=offset), start, end)

    def __len__(self) -> int:
        return self.end - self.start

    @property
    def tagged_range(self) -> range:
        """The span, as offsets in `document.text`."""
        return range(self.start - self.document.offset, self.end - self.document.offset)

    def remove_context(self) -> Document:
        """Return `document` with only the text of the span."""
        offsets = self.tagged_range
        return Document(self.document.id, self.document.text[offsets.start : offsets.stop])


class _BoundedSelection:
    """Retains the excerpts of the lowest ranks, up to `budget` characters and at least one."""

    def __init__(self, budget: int) -> None:
        self._budget, self._length = budget, 0
        self._heap: list[tuple[int, int, int, Excerpt]] = []  # negated rank and corpus position
        self.cutoff: _Rank | None = None  # the lowest rank that has been evicted

    def add_block(self, rank: _Rank, position: int, document: Document, span: range) -> None:
        if self.cutoff and rank >= self.cutoff:
            return
        excerpt = Excerpt.from_span(document, span.start, span.stop)
        heapq.heappush(self._heap, (-rank[0], -rank[1], -position, excerpt))
        self._length += len(excerpt)
        while self._length > self._budget and len(self._heap) > 1:
            major, minor, _, evicted = heapq.heappop(self._heap)
            self._length -= len(evicted)
            self.cutoff = -major, -minor

    def list_blocks(self) -> list[tuple[int, Excerpt]]:
        """Return each excerpt with its position in the corpus, from the lowest rank."""
        return [(-position, excerpt) for *_, position, excerpt in sorted(self._heap, reverse=True)]


def select_blocks(
    documents: Iterable[Document],
    aligned_ranks: Mapping[BlockKey, int],
    budget: int,
    seed: int,
    keyword_lists: Sequence[Sequence[str]] = (),
) -> list[Excerpt]:
    """Return blocks of up to `budget` characters, in corpus order.

    Up to half are those of `aligned_ranks`, from the lowest rank. Up to half of the remainder match
    `keyword_lists`, each of which has an equal share. The rest are chosen by a hash of `seed` and
    their text: first the documents' opening blocks, then the others. A document that provides its
    mentions is skipped.
    """
    aligned, random = _BoundedSelection(budget // 2), _BoundedSelection(budget)
    matching = [_BoundedSelection(budget // 2 // len(keyword_lists)) for _ in keyword_lists]
    matcher = KeywordMatcher(keyword_lists)
    aligned_ids = {document_id for document_id, _ in aligned_ranks}
    positions = count()
    for document in documents:
        if document.mentions is not None:
            continue
        for index, span in _generate_blocks(document):
            needs_text = matching or not (index and random.cutoff and not random.cutoff[0])
            if not needs_text and document.id not in aligned_ids:
                break
            position = next(positions)
            if (rank := aligned_ranks.get((document.id, index))) is not None:
                aligned.add_block((0, rank), position, document, span)
            if not needs_text:
                continue
            text = document.text[span.start - document.offset : span.stop - document.offset]
            text_hash = int.from_bytes(hash_text(f"{seed} {text}", 8))
            random.add_block((min(index, 1), text_hash), position, document, span)
            for list_index, match_count in matcher.count_matches(text).items():
                match_rank = -min(match_count, _MAX_MATCH_COUNT), text_hash
                matching[list_index].add_block(match_rank, position, document, span)
    selected: dict[int, Excerpt] = {}
    budget -= _add_blocks(selected, aligned.list_blocks(), budget)
    rounds = zip_longest(*(selection.list_blocks() for selection in matching))
    budget -= _add_blocks(selected, filter(None, chain.from_iterable(rounds)), budget // 2)
    _add_blocks(selected, random.list_blocks(), budget)
    return [selected[position] for position in sorted(selected)]


def _add_blocks(
    selected: dict[int, Excerpt], blocks: Iterable[tuple[int, Excerpt]], budget: int
) -> int:
    """Add to `selected` the new `blocks` that fit in `budget`. Return their total length."""
    length = 0
    for position, excerpt in blocks:
        if position not in selected and (length + len(excerpt) <= budget or not selected):
            selected[position] = excerpt
            length += len(excerpt)
    return length


def _generate_blocks(document: Document) -> Iterator[tuple[int, range]]:
    """Yield the index and span of each block. A chunk may have part of its first and last."""
    start, end = document.offset, document.offset + len(document.text)
    while start < end:
        index = start // BLOCK_LENGTH
        yield index, (span := range(start, min((index + 1) * BLOCK_LENGTH, end)))
        start = span.stop


def merge_adjacent_blocks(blocks: Iterable[Excerpt]) -> list[Excerpt]:
    """Join the consecutive `blocks` of one document, so that coreference spans them."""
    merged: list[Excerpt] = []
    for block in blocks:
        if merged and _is_continuation(merged[-1], block):
            first, second = merged[-1].document, block.document
            shift = second.offset - first.offset
            if (sentences := first.sentences) is not None:
                later_starts = (start + shift for start in second.sentences or ())
                sentences = tuple(sorted({*sentences, *later_starts}))
            document = first._replace(text=first.text[:shift] + second.text, sentences=sentences)
            merged[-1] = Excerpt(document, merged[-1].start, block.end)
        else:
            merged.append(block)
    return merged


def _is_continuation(previous: Excerpt, block: Excerpt) -> bool:
    """Ids may repeat, so the overlapping text is compared too. Two chunks have no overlap."""
    first, second = previous.document, block.document
    if (first.id, previous.end) != (second.id, block.start):
        return False
    overlap = first.text[second.offset - first.offset :]
    return bool(overlap) and second.text.startswith(overlap)
