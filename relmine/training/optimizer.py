"""AdamW over fp32 master copies of weights that compute in a lower precision."""

import torch
from torch import Tensor, nn

from relmine.data.settings.train import TrainSettings
from relmine.models.network import Network
from relmine.training.process_group import ProcessGroup


class Optimizer:
    """bf16 weights run faster than autocast, but are too coarse for small updates."""

    def __init__(
        self, network: Network, settings: TrainSettings, process_group: ProcessGroup
    ) -> None:
        """`network` has to be in fp32 still, so that the master copies are exact."""
        self._settings, self._process_group = settings, process_group
        self._weights: list[nn.Parameter] = []
        self._masters: list[Tensor] = []
        groups = []
        network.requires_grad_(False)
        for weights, learning_rate in network.get_parameter_groups(settings):
            masters = [weight.requires_grad_().detach().clone() for weight in weights]
            for master in masters:
                master.grad = torch.zeros_like(master)
            self._weights += weights
            self._masters += masters
            groups.append({"params": masters, "peak_lr": learning_rate})
        self._adam = torch.optim.AdamW(
            groups, betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )

    @torch.no_grad()
    def step(self, completed_fraction: float) -> None:
        """Apply the gradients. The learning rate warms up, then decays linearly to zero."""
        warmup_ratio = self._settings.warmup_ratio
        if completed_fraction < warmup_ratio:
            scale = completed_fraction / warmup_ratio
        else:
            scale = max(0.0, (1 - completed_fraction) / (1 - warmup_ratio))
        for group in self._adam.param_groups:
            group["lr"] = group["peak_lr"] * scale
        for weight, master in zip(self._weights, self._masters, strict=True):
            if weight.grad is not None and master.grad is not None:
                master.grad.copy_(weight.grad)
                weight.grad = None
        gradients = [master.grad for master in self._masters if master.grad is not None]
        self._process_group.average_tensors(gradients)
        nn.utils.clip_grad_norm_(self._masters, self._settings.max_grad_norm)
        self._adam.step()
        for weight, master in zip(self._weights, self._masters, strict=True):
            weight.copy_(master)

    def get_state(self) -> dict[str, Tensor]:
        return {
            f"{index}.{name}": tensor
            for index, master in enumerate(self._masters)
            for name, tensor in (self._adam.state[master] | {"master": master}).items()
        }

    def restore_state(self, state: dict[str, Tensor]) -> None:
        for key, tensor in state.items():
            index, _, name = key.partition(".")
            master = self._masters[int(index)]
            if name == "master":
                master.copy_(tensor)
            else:
                self._adam.state[master][name] = tensor.to(master.device)
