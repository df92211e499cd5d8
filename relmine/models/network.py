"""The base class of all networks, and the tensor operations that they share."""

from typing import Any

import torch
from torch import Tensor, nn

from relmine.data.settings.train import TrainSettings

type ParameterGroups = list[tuple[list[nn.Parameter], float | None]]  # each with its learning rate

INITIAL_LOGIT = -4.0  # Most pairs do not have most relations.


class Network(nn.Module):
    """Maps a `Batch` to (instances, 2, relations) outputs: logits, then attention scores."""

    def __init__(self, relation_count: int) -> None:
        super().__init__()
        self.relation_count = relation_count

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def move_to(self, device: torch.device, dtype: torch.dtype) -> None:
        """Large matrix products may run in `dtype`. Logits stay in fp32, to avoid ties."""
        self.to(device)

    def get_parameter_groups(self, settings: TrainSettings) -> ParameterGroups:
        """Return the parameters to train."""
        return [(list(self.parameters()), settings.learning_rate)]

    def describe(self) -> dict[str, Any]:
        """Return the JSON values that rebuild the architecture, for model.json."""
        return {}


def gather_windows(rows: Tensor, starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return token positions (tokens,), and each pair's window of `rows` (pairs, tokens, size)."""
    positions = torch.arange(int(lengths.max()), device=rows.device)
    indices = starts[:, None] + torch.minimum(positions, lengths[:, None] - 1)
    return positions, rows.index_select(0, indices.flatten()).view(*indices.shape, -1)


def bucketize_distances(positions: Tensor, span: Tensor, max_distance: int) -> Tensor:
    """Return the signed distance from each (pairs, 2) span to `positions`, as embedding indices."""
    before, after = positions - span[:, :1], positions - span[:, 1:] + 1
    distances = before.clamp(max=0) + after.clamp(min=0)
    return distances.clamp(-max_distance, max_distance) + max_distance


def pad_rows(rows: Tensor) -> Tensor:
    """Append zero rows up to a multiple of 16 or 128. A CPU compiles a kernel for each shape."""
    multiple = 16 if len(rows) <= 64 else 128
    return torch.cat([rows, rows.new_zeros(-len(rows) % multiple, *rows.shape[1:])])
