"""Aggregators, which combine the logits of a bag's instances into the bag's logits."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from relmine.data.errors import RelmineError


class Aggregator(ABC):
    """A differentiable function with no weights. A subclass implements `aggregate`."""

    uses_attention = False  # if false, `aggregate` receives zeros as `attention`
    ignores_low_scores = False  # whether extraction may drop low-scoring instances early
    trains_on_instances = False  # whether the loss gives each instance its bag's labels

    @abstractmethod
    def aggregate(self, logits: Tensor, attention: Tensor, mask: Tensor) -> Tensor:
        """Return (bags, relations) logits.

        `logits` and `attention` are (bags, instances, relations), padded to the largest bag.
        `mask` is (bags, instances, 1), and false at padding.
        """

    def __call__(self, outputs: Tensor, starts: Tensor, sizes: Tensor) -> Tensor:
        """Pad and aggregate (instances, 2, relations) `outputs`, which are grouped by bag."""
        offsets = torch.arange(int(sizes.max()), device=outputs.device)
        rows = starts[:, None] + torch.minimum(offsets, sizes[:, None] - 1)  # (bags, instances)
        padded = outputs.index_select(0, rows.flatten()).unflatten(0, tuple(rows.shape))
        logits, attention = padded.unbind(2)
        attention = attention if self.uses_attention else torch.zeros_like(attention)
        bag_logits = self.aggregate(logits, attention, (offsets < sizes[:, None])[..., None])
        if bag_logits.shape != (expected := (len(sizes), outputs.shape[2])):
            raise RelmineError(
                f"{type(self).__name__}.aggregate returned the shape {tuple(bag_logits.shape)}, "
                f"not (bags, relations) = {expected}."
            )
        return bag_logits


class AttentionAggregator(Aggregator):
    """Selective attention over each relation's `top_k` instances.

    The limit keeps thousands of sentences that only mention the pair from outweighing the one that
    states the fact.
    """

    uses_attention = ignores_low_scores = True
    top_k = 5

    def aggregate(self, logits: Tensor, attention: Tensor, mask: Tensor) -> Tensor:
        top_k = min(self.top_k, logits.shape[1])
        top_logits, top_indices = logits.masked_fill(~mask, -torch.inf).topk(top_k, dim=1)
        weights = (top_logits + attention.gather(1, top_indices)).softmax(1)
        return torch.sum(weights * logits.gather(1, top_indices), dim=1)


class MaxAggregator(AttentionAggregator):
    """The highest logit of each relation."""

    uses_attention = False
    top_k = 1


class EverySentenceAggregator(MaxAggregator):
    """Trains each instance on its bag's labels, and predicts with the highest logit."""

    trains_on_instances = True


class MeanAggregator(Aggregator):
    def aggregate(self, logits: Tensor, attention: Tensor, mask: Tensor) -> Tensor:
        return torch.sum(logits.masked_fill(~mask, 0), dim=1) / mask.sum(1)
