"""The pair head, which scores every pair of a sentence from one encoding of it."""

import numpy as np
import torch
from torch import Tensor, nn

from relmine.data.bags import concatenate_ranges
from relmine.models.batches import Batch
from relmine.models.network import (
    INITIAL_LOGIT,
    Network,
    bucketize_distances,
    gather_windows,
    pad_rows,
)

_ATTENTION_HEAD_COUNT = 4  # with which a pair attends to its sentence
_HIDDEN_SIZE = 512
_MAX_DISTANCE = 24  # tokens; greater distances share one embedding
_CPU_CHUNK_SIZE, _GPU_CHUNK_SIZE = 32, 4096  # pairs in one attention call


class PairNetwork(Network):
    """An encoder, which a subclass implements as `encode`, followed by a `PairHead`."""

    def __init__(self, head: PairHead) -> None:
        super().__init__(head.out.out_features // 2)
        self.head = head

    def encode(self, batch: Batch) -> Tensor:
        """Return (tokens, encoder size) hidden states."""
        raise NotImplementedError

    def move_to(self, device: torch.device, dtype: torch.dtype) -> None:
        self.to(device)
        for linear in (self.head.query, self.head.mix):
            linear.to(dtype)

    def forward(self, batch: Batch) -> Tensor:
        outputs: Tensor = self.head(self.encode(batch), batch)
        return outputs.view(len(outputs), 2, -1)


class PairHead(nn.Module):
    """Computes a logit and an attention score for each pair and relation."""

    def __init__(
        self, encoder_size: int, relation_count: int, is_document_model: bool, dropout: float = 0
    ) -> None:
        super().__init__()
        # The attribute names are the keys of the saved weights.
        self.query = nn.Linear(2 * encoder_size, _ATTENTION_HEAD_COUNT * encoder_size)
        self.head_bias = nn.Embedding(2 * _MAX_DISTANCE + 1, _ATTENTION_HEAD_COUNT)
        self.tail_bias = nn.Embedding(2 * _MAX_DISTANCE + 1, _ATTENTION_HEAD_COUNT)
        self.gap = nn.Embedding(2 * _MAX_DISTANCE + 1, _HIDDEN_SIZE)
        self.mix = nn.Linear((3 + _ATTENTION_HEAD_COUNT) * encoder_size, _HIDDEN_SIZE)
        self.dropout = nn.Dropout(dropout)
        self.out = nn.Linear(_HIDDEN_SIZE, 2 * relation_count)
        self.salience = nn.Linear(6, _HIDDEN_SIZE) if is_document_model else None
        with torch.no_grad():
            # Two attention heads start between the mentions, one for each order. The other two
            # start around the head and the tail.
            distance = torch.arange(-_MAX_DISTANCE, _MAX_DISTANCE + 1.0)
            step, peak, zero = 2 * distance.sign(), -distance.abs() / 3, torch.zeros_like(distance)
            self.head_bias.weight.copy_(torch.stack([step, -step, peak, zero], dim=1))
            self.tail_bias.weight.copy_(torch.stack([-step, step, zero, peak], dim=1))
            self.gap.weight.zero_()
            self.out.bias[:relation_count] = INITIAL_LOGIT

    def forward(self, states: Tensor, batch: Batch) -> Tensor:
        """Map (tokens, encoder size) `states` to (pairs, 2 * relations)."""
        starts, lengths, spans = batch.get_pair_tensors()
        mention_starts, mention_ends = batch.mentions.T
        sizes = mention_ends - mention_starts
        tokens, offsets = concatenate_ranges(mention_starts, sizes), np.cumsum(sizes) - sizes
        states = states.float()
        mentions = nn.functional.embedding_bag(
            batch.to_tensor(tokens), states, batch.to_tensor(offsets)
        )
        features = self.gap(bucketize_distances(spans[:, 2:3], spans[:, :2], _MAX_DISTANCE)[:, 0])
        if self.salience is not None:
            entities, salience = _pool_entities(mentions, batch)
            mentions, features = (mentions + entities) / 2, features + self.salience(salience)
        head, tail = mentions.view(len(spans), 2, -1).unbind(1)  # (pairs, encoder size)
        query = _apply_linear(self.query, mentions.view(len(spans), -1))
        query = query.unflatten(1, (_ATTENTION_HEAD_COUNT, -1))

        chunk_size: int | list[int] = _CPU_CHUNK_SIZE if states.is_cpu else _GPU_CHUNK_SIZE
        if self.salience is not None:  # The many pairs of a document share one copy of its states.
            chunk_size = np.unique(batch.starts, return_counts=True)[1].tolist()
        chunks = zip(*(x.split(chunk_size) for x in (query, starts, lengths, spans)), strict=True)
        context = torch.cat([self._attend(states, *chunk) for chunk in chunks])

        hidden = _apply_linear(self.mix, torch.cat([head, tail, head * tail, context], dim=1))
        outputs: Tensor = self.out(self.dropout((hidden + features).relu()))
        return outputs

    def _attend(
        self, states: Tensor, query: Tensor, starts: Tensor, lengths: Tensor, spans: Tensor
    ) -> Tensor:
        """Return (pairs, attention heads * encoder size): each pair's context in its window."""
        if self.salience is None:
            positions, window = gather_windows(states, starts, lengths)
        else:
            positions, (window,) = gather_windows(states, starts[:1], lengths[:1])
        bias = self.head_bias(bucketize_distances(positions, spans[:, :2], _MAX_DISTANCE))
        bias = bias + self.tail_bias(bucketize_distances(positions, spans[:, 2:], _MAX_DISTANCE))
        scores = query @ window.mT / states.shape[1] ** 0.5 + bias.mT  # (pairs, heads, tokens)
        is_padding = positions >= lengths[:, None, None]
        weights: Tensor = scores.masked_fill(is_padding, -torch.inf).softmax(2)
        return (weights @ window).flatten(1)


def _pool_entities(mentions: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Return, for each of (2 * pairs, size) `mentions`, the mean of its entity's in the window.

    Also return (pairs, 6) features of the head and the tail: mention count, first position, spread.
    """
    keys = np.column_stack([np.repeat(batch.starts, 2), batch.entities.ravel(), batch.mentions])
    unique_keys, rows, key_indices = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    _, first_keys, entity_indices, counts = np.unique(
        unique_keys[:, :2], axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    means = nn.functional.embedding_bag(
        batch.to_tensor(rows), mentions, batch.to_tensor(first_keys)
    )
    positions = unique_keys[:, 2] - unique_keys[:, 0]
    first, last = positions[first_keys], positions[first_keys + counts - 1]
    salience = np.column_stack([np.log(counts), np.exp(-first / 24), (last - first) / 200])
    entities = entity_indices[key_indices]
    return means[batch.to_tensor(entities)], batch.to_float_tensor(
        salience[entities].reshape(-1, 6)
    )


def _apply_linear(linear: nn.Linear, rows: Tensor) -> Tensor:
    outputs: Tensor = linear(pad_rows(rows.to(linear.weight.dtype)))
    return outputs[: len(rows)].float()
