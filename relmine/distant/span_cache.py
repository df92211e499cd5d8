"""Caching a tagger's spans in the work directory, and merging those of two taggers."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import pyarrow as pa

from relmine.data.mention_types import TaggedSpan, TagTexts
from relmine.execution.shard_cache import ShardCache, WorkDirectory
from relmine.storage.hashing import hash_values

_SPAN_SCHEMA = pa.schema(
    {"text_index": pa.int32(), "start": pa.int32(), "end": pa.int32(), "type": pa.string()}
)


class CachedTable(NamedTuple):
    rows: pa.Table


def fetch_cached_table(
    work: WorkDirectory, identity: str, build_table: Callable[[], pa.Table]
) -> pa.Table:
    """Return the table in `work` that has the hash `identity`, or else build and cache it."""
    shard_cache = ShardCache[str, CachedTable](work, "table", CachedTable, str)
    ((_, key, result),) = shard_cache.look_up(identity)
    if result is None:
        shard_cache.put(key, result := CachedTable(build_table()))
    return result.rows


class CachedTagger:
    """A `TagTexts` that tags each text once, and loads its tagger at the first cache miss."""

    def __init__(self, load_tagger: Callable[[], TagTexts], work: WorkDirectory, identity: str):
        """`identity` is a hash of all that decides the tagger's output."""
        self._get_tagger, self._work, self._identity = cache(load_tagger), work, identity
        self._spans_by_text: dict[str, list[TaggedSpan]] = {}

    def __call__(self, texts: list[str]) -> list[TaggedSpan]:
        if new_texts := [text for text in dict.fromkeys(texts) if text not in self._spans_by_text]:

            def tag_new_texts() -> pa.Table:
                spans = self._get_tagger()(new_texts)
                return pa.Table.from_pylist([TaggedSpan(*s)._asdict() for s in spans], _SPAN_SCHEMA)

            identity = hash_values(self._identity, new_texts)
            rows = fetch_cached_table(self._work, identity, tag_new_texts).to_pylist()
            self._spans_by_text |= {text: [] for text in new_texts}
            for row in rows:
                self._spans_by_text[new_texts[row["text_index"]]].append(TaggedSpan(**row))
        return self.get_known_spans(texts)

    def get_known_spans(self, texts: list[str]) -> list[TaggedSpan]:
        """Return the spans of those `texts` that this object has already tagged."""
        return [
            span._replace(text_index=index)
            for index, text in enumerate(texts)
            for span in self._spans_by_text.get(text, ())
        ]


def resolve_overlaps(spans: list[TaggedSpan]) -> list[TaggedSpan]:
    """Sort `spans`. Of two that overlap, keep the longer, or else a typed one, or else the first.

    >>> resolve_overlaps([TaggedSpan(0, 0, 4), TaggedSpan(0, 0, 4, "a"), TaggedSpan(0, 3, 5, "b")])
    [TaggedSpan(text_index=0, start=0, end=4, type='a')]
    """
    accepted: list[TaggedSpan] = []
    covered_offsets: dict[int, set[int]] = defaultdict(set)
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.type is None)):
        if covered_offsets[span.text_index].isdisjoint(offsets := range(span.start, span.end)):
            covered_offsets[span.text_index].update(offsets)
            accepted.append(span)
    return sorted(accepted)
