"""Inference: running a network over token windows, and an aggregator over bags."""

from collections.abc import Callable

import numpy as np
import torch

from relmine.data.bags import Bags, FloatArray
from relmine.models.aggregators import Aggregator
from relmine.models.base import DOCUMENT_MAX, SKIPPED_LOGIT, is_encoded
from relmine.models.batches import group_by_length, iterate_batches
from relmine.models.devices import report_out_of_memory
from relmine.models.network import Network
from relmine.models.tokenization import Windows

_MAX_PADDED_INSTANCES = 16384


@torch.inference_mode()
@report_out_of_memory()
def run_network(
    network: Network, pad_token_id: int, windows: Windows, report_progress: Callable[[float], None]
) -> FloatArray:
    """Return (instances, 2, relations). Each window is encoded once for all of its pairs."""
    network.eval()
    outputs = np.full((len(windows.window), 2, network.relation_count), SKIPPED_LOGIT, np.float32)
    token_count, total_tokens = 0, int(windows.lengths.sum())
    for batch in iterate_batches(windows, pad_token_id, network.device):
        outputs[batch.instances] = network(batch).cpu().numpy()
        token_count += int(batch.mask.sum())
        report_progress(token_count / total_tokens)
    return outputs


@torch.inference_mode()
def aggregate_bags(aggregator: Aggregator, bags: Bags, instance_outputs: FloatArray) -> FloatArray:
    """Return (bags, relations) logits. Skipped instances are excluded."""
    mask = is_encoded(instance_outputs)
    sizes = np.bincount(bags.bag[mask], minlength=len(bags))
    starts, non_empty = np.cumsum(sizes) - sizes, np.flatnonzero(sizes)
    logits = np.full((len(bags), instance_outputs.shape[2]), SKIPPED_LOGIT, np.float32)
    outputs = torch.from_numpy(instance_outputs if mask.all() else instance_outputs[mask])
    for group in group_by_length(
        sizes[non_empty], _MAX_PADDED_INSTANCES, _MAX_PADDED_INSTANCES // 2
    ):
        indices = non_empty[group]
        bounds = map(torch.from_numpy, (starts[indices], sizes[indices]))
        logits[indices] = aggregator(outputs[:, :DOCUMENT_MAX], *bounds).numpy()
    return logits
