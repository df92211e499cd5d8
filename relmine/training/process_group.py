"""The processes that `accelerate launch` starts for data-parallel training. Usually one."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from relmine.data.errors import RelmineError

if TYPE_CHECKING:
    import torch
    from torch import Tensor


@dataclass(frozen=True)
class ProcessGroup:
    """Each process samples its own batches and all apply the same updates. Rank 0 saves."""

    rank: int = 0
    size: int = 1

    @classmethod
    def from_environment(cls) -> Self:
        if "LOCAL_RANK" not in os.environ:
            return cls()
        return cls(int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1)))

    def initialize(self, device: torch.device) -> None:
        if self.size > 1:
            if device.index is not None or device.type == "mps":
                raise RelmineError(
                    f"--device {device} is one device, but {self.size} processes were launched. "
                    "Pass cpu or cuda."
                )
            try:
                from accelerate import PartialState
            except ImportError as error:
                raise RelmineError("Install relmine's `accelerate` extra.") from error
            PartialState(cpu=device.type == "cpu")

    def destroy(self) -> None:
        if self.size > 1:
            from accelerate import PartialState

            PartialState().wait_for_everyone()
            PartialState().destroy_process_group()

    def average_tensors(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor, in place, with its mean over the processes."""
        if self.size > 1:
            import torch

            flat = torch.cat([tensor.flatten() for tensor in tensors]) / self.size
            torch.distributed.all_reduce(flat)
            for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
                tensor.copy_(part.view_as(tensor))

    def gather_values(self, value: Any) -> list[Any]:
        """Return every process's `value`, by rank."""
        if self.size == 1:
            return [value]
        from accelerate.utils import gather_object

        return list(gather_object([value]))


SINGLE_PROCESS = ProcessGroup()
