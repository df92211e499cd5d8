"""The sentences that a tagger has read, with their final name links."""

from bisect import bisect_left
from collections.abc import Iterable
from operator import itemgetter

import pyarrow as pa

from relmine.data.records import Document
from relmine.linking.passage import Passage

NON_NAME_RULES = ("pronoun", "date", "number")  # A description has the rule "pronoun".
_NAME = pa.struct(
    {
        "start": pa.int32(),
        "stop": pa.int32(),
        "type": pa.string(),
        "entity": pa.int32(),  # null outside the KB
        "rule": pa.string(),
    }
)
_SCHEMA = pa.schema({"text": pa.string(), "mentions": pa.list_(_NAME), "is_tagged": pa.bool_()})


def collect_tagged_sentences(
    linked_documents: Iterable[tuple[Document, Passage]], ranges: Iterable[range]
) -> pa.Table:
    """Return the sentences that start in each document's range, with their names.

    The scanner tags no sentence whose names are all in lower case. Such a sentence has a row too,
    without `is_tagged`, since it shows that those KB entities are not names to a recogniser.
    """
    rows = []
    for (document, passage), offsets in zip(linked_documents, ranges, strict=True):
        names = [link for link in passage.links if link.rule not in NON_NAME_RULES]
        tagged_indices = set(passage.tagged_sentence_indices)
        for index in range(len(passage.sentence_starts)):
            start, end = passage.get_sentence_span(index)
            text, is_tagged = document.text[start:end].rstrip(), index in tagged_indices
            end = start + len(text)
            first, last = (bisect_left(names, offset, key=itemgetter(0)) for offset in (start, end))
            mentions = [
                {
                    "start": link.start - start,
                    "stop": min(link.end, end) - start,
                    "type": link.type,
                    "entity": link.entity if isinstance(link.entity, int) else None,
                    "rule": link.rule,
                }
                for link in names[first:last]
                if is_tagged or document.text[link.start : link.end].islower()
            ]
            if is_tagged or (mentions and start in offsets):
                rows.append({"text": text, "mentions": mentions, "is_tagged": is_tagged})
    return pa.Table.from_pylist(rows, _SCHEMA)
