"""Data augmentation for the tagger: cropped sentences whose names are replaced."""

import random
import re
from bisect import bisect_left
from collections import defaultdict
from operator import attrgetter

from relmine.data.mention_types import ORGANIZATION, OTHER, PERSON, TaggedSpan

_WORD = re.compile(r"\w+")
_KEEP_PROBABILITY, _INVENT_PROBABILITY = 0.25, 0.55  # for each name; the rest are swapped
_MAX_PREFIX_LENGTH = 40  # characters before the anchor, in a crop that starts with its sentence
_MAX_CROP_LENGTH = 80  # characters, unless the anchor is longer
_MAX_TRAILING_WORDS = 6  # after the anchor, in a crop that does not end at a name
_SEARCH_RADIUS = 500  # characters around the anchor; it bounds the time for one crop
_LATE_ANCHOR_PROBABILITY = 0.3  # that a name after `_MAX_PREFIX_LENGTH` may be an anchor
_BALANCED_TYPE_SIZE = 200  # anchors; all types with at least this many are equally frequent
# In real text a rare single word is mostly a surname, which would hide other readings.
_TYPE_WEIGHTS: dict[str | None, float] = {ORGANIZATION: 2, OTHER: 0.1}


def augment_sentences(
    texts: list[str], spans: list[TaggedSpan], character_count: int, seed: int
) -> tuple[list[str], list[TaggedSpan]]:
    """Return short sentences with a total length of about `character_count`, and their names.

    Each is a crop around one of `spans`, its anchor. Most names in it are replaced by another of
    their type, or by invented words, for which only the context shows the type.
    """
    rng = random.Random(seed)
    generator = _NameGenerator(texts, spans, rng)
    spans_by_text, anchors_by_type = defaultdict(list), defaultdict(list)
    for span in sorted(spans, key=lambda span: span[:3]):
        spans_by_text[span.text_index].append(span)
        if span.start <= _MAX_PREFIX_LENGTH or rng.random() < _LATE_ANCHOR_PROBABILITY:
            anchors_by_type[span.type].append(span)
    groups = list(anchors_by_type.values())
    weights = [
        min(len(group), _BALANCED_TYPE_SIZE) * _TYPE_WEIGHTS.get(type_name, 1)
        for type_name, group in anchors_by_type.items()
    ]
    new_texts: list[str] = []
    new_spans: list[TaggedSpan] = []
    while groups and character_count > 0:
        anchor = rng.choice(rng.choices(groups, weights)[0])
        text, text_spans, new_text = texts[anchor.text_index], spans_by_text[anchor.text_index], ""
        offset, end = _select_crop(text, text_spans, anchor, rng)
        for span in _slice_spans(text_spans, offset, end):
            if offset <= span.start and span.end <= end:
                new_text += text[offset : span.start]
                name = generator.replace_name(text[span.start : span.end], span.type)
                bounds = len(new_text), len(new_text) + len(name)
                new_spans.append(TaggedSpan(len(new_texts), *bounds, span.type))
                new_text, offset = new_text + name, span.end
        new_text += text[offset:end]
        if end < len(text) and not text[-1].isalnum() and not new_text.endswith(text[-1]):
            new_text += text[-1]
        new_texts.append(new_text)
        character_count -= len(new_text) + 1
    return new_texts, new_spans


class _NameGenerator:
    def __init__(self, texts: list[str], spans: list[TaggedSpan], rng: random.Random) -> None:
        self._rng = rng
        self._names_by_type: dict[str | None, list[str]] = defaultdict(list)
        names = dict.fromkeys((texts[index][start:end], kind) for index, start, end, kind in spans)
        for name, type_name in names:
            self._names_by_type[type_name].append(name)
        words: list[str] = [word for name, _ in names for word in _WORD.findall(name)]
        self._words = [word for word in words if word.istitle() and word.isalpha() and word[3:]]

    def replace_name(self, name: str, type_name: str | None) -> str:
        if (draw := self._rng.random()) < _KEEP_PROBABILITY:
            return name
        if draw < 1 - _INVENT_PROBABILITY or not self._words or not name[:1].isupper():
            return self._rng.choice(self._names_by_type[type_name])
        word_count = 2 if type_name == PERSON and " " in name else 1
        return " ".join(self._invent_word() for _ in range(word_count))

    def _invent_word(self) -> str:
        """Join a prefix of one word and a suffix of another, at a shared letter if possible."""
        first, second = self._rng.choices(self._words, k=2)
        prefix = first[: self._rng.randint(3, 5)]
        index = second.rfind(prefix[-1], 0, -2)
        return prefix + (second[index + 1 :] if index >= 0 else second[-2:])[-5:]


def _slice_spans(spans: list[TaggedSpan], start: int, end: int) -> list[TaggedSpan]:
    """Return those of the sorted `spans` that start in [`start`, `end`), and the one before."""
    first, last = (bisect_left(spans, offset, key=attrgetter("start")) for offset in (start, end))
    return spans[max(first - 1, 0) : last]


def _select_crop(
    text: str, spans: list[TaggedSpan], anchor: TaggedSpan, rng: random.Random
) -> tuple[int, int]:
    """Return a range of `text` that contains `anchor`, and cuts none of the sorted `spans`."""
    min_offset, max_offset = max(anchor.start - _SEARCH_RADIUS, 0), anchor.end + _SEARCH_RADIUS
    spans = _slice_spans(spans, min_offset, max_offset)
    inner_offsets = {offset for span in spans for offset in range(span.start + 1, span.end)}
    start = 0
    if anchor.start > _MAX_PREFIX_LENGTH:
        starts = [word.start() for word in _WORD.finditer(text, min_offset, anchor.start)]
        start = rng.choice(
            [offset for offset in starts if offset not in inner_offsets][-5:-2] or [0]
        )
    name_ends = [span.end for span in spans if anchor.end < span.end < start + _MAX_CROP_LENGTH]
    words = _WORD.finditer(text, anchor.end, max_offset)
    word_ends = [word.end() for word in words if word.end() not in inner_offsets]
    return start, rng.choice([*name_ends * 3, *word_ends[1:_MAX_TRAILING_WORDS]] or [len(text)])
