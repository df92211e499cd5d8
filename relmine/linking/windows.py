"""The spans in which mentions are paired: a sentence, consecutive sentences, or a document."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from relmine.data.bags import DOCUMENT_WINDOW
from relmine.data.errors import RelmineError
from relmine.linking.passage import Link, Passage

MAX_WINDOW_SIZE = 4

# Start, end, cut and links. A pair has one mention on each side of a cut that is not 0.
type Window = tuple[int, int, int, list[Link]]


def check_window(size: int) -> None:
    if not 1 <= size <= MAX_WINDOW_SIZE:
        raise RelmineError(f"--window is from 1 to {MAX_WINDOW_SIZE} sentences, not {size}.")


def generate_windows(passage: Passage, size: int) -> Iterator[Window]:
    """Yield the windows of up to `size` sentences that have two entities to pair.

    A window excludes a pair if it contains a shorter window with that pair.
    """
    if size == DOCUMENT_WINDOW:
        yield 0, len(passage.text), 0, passage.links
        return
    previous_sentences: list[Window] = []
    for start, end, _, links in _group_links_by_sentence(passage):
        if len(links) > 1:
            links = _prefer_names(links)
        sentence = start, end, 0, links
        if len(links) > 1 and len({link.entity for link in links}) > 1:
            yield sentence
        if size > 1:
            min_start = passage.sentence_starts[
                max(passage.get_sentence_index(start) - size + 1, 0)
            ]
            previous_sentences = [
                previous for previous in previous_sentences if previous[0] >= min_start
            ]
            inner_entities: set[int | str] = set()
            for first_start, _, _, first_links in reversed(previous_sentences):
                left = _select_exclusive_links(first_links, links, inner_entities)
                right = _select_exclusive_links(links, first_links, inner_entities)
                if left and right:
                    yield first_start, end, start - first_start, left + right
                inner_entities.update(link.entity for link in first_links)
            previous_sentences.append(sentence)


def _prefer_names(links: list[Link]) -> list[Link]:
    """Omit the pronouns of an entity that `links` also names, so that evidence marks its name."""
    named_entities = {link.entity for link in links if link.rule != "pronoun"}
    return [link for link in links if link.rule != "pronoun" or link.entity not in named_entities]


def _select_exclusive_links(
    links: list[Link], other_links: list[Link], inner_entities: set[int | str]
) -> list[Link]:
    """Return the `links` whose entity is in neither `other_links` nor `inner_entities`."""
    excluded = inner_entities.union(link.entity for link in other_links)
    return [link for link in links if link.entity not in excluded]


def _group_links_by_sentence(passage: Passage) -> Iterator[Window]:
    """Yield each sentence that has a link. A link across a boundary merges its sentences."""
    starts = [*passage.sentence_starts, len(passage.text)]
    group: list[Link] = []
    start = end = 0
    for link in passage.links:
        if link.start >= end:
            if group:
                yield start, end, 0, group
            next_index = bisect_right(starts, link.start)
            start, end, group = starts[next_index - 1] if next_index else 0, starts[next_index], []
        if link.end > end:
            end = starts[bisect_left(starts, link.end)]
        group.append(link)
    if group:
        yield start, end, 0, group
