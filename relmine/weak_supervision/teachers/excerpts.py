"""Shortening a text to the part that a teacher needs."""

from collections.abc import Sequence

import numpy as np


def select_excerpt(
    text: str, spans: Sequence[int], offsets: Sequence[tuple[int, int]], size: int
) -> str:
    """Return `size` tokens around both mentions or, if they are too far apart, half around each.

    `spans` are the mentions' offsets, as in `Question`. `offsets` has each token's start and end.

    >>> select_excerpt("a b c d e f g h", [2, 3, 12, 13], [(i, i + 1) for i in range(0, 16, 2)], 4)
    'a b ... f g'
    """
    if len(offsets) <= size:
        return text
    starts, ends = np.array(offsets).T
    first_tokens = np.searchsorted(ends, spans[::2], "right")
    stop_tokens = np.searchsorted(starts, spans[1::2])
    ranges = [(first_tokens.min(), stop_tokens.max())]
    if stop_tokens.max() - first_tokens.min() > size:
        ranges, size = sorted(zip(first_tokens, stop_tokens, strict=True)), size // 2
    window_starts = np.clip(
        [(first + stop - size) // 2 for first, stop in ranges], 0, len(offsets) - size
    )
    return " ... ".join(text[starts[i] : ends[i + size - 1]].strip() for i in window_starts)
