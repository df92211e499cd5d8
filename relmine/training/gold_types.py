"""Typing the mentions of a gold file with a model's tagger, so that its argument types apply."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from relmine.data.bags import Bags
from relmine.data.mention_types import TaggedSpan
from relmine.models.base import Model

_MIN_OVERLAP = 0.5  # the intersection of a mention and a tagged span, over their union


def assign_tagged_types(model: Model, bags: Bags) -> Bags:
    """Replace each entity key with the NIL key of the most frequent type of its mentions.

    An entity none of whose mentions has a typed span is untyped.
    """
    if not model.argument_types:
        return bags.mask_entities()
    spans_by_sentence: dict[int, list[TaggedSpan]] = defaultdict(list)
    for span in model.tag_mentions(bags.sentences["text"].to_pylist()):
        if span.type:
            spans_by_sentence[span.text_index].append(span)
    mentions = np.concatenate(
        [
            np.column_stack([bags.head[bags.bag], bags.sentence, bags.spans[:, :2]]),
            np.column_stack([bags.tail[bags.bag], bags.sentence, bags.spans[:, 2:]]),
        ]
    )
    type_counts: dict[int, Counter[str | None]] = defaultdict(Counter)
    for entity, sentence, start, end in np.unique(mentions, axis=0).tolist():
        for span in spans_by_sentence[sentence]:
            intersection = min(end, span.end) - max(start, span.start)
            if intersection >= _MIN_OVERLAP * (max(end, span.end) - min(start, span.start)):
                type_counts[entity][span.type] += 1
    entities, indices = np.unique([bags.head, bags.tail], return_inverse=True)
    type_by_entity = {entity: counts.most_common(1)[0][0] for entity, counts in type_counts.items()}
    types = map(type_by_entity.get, entities.tolist())
    head, tail = np.array([*map(model.argument_types.get_nil_key, types)], np.int64)[indices]
    return replace(bags, head=head, tail=tail)
