"""Faster inference in DeBERTa, with the same outputs."""

from typing import Any, override

import torch
from torch import Tensor, nn
from transformers.models.deberta_v2.modeling_deberta_v2 import (
    DebertaV2Encoder,
    DisentangledSelfAttention,
)


@torch.no_grad()
def cache_position_projections(model: nn.Module) -> None:
    """Precompute the relative positions' keys and queries. `model` can no longer be trained.

    transformers projects all 512 positions in each call, and copies them for each input. A model
    that does not have the attention of DeBERTa v3 is unchanged.
    """
    for encoder in model.modules():
        if not isinstance(encoder, DebertaV2Encoder) or not encoder.relative_attention:
            continue
        embeddings = encoder.get_rel_embedding()
        attention: Any
        for attention in encoder.modules():
            if type(attention) is not DisentangledSelfAttention:
                continue
            if attention.share_att_key and set(attention.pos_att_type) == {"c2p", "p2c"}:
                shape = (attention.num_attention_heads, attention.attention_head_size)
                for name, projection in (
                    ("keys", attention.key_proj),
                    ("queries", attention.query_proj),
                ):
                    table = projection(embeddings).unflatten(1, shape).transpose(0, 1)
                    attention.register_buffer(f"position_{name}", table.contiguous(), False)
                attention.__class__ = _CachedPositionAttention


class _CachedPositionAttention(DisentangledSelfAttention):
    position_keys: Tensor  # (heads, positions, head size)
    position_queries: Tensor

    @override
    def disentangled_attention_bias(
        self,
        query_layer: Tensor,  # (inputs * heads, length, head size)
        key_layer: Tensor,
        relative_pos: Tensor,  # (1, length, length): the bucket of each query minus each key
        rel_embeddings: Tensor,
        scale_factor: int,
    ) -> Tensor:
        head_count, position_count, head_size = self.position_keys.shape
        length = query_layer.shape[1]
        # Only the distances from 1 - length to length - 1 occur.
        buckets = torch.cat([relative_pos[0, 0].flip(0), relative_pos[0, 1:, 0]])
        rows = (buckets + position_count // 2).clamp(0, position_count - 1)
        offsets = torch.arange(length, device=rows.device)
        columns = offsets[:, None] - offsets + length - 1  # (queries, keys), into `rows`

        def score_positions(states: Tensor, table: Tensor, indices: Tensor) -> Tensor:
            window = table[:, rows].transpose(1, 2) * (head_size * scale_factor) ** -0.5
            scores: Tensor = (states.unflatten(0, (-1, head_count)) @ window).flatten(0, 1)
            return scores.gather(2, indices.expand(states.shape[0], -1, -1))

        content_scores = score_positions(query_layer, self.position_keys, columns)
        key_scores = score_positions(key_layer, self.position_queries, columns.T)
        return content_scores + key_scores.transpose(1, 2)
