"""Sequence packing: running an encoder over a batch as one row.

On a CPU, each new matrix shape costs milliseconds of compilation, as much as the product itself.
One row, padded to one of a few lengths, gives large products with few shapes. Only attention needs
the window boundaries.
"""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedModel

from relmine.models.batches import Batch, Blocks, split_blocks
from relmine.models.network import pad_rows

_ATTENTION_NAME = "relmine_packed"


def enable_packing(encoder: PreTrainedModel) -> int | None:
    """Switch to packed rows, and return the position id of a first token.

    Return None, and change nothing, unless packing reproduces the encoder's output. It does for
    BERT and RoBERTa; it does not where positions are relative or attention is local.
    """
    ids = 5 + torch.arange(3 * 96).view(3, 96) % (encoder.config.vocab_size - 5)
    mask = torch.arange(96) < torch.tensor([[96], [80], [9]])
    blocks = split_blocks(ids.flatten(), mask.flatten(), [(2, 96), (1, 96)])
    implementation = encoder.config._attn_implementation
    with torch.no_grad():
        expected = _encode_blocks(encoder.eval(), blocks)[mask.flatten()]
        for first_position in (0, (getattr(encoder.config, "pad_token_id", None) or 0) + 1):
            try:
                encoder.set_attn_implementation(_ATTENTION_NAME)
                states = _encode_packed(encoder, blocks, first_position)[mask.flatten()]
            except AttributeError, LookupError, RuntimeError, TypeError, ValueError:
                break
            if torch.allclose(states, expected, atol=1e-3):
                return first_position
    encoder.set_attn_implementation(implementation)
    return None


def encode_batch(encoder: PreTrainedModel, batch: Batch, first_position: int | None) -> Tensor:
    """Return (tokens, hidden) states. `first_position` is the result of `enable_packing`."""
    blocks = split_blocks(batch.ids, batch.mask, batch.blocks)
    if first_position is None:
        return _encode_blocks(encoder, blocks)
    return _encode_packed(encoder, blocks, first_position)


def _encode_blocks(encoder: PreTrainedModel, blocks: Blocks) -> Tensor:
    outputs = [encoder(input_ids=ids, attention_mask=mask.long()) for ids, mask in blocks]
    return torch.cat([output.last_hidden_state.flatten(0, 1) for output in outputs])


def _encode_packed(encoder: PreTrainedModel, blocks: Blocks, first_position: int) -> Tensor:
    ids = torch.cat([ids.flatten() for ids, _ in blocks])
    positions = [torch.arange(m.shape[1], device=m.device).repeat(len(m)) for _, m in blocks]
    row = pad_rows(ids)[None]
    states: Tensor = encoder(
        input_ids=row,
        position_ids=pad_rows(torch.cat(positions))[None] + first_position,
        token_type_ids=torch.zeros_like(row),
        block_masks=[torch.where(mask, 0, -torch.inf)[:, None] for _, mask in blocks],
    ).last_hidden_state
    return states[0, : len(ids)]


def _compute_block_attention(
    module: nn.Module,
    query: Tensor,  # (1, heads, tokens, size), as are key and value
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    block_masks: list[Tensor],  # each (windows, 1, length), added to the attention scores
    scaling: float | None = None,
    **kwargs: Any,
) -> tuple[Tensor, None]:
    _, head_count, token_count, head_size = query.shape
    sizes = [mask.numel() for mask in block_masks]
    sizes.append(token_count - sum(sizes))
    splits = (x.squeeze(0).transpose(0, 1).split(sizes) for x in (query, key, value))
    *inputs, (padding, _, _) = zip(*splits, strict=True)
    outputs = []
    # Explicit products: on short windows and a CPU, fused attention is several times as slow.
    for block, mask in zip(inputs, block_masks, strict=True):
        q, k, v = (x.unflatten(0, (len(mask), -1)).transpose(1, 2).flatten(0, 1) for x in block)
        bias = mask.to(q.dtype).repeat_interleave(head_count, dim=0)
        weights = torch.baddbmm(bias, q, k.mT, alpha=scaling or head_size**-0.5).softmax(2)
        outputs.append((weights @ v).unflatten(0, (-1, head_count)).transpose(1, 2).flatten(0, 1))
    return torch.cat([*outputs, padding])[None], None


AttentionInterface.register(_ATTENTION_NAME, _compute_block_attention)
