"""A network for CPU inference, whose int8 encoder runs in ONNX Runtime."""

import os

# ONNX Runtime starts its telemetry uploader on import, unless this is set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
import torch
from torch import Tensor

from relmine.models.batches import Batch, split_blocks
from relmine.models.head import PairHead, PairNetwork

_TOKENS_PER_THREAD = 640  # in one call; more exceed the CPU cache
_SLOW_FUSIONS = ["SkipLayerNormFusion", "BiasGeluFusion"]  # Each is slower than its parts.


class Int8Session:
    def __init__(self, onnx_graph: bytes, constant_inputs: dict[str, Tensor] | None = None) -> None:
        """`onnx_graph` is bytes, not a path, so that it cannot refer to other files.

        Each call also gets `constant_inputs`.
        """
        self._constant_inputs = constant_inputs or {}
        onnxruntime.disable_telemetry_events()  # The host program may have imported it first.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self._thread_count = torch.get_num_threads()
        options.add_session_config_entry("session.force_spinning_stop", "1")  # torch runs next.
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                onnx_graph, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOW_FUSIONS
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ValueError(str(error)) from error

    def run_graph(self, **inputs: Tensor) -> Tensor:
        inputs |= self._constant_inputs
        (output,) = self._session.run(None, {name: value.numpy() for name, value in inputs.items()})
        return torch.from_numpy(output)

    def run_batch(self, batch: Batch) -> Tensor:
        """Return the output of the graph for each token."""
        states = []
        for ids, mask in split_blocks(batch.ids, batch.mask, batch.blocks):
            chunk_count = -(-ids.numel() // (_TOKENS_PER_THREAD * self._thread_count))
            for chunk_ids, chunk_mask in zip(
                ids.chunk(chunk_count), mask.long().chunk(chunk_count), strict=True
            ):
                states.append(self.run_graph(ids=chunk_ids, mask=chunk_mask).flatten(0, 1))
        return torch.cat(states)


class Int8Network(PairNetwork):
    def __init__(self, onnx_graph: bytes, head: PairHead) -> None:
        super().__init__(head)
        self._session = Int8Session(onnx_graph)

    def encode(self, batch: Batch) -> Tensor:
        return self._session.run_batch(batch)
