"""Name probes, which show whether a model relies on the context or on memorized names."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from relmine.data.bags import DOCUMENT_WINDOW, Bags, FloatArray
from relmine.evaluation.datasets import LabeledBags
from relmine.evaluation.results import Summary

_MAX_POSITIVE_BAGS = 500
_MAX_NEGATIVE_BAGS = 1500
_SENTENCES_PER_BAG = 3


def run_name_probes(
    test_set: LabeledBags,
    model_input: Bags,
    score_bags: Callable[[Bags], FloatArray],
    mask_name: Callable[[str], str],
    thresholds: FloatArray,
    window: int,
) -> dict[str, Summary]:
    """Evaluate a sample of `test_set` as written, with names masked, and with names alone.

    `model_input` has the bags of `test_set`, with the entity keys that the model takes.
    """
    indices = test_set.bags.sample_indices(_MAX_POSITIVE_BAGS, _MAX_NEGATIVE_BAGS, seed=0)
    max_bag_size = None if window == DOCUMENT_WINDOW else _SENTENCES_PER_BAG
    sample = model_input.select_bags(indices, max_bag_size)
    variants = {
        "as_written": sample,
        "masked": mask_names(sample, mask_name),
        "alone": reduce_to_names(sample),
    }
    targets = test_set.targets[indices]
    return {
        key: Summary.from_scores(
            test_set.select_scores(score_bags(bags), indices), targets, thresholds
        )
        for key, bags in variants.items()
    }


def mask_names(bags: Bags, mask_name: Callable[[str], str]) -> Bags:
    """Replace every head and tail mention with `mask_name(mention)`."""
    instances = list(zip(bags.sentence.tolist(), bags.spans.tolist(), strict=True))
    mentions: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for sentence, (head_start, head_end, tail_start, tail_end) in instances:
        mentions[sentence] |= {(head_start, head_end), (tail_start, tail_end)}
    texts, new_span_by_start = [], {}
    for sentence, text in enumerate(bags.sentences["text"].to_pylist()):
        merged_spans: list[list[int]] = []
        for start, end in sorted(mentions[sentence]):
            if merged_spans and start < merged_spans[-1][1]:
                merged_spans[-1][1] = max(merged_spans[-1][1], end)
            else:
                merged_spans.append([start, end])
        masked_text, offset, mask_spans = "", 0, []
        for start, end in merged_spans:
            masked_text += text[offset:start]
            mask, offset = mask_name(text[start:end]), end
            mask_spans.append((len(masked_text), len(masked_text) + len(mask)))
            masked_text += mask
        texts.append(masked_text + text[offset:])
        starts = [start for start, _ in merged_spans]
        for start, _ in mentions[sentence]:
            new_span_by_start[sentence, start] = mask_spans[bisect_right(starts, start) - 1]
    spans = [
        new_span_by_start[sentence, head_start] + new_span_by_start[sentence, tail_start]
        for sentence, (head_start, _, tail_start, _) in instances
    ]
    return _replace_texts(bags, texts, spans)


def reduce_to_names(bags: Bags) -> Bags:
    """Reduce each bag to one instance, whose text is the head's name and then the tail's."""
    bags = bags.select_bags(np.arange(len(bags)), 1)
    sentences = bags.sentences["text"].to_pylist()
    texts, spans = [], []
    for sentence, span in zip(bags.sentence.tolist(), bags.spans.tolist(), strict=True):
        head_start, head_end, tail_start, tail_end = span
        text, head_length = sentences[sentence], head_end - head_start
        texts.append(f"{text[head_start:head_end]} {text[tail_start:tail_end]}")
        spans.append((0, head_length, head_length + 1, len(texts[-1])))
    return replace(_replace_texts(bags, texts, spans), sentence=np.arange(len(texts)))


def _replace_texts(bags: Bags, texts: list[str], spans: list[tuple[int, int, int, int]]) -> Bags:
    sentences = pa.table({"text": pa.array(texts, pa.string())})
    return replace(bags, sentences=sentences, spans=np.array(spans, np.int64).reshape(-1, 4))
