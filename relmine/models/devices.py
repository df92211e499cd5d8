"""Selecting the device, the dtype and the thread count of a network."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from relmine.data.errors import RelmineError
from relmine.data.settings.base import check_device_name

# On a CPU, torch caches buffers for 1,024 matrix shapes, which reach a gigabyte in a long run.
os.environ.setdefault("LRU_CACHE_CAPACITY", "64")


def select_device(name: str | None = None) -> torch.device:
    """Return the device `name`. The default is CUDA if it is available, or else the CPU."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(check_device_name(name))
    except ValueError as error:
        raise RelmineError(f"--device: {error}") from error
    if device.type == "cpu":
        return device
    available = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    available += ["mps"] * torch.backends.mps.is_available()
    if ("cuda:0" if name == "cuda" else name) not in available:
        raise RelmineError(
            f"--device {name} is not available to torch {torch.__version__} on this machine. "
            f"Available: {', '.join(available)}."
        )
    return device


def select_dtype(device: torch.device) -> torch.dtype:
    """Return bf16 if `device` supports it natively, or else fp32. Emulated bf16 is slower."""
    if device.type == "cuda":
        has_bf16 = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        capabilities = torch.cpu.get_capabilities() if device.type == "cpu" else {}
        has_bf16 = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.bfloat16 if has_bf16 else torch.float32


@contextmanager
def divide_cpu_threads(worker_count: int) -> Iterator[None]:
    """Divide torch's threads by `worker_count`. Load the model inside the block."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(max(thread_count // worker_count, 1))
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@contextmanager
def report_out_of_memory() -> Iterator[None]:
    """Convert a GPU's out-of-memory error to `RelmineError`. MPS raises a plain `RuntimeError`."""
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error):
            raise
        raise RelmineError(
            "The GPU is out of memory. Pass another --device or, in training, lower batch_tokens."
        ) from error
