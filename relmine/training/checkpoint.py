"""The saved state of a training, from which it resumes with the same result."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from relmine.data.errors import RelmineError
from relmine.storage.staging import write_atomically


@dataclass
class Checkpoint:
    tensors: dict[str, dict[str, Tensor]] = field(default_factory=dict)  # by group and name
    values: dict[str, Any] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        # Copies, since safetensors rejects tensors that share memory.
        flat_tensors = {
            f"{group}/{name}": tensor.detach().to("cpu", copy=True).contiguous()
            for group, tensors in self.tensors.items()
            for name, tensor in tensors.items()
        }
        try:
            with write_atomically(path) as staging_path:
                save_file(flat_tensors, staging_path, {"values": json.dumps(self.values)})
        except SafetensorError as error:
            raise RelmineError(f"{path}: cannot be written ({error}).") from error

    @classmethod
    def load(cls, path: Path) -> Self | None:
        """Return None if `path` is missing or unreadable."""
        try:
            with safe_open(path, "pt") as file:
                checkpoint, names = cls(values=json.loads(file.metadata()["values"])), file.keys()
                for key in names:
                    group, _, name = key.partition("/")
                    checkpoint.tensors.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except OSError, SafetensorError:
            return None
        return checkpoint
