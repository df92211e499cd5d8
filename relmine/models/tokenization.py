"""Tokenising sentences into windows, with each instance's mention spans in its window."""

import re
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, pre_tokenizers

from relmine.data.bags import Bags, IntArray, concatenate_ranges
from relmine.lang.normalization import map_offsets, normalize_texts

MASK_PLACEHOLDER = "\ufdd0"  # a Unicode noncharacter, which `tokenize_bags` maps to the mask token

_CHUNK_SIZE = 4096


@dataclass(frozen=True)
class Windows:
    """A window is a sentence or, for a long one, a part that contains both mentions of a pair."""

    ids: NDArray[np.int32]  # every window's tokens, including special ones, concatenated
    starts: IntArray  # (windows,)
    lengths: IntArray  # (windows,)
    window: IntArray  # (instances,) -1 where no window holds both mentions
    spans: IntArray  # (instances, 4) tokens within the window
    entities: IntArray  # (instances, 2) head and tail
    members: IntArray  # the instances that have a window, ordered by it
    first_member: IntArray  # (windows + 1,)

    @property
    def skipped_count(self) -> int:
        return len(self.window) - len(self.members)

    def get_instances(self, windows: IntArray) -> IntArray:
        """Return the indices of all instances of `windows`, grouped by window."""
        first = self.first_member[windows]
        return self.members[concatenate_ranges(first, self.first_member[windows + 1] - first)]


def disable_special_tokens(tokenizer: Tokenizer) -> None:
    """Make `tokenizer` treat a literal such as "[SEP]" or "<pad>" as ordinary text."""
    tokenizer.encode_special_tokens = True
    # A SentencePiece vocabulary also has them as pieces, which only a split keeps from matching.
    patterns = [
        f"{re.escape(token.content[0])}(?={re.escape(token.content[1:])})"
        for token in tokenizer.get_added_tokens_decoder().values()
        if token.special
        and len(token.content) > 1
        and token.content in tokenizer.encode(token.content, add_special_tokens=False).tokens
    ]
    if patterns:
        split = pre_tokenizers.Split(Regex("|".join(patterns)), "merged_with_previous")
        steps = filter(None, [tokenizer.pre_tokenizer, split])
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(list(steps))


def tokenize_bags(bags: Bags, tokenizer: Tokenizer, max_tokens: int, mask_token_id: int) -> Windows:
    """No window has more than `max_tokens` tokens, and none cuts a mention."""
    prefix, suffix = get_special_tokens(tokenizer)
    capacity = max_tokens - len(prefix) - len(suffix)
    ids, bounds, spans = _encode_sentences(bags, tokenizer, mask_token_id)

    # Each instance's window, as a range of `ids`.
    begin, end = bounds[bags.sentence], bounds[bags.sentence + 1]
    left, right = spans[:, ::2].min(axis=1), spans[:, 1::2].max(axis=1)
    fits = (right - left <= capacity) & (spans[:, ::2] < spans[:, 1::2]).all(axis=1)
    is_long = end - begin > capacity
    # Starts snap to a grid where they can, so that neighbouring pairs share one window.
    grid = capacity // 4
    centered = (
        begin + np.round(((left + right - capacity) / 2 - begin) / grid).astype(np.int64) * grid
    )
    shifted = np.clip(np.clip(centered, right - capacity, left), begin, end - capacity)
    begin = np.where(is_long, shifted, begin)
    end = np.where(is_long, begin + capacity, end)

    starts, first, inverse = np.unique(begin[fits], return_index=True, return_inverse=True)
    sizes = end[fits][first] - starts
    window = np.full(len(fits), -1)
    window[fits] = inverse
    spans -= (begin - len(prefix))[:, None]
    return Windows(
        *add_special_tokens(ids, starts, sizes, prefix, suffix),
        window=window,
        spans=spans,
        entities=np.stack([bags.head, bags.tail], axis=1)[bags.bag],
        members=np.flatnonzero(fits)[np.argsort(inverse, kind="stable")],
        first_member=np.concatenate([[0], np.cumsum(np.bincount(inverse))]),
    )


def add_special_tokens(
    ids: NDArray[np.int32], starts: IntArray, sizes: IntArray, prefix: list[int], suffix: list[int]
) -> tuple[NDArray[np.int32], IntArray, IntArray]:
    """Wrap ranges of `ids` in `prefix` and `suffix`. Return the ids, starts and lengths."""
    lengths = sizes + len(prefix) + len(suffix)
    offsets = np.cumsum(lengths) - lengths
    window_ids = np.empty(lengths.sum(), np.int32)
    for chunk_start in range(0, len(starts), _CHUNK_SIZE):
        chunk = slice(chunk_start, chunk_start + _CHUNK_SIZE)
        target = concatenate_ranges(offsets[chunk] + len(prefix), sizes[chunk])
        window_ids[target] = ids[concatenate_ranges(starts[chunk], sizes[chunk])]
    for index, token in enumerate(prefix):
        window_ids[offsets + index] = token
    for index, token in enumerate(suffix):
        window_ids[offsets + len(prefix) + sizes + index] = token
    return window_ids, offsets, lengths


def split_tokens(
    texts: list[str], tokenizer: Tokenizer
) -> tuple[NDArray[np.int32], IntArray, IntArray, IntArray]:
    """Return all token ids, each text's token count, (tokens, 2) offsets, and each text's offset.

    Offsets refer to the texts joined by one separator character.
    """
    encodings = tokenizer.encode_batch(texts, add_special_tokens=False)
    counts = np.array([len(encoding) for encoding in encodings])
    ids = np.fromiter(chain.from_iterable(encoding.ids for encoding in encodings), np.int32)
    pairs = chain.from_iterable(encoding.offsets for encoding in encodings)
    offsets = np.fromiter(chain.from_iterable(pairs), np.int64).reshape(-1, 2)
    text_offsets = np.cumsum([0] + [len(text) + 1 for text in texts[:-1]])
    return ids, counts, offsets + np.repeat(text_offsets, counts)[:, None], text_offsets


def get_special_tokens(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    """Return the token ids that the encoder expects before and after a text."""
    example = tokenizer.encode("a")
    text_indices = [i for i, sequence in enumerate(example.sequence_ids) if sequence is not None]
    return example.ids[: text_indices[0]], example.ids[text_indices[-1] + 1 :]


def _encode_sentences(
    bags: Bags, tokenizer: Tokenizer, mask_token_id: int
) -> tuple[NDArray[np.int32], IntArray, IntArray]:
    """Return all token ids, each sentence's bounds in them, and each instance's token spans."""
    order = np.argsort(bags.sentence, kind="stable")
    sorted_sentences = bags.sentence[order]
    spans = np.empty_like(bags.spans)
    ids, counts = [np.empty(0, np.int32)], [np.zeros(1, np.int64)]
    token_count = 0
    for chunk_start in range(0, len(bags.sentences), _CHUNK_SIZE):
        texts = bags.sentences["text"].slice(chunk_start, _CHUNK_SIZE).to_pylist()
        normalized = normalize_texts(texts)
        # "a" is one token in any vocabulary, so each placeholder has one token to overwrite.
        chunk_ids, sizes, offsets, text_offsets = split_tokens(
            [text.replace(MASK_PLACEHOLDER, "a") for text in normalized], tokenizer
        )
        masked = [match.start() for match in re.finditer(MASK_PLACEHOLDER, " ".join(normalized))]
        chunk_ids[np.isin(offsets[:, 1] - 1, masked)] = mask_token_id
        ids.append(chunk_ids)
        counts.append(sizes)
        low, high = np.searchsorted(sorted_sentences, [chunk_start, chunk_start + _CHUNK_SIZE])
        rows = order[low:high]
        indices = sorted_sentences[low:high] - chunk_start
        characters = map_offsets(texts, indices, bags.spans[rows]) + text_offsets[indices, None]
        spans[rows, ::2] = token_count + np.searchsorted(offsets[:, 1], characters[:, ::2], "right")
        spans[rows, 1::2] = token_count + np.searchsorted(
            offsets[:, 0], characters[:, 1::2], "left"
        )
        token_count += len(offsets)
    return np.concatenate(ids), np.cumsum(np.concatenate(counts)), spans
