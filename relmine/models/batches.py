"""Grouping token windows into batches with little padding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from relmine.data.bags import IntArray, concatenate_ranges
from relmine.models.tokenization import Windows

_CPU_BATCH_TOKENS = 2048  # A larger batch exceeds the CPU cache.
_GPU_BATCH_TOKENS = 32768
_CPU_MAX_PADDING = 24  # tokens in one block

type Blocks = list[tuple[Tensor, Tensor]]  # ids and mask, each (windows, length)


@dataclass(frozen=True)
class Batch:
    """Windows of similar length form a padded block. The blocks are flattened and concatenated."""

    ids: Tensor  # (tokens,)
    mask: Tensor  # (tokens,) false at padding
    blocks: list[tuple[int, int]]  # the window count and padded length of each
    instances: IntArray  # (pairs,) their indices in the Bags, longest window first
    starts: IntArray  # (pairs,) the offset of each one's window in `ids`
    lengths: IntArray  # (pairs,)
    spans: IntArray  # (pairs, 4) token offsets within the window
    entities: IntArray  # (pairs, 2)

    def to_tensor(self, array: np.ndarray) -> Tensor:
        """Copy `array` to the batch's device."""
        return torch.from_numpy(array).to(self.ids.device)

    def to_float_tensor(self, array: np.ndarray) -> Tensor:
        """Convert `array` to fp32 before the copy, since MPS has no fp64."""
        return self.to_tensor(array.astype(np.float32))

    def get_pair_tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return `starts`, `lengths` and `spans` on the batch's device."""
        return self.to_tensor(self.starts), self.to_tensor(self.lengths), self.to_tensor(self.spans)

    @property
    def mentions(self) -> IntArray:
        """(2 * pairs, 2): the start and end of each head and each tail in `ids`."""
        return (self.spans + self.starts[:, None]).reshape(-1, 2)


def split_blocks(ids: Tensor, mask: Tensor, shapes: list[tuple[int, int]]) -> Blocks:
    sizes = [row_count * width for row_count, width in shapes]
    blocks = zip(ids.split(sizes), mask.split(sizes), shapes, strict=True)
    return [(ids.view(shape), mask.view(shape)) for ids, mask, shape in blocks]


def group_by_length(lengths: IntArray, max_size: int, max_padding: int) -> Iterator[IntArray]:
    """Yield groups of indices into `lengths`, longest first.

    Padded to its longest member, a group has at most `max_size` elements, unless it has only one
    member. At most `max_padding` of the elements are padding.

    >>> [group.tolist() for group in group_by_length(np.array([3, 9, 4, 8]), 20, max_padding=2)]
    [[1, 3], [2, 0]]
    """
    order = np.argsort(-lengths, kind="stable")
    start = 0
    while start < len(order):
        width = max(int(lengths[order[start]]), 1)
        group = order[start : start + max(max_size // width, 1)]
        padding = np.cumsum(width - lengths[group])
        member_count = max(int(np.searchsorted(padding, max_padding, "right")), 1)
        yield group[:member_count]
        start += member_count


def iterate_batches(windows: Windows, pad_token_id: int, device: torch.device) -> Iterator[Batch]:
    """Yield batches that together hold every window once."""
    max_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
    for indices in group_by_length(windows.lengths, max_tokens, max_tokens // 8):
        yield build_batch(windows, indices, pad_token_id, device)


def build_batch(
    windows: Windows, indices: IntArray, pad_token_id: int, device: torch.device
) -> Batch:
    """Return the windows at `indices`, with all of their instances."""
    lengths = windows.lengths[indices]
    padded_size = len(indices) * int(lengths.max())
    max_padding = _CPU_MAX_PADDING if device.type == "cpu" else padded_size
    groups = list(group_by_length(lengths, padded_size, max_padding))
    blocks = [(len(group), int(lengths[group[0]])) for group in groups]
    indices = indices[np.concatenate(groups)]
    lengths = windows.lengths[indices]
    widths = np.repeat([width for _, width in blocks], [row_count for row_count, _ in blocks])
    starts = np.cumsum(widths) - widths
    ids = np.full(widths.sum(), pad_token_id, np.int64)
    mask = np.zeros(len(ids), np.bool_)
    token_offsets = concatenate_ranges(starts, lengths)
    ids[token_offsets] = windows.ids[concatenate_ranges(windows.starts[indices], lengths)]
    mask[token_offsets] = True
    instances = windows.get_instances(indices)
    pair_counts = windows.first_member[indices + 1] - windows.first_member[indices]
    return Batch(
        ids=torch.from_numpy(ids).to(device),
        mask=torch.from_numpy(mask).to(device),
        blocks=blocks,
        instances=instances,
        starts=np.repeat(starts, pair_counts),
        lengths=np.repeat(lengths, pair_counts),
        spans=windows.spans[instances],
        entities=windows.entities[instances],
    )
