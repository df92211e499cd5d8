"""Selecting the example predictions that the report quotes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray
from relmine.data.records import Evidence, Quote
from relmine.data.relations import Relation

_EXAMPLE_COUNT = 12
_SENTENCES_PER_EXAMPLE = 3
_CONTEXT_LENGTH = 220  # characters shown on each side of a pair


@dataclass(frozen=True)
class Example:
    head: str
    label: str
    tail: str
    score: float | None  # None for a gold fact that extraction has no candidate for
    bag_size: int
    quotes: list[Quote]  # in descending order of attention


def select_examples(
    bags: Bags,
    entity_names: list[str],
    relations: list[Relation],
    scores: FloatArray,
    attention: FloatArray,
    mask: BoolArray,
    *,
    ascending: bool = False,
) -> list[Example]:
    """Return the cells of `mask` with the highest scores, or the lowest if `ascending`.

    Each relation has a quota. `attention` is (instances, relations).
    """
    order = np.argsort(scores[mask] if ascending else -scores[mask], kind="stable")
    relation_quota = max(_EXAMPLE_COUNT // max(int(mask.any(axis=0).sum()), 1), 2)
    count_by_column: Counter[int] = Counter()
    examples = []
    for bag, column in np.argwhere(mask)[order].tolist():
        count_by_column[column] += 1
        if count_by_column[column] > relation_quota:
            continue
        start, size = int(bags.starts[bag]), int(bags.sizes[bag])
        instances = start + np.argsort(-attention[start : start + size, column])
        quotes: dict[int, Quote] = {}
        for instance in instances[:_SENTENCES_PER_EXAMPLE]:
            head_start, head_end, tail_start, tail_end = bags.spans[instance].tolist()
            sentence = int(bags.sentence[instance])
            text = bags.sentences["text"][sentence].as_py()
            quotes.setdefault(sentence, Quote(text, (head_start, head_end), (tail_start, tail_end)))
        head, tail = entity_names[bags.head[bag]], entity_names[bags.tail[bag]]
        label, score = relations[column].label, float(scores[bag, column])
        examples.append(Example(head, label, tail, score, size, list(quotes.values())))
        if len(examples) == _EXAMPLE_COUNT:
            break
    return examples


def split_by_role(quote: Quote | Evidence) -> Iterator[tuple[str, str]]:
    """Yield the text around a pair as (substring, role), where role is "head", "tail" or ""."""
    offsets = quote.head + quote.tail
    start = max(min(offsets) - _CONTEXT_LENGTH, 0)
    end = min(max(offsets) + _CONTEXT_LENGTH, len(quote.text))
    yield "…" * (start > 0), ""
    for left, right in pairwise(sorted({start, *offsets, end})):
        role = (
            "head" if left in range(*quote.head) else "tail" if left in range(*quote.tail) else ""
        )
        yield quote.text[left:right], role
    yield "…" * (end < len(quote.text)), ""
