"""A cache that shares one encoder pass between the tagger and the pair head."""

import torch
from torch import Tensor

from relmine.models.batches import Batch, split_blocks
from relmine.models.head import PairNetwork


class CachedEncoder(PairNetwork):
    """Caches each window's hidden states with no eviction, so use one instance for each shard."""

    def __init__(self, network: PairNetwork) -> None:
        super().__init__(network.head)
        self._network = network
        self._states: dict[bytes, Tensor] = {}

    def encode(self, batch: Batch) -> Tensor:
        keys = [
            row[row_mask].tobytes()
            for ids, mask in split_blocks(batch.ids.cpu(), batch.mask.cpu(), batch.blocks)
            for row, row_mask in zip(ids.numpy(), mask.numpy(), strict=True)
        ]
        if all(key in self._states for key in keys):
            cached_states = torch.cat([self._states[key] for key in keys])
            return cached_states.new_zeros(len(batch.ids), cached_states.shape[1]).index_put_(
                (batch.mask,), cached_states
            )
        states = self._network.encode(batch)
        lengths = [len(key) // batch.ids.element_size() for key in keys]
        self._states.update(zip(keys, states[batch.mask].split(lengths), strict=True))
        return states
