"""Quantising a trained encoder to an ONNX graph with int8 matrix products."""

import logging
from collections.abc import Callable
from copy import deepcopy
from typing import cast

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from relmine.data.progress import Progress
from relmine.models.devices import select_dtype
from relmine.models.encoder import EncoderNetwork, create_empty_encoder
from relmine.models.int8 import Int8Network, Int8Session
from relmine.models.pretrained import isolate_transformers, summarize_error
from relmine.models.transformer import TransformerModel

_WEIGHT_RANGE = 63  # Seven bits, because a CPU without VNNI overflows on eight.
_MIN_PARAMETER_COUNT = 1_000_000  # weights in the encoder; a smaller one is as fast in torch
_MAX_AUC_LOSS = 0.005  # of AUC


def attach_int8_encoder(
    model: TransformerModel, compute_auc: Callable[[], float], fact_count: int, progress: Progress
) -> None:
    """Attach an int8 encoder to `model`, unless it lowers the result of `compute_auc` too much.

    That AUC is of `fact_count` facts, and a loss of less than one of them is noise.
    """
    network, cpu = model.network, torch.device("cpu")
    if (
        not isinstance(network, EncoderNetwork)
        or network.encoder.num_parameters() < _MIN_PARAMETER_COUNT
    ):
        return
    progress.advance("Exporting the encoder to int8", None)
    try:
        graph = export_int8(network.encoder)
        int8_network = Int8Network(graph, deepcopy(network.head))
    except (RuntimeError, ValueError) as error:
        reason = summarize_error(error).partition(". ")[0]  # The rest has terminal escape codes.
        progress.note(f"This encoder does not export to int8, so it runs in torch. {reason}")
        return
    int8_network.move_to(cpu, select_dtype(cpu))
    torch_auc, model.inference_network = compute_auc(), int8_network
    if (auc_loss := torch_auc - compute_auc()) > max(_MAX_AUC_LOSS, 1 / max(fact_count, 1)):
        progress.note(
            f"In int8 the encoder loses {100 * auc_loss:.1f} AUC on dev, so it runs in torch."
        )
    else:
        model.onnx_graph = graph
    if not model.onnx_graph or network.device != cpu:
        model.inference_network = network


class _Int8Linear(nn.Module):
    """Each token has its own scale, so that no score depends on the rest of its batch.

    One scale for a whole batch also has twice the error, since a few tokens are outliers.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self.scale = nn.Buffer(weight.abs().amax(1).clamp(min=1e-12) / _WEIGHT_RANGE)
        self.weight = nn.Buffer((weight.T / self.scale).round().to(torch.int8).contiguous())
        self.bias = linear.bias

    def forward(self, states: Tensor) -> Tensor:
        rows, symbolic = states.flatten(0, -2), torch.onnx.ops.symbolic
        row_scales = torch.maximum(rows.amax(1), -rows.amin(1)).clamp(min=1e-12) / 127
        zero_point = torch.tensor(128, dtype=torch.uint8)
        inputs = (rows, row_scales, zero_point.expand_as(row_scales))
        quantized = symbolic(
            "QuantizeLinear", inputs, {"axis": 0}, dtype=torch.uint8, shape=rows.shape
        )
        products = symbolic(
            "com.microsoft::MatMulIntegerToFloat",
            (quantized, self.weight, torch.tensor(1.0), self.scale, zero_point),
            dtype=torch.float32,
            shape=(rows.shape[0], len(self.scale)),
            version=1,
        )
        result: Tensor = (products * row_scales[:, None]).unflatten(0, states.shape[:-1])
        return result if self.bias is None else result + self.bias


class _OutputSelector(nn.Module):
    def __init__(self, encoder: PreTrainedModel, output_name: str) -> None:
        super().__init__()
        self.encoder, self.output_name = encoder, output_name

    def forward(self, ids: Tensor, mask: Tensor, types: Tensor | None = None) -> Tensor:
        inputs = {} if types is None else {"token_type_ids": types}
        states: Tensor = self.encoder(input_ids=ids, attention_mask=mask, **inputs)[
            self.output_name
        ]
        return states


def export_int8(encoder: PreTrainedModel) -> bytes:
    """Return a graph that maps `ids` and `mask`, each (windows, length), to hidden states."""
    with torch.random.fork_rng([]):
        int8_encoder = create_empty_encoder(encoder.config.to_dict())
    int8_encoder.load_state_dict(encoder.state_dict())
    return _serialize_program(_export_program(int8_encoder, "last_hidden_state"))


def is_int8_faster(model: PreTrainedModel) -> bool:
    """Whether `model` runs in fp32 on a CPU. Native bf16 and a GPU are faster than int8."""
    return model.device.type == "cpu" and model.dtype == torch.float32


def copy_structure(model: PreTrainedModel) -> PreTrainedModel:
    """Return a copy of the modules of `model` that shares their tensors."""
    return deepcopy(model, {id(t): t for t in (*model.parameters(), *model.buffers())})


def create_int8_session(
    model: PreTrainedModel, has_token_types: bool = False
) -> Int8Session | None:
    """Return a session that computes the logits of `model`, or None if it does not export.

    `model` is modified, and can no longer run.
    """
    try:
        program = _export_program(model, "logits", has_token_types)
        # The export holds several copies of the graph, and a large vocabulary has most of the
        # weights. So the embedding table becomes an input, which the session does not copy.
        graph, table, constant_inputs = program.model.graph, model.get_input_embeddings().weight, {}
        for name, parameter in model.named_parameters("encoder"):
            if parameter is table and name in graph.initializers:
                graph.inputs.append(graph.initializers.pop(name))
                constant_inputs[name] = parameter.detach()
        return Int8Session(_serialize_program(program), constant_inputs)
    except RuntimeError, ValueError:
        return None


def _export_program(
    model: PreTrainedModel, output_name: str, has_token_types: bool = False
) -> torch.onnx.ONNXProgram:
    """Quantise `model` in place, and export its output `output_name`.

    The graph's inputs are `ids`, `mask` and, with `has_token_types`, `types`.
    """
    model.set_attn_implementation("eager")
    # A list of the modules would keep all of their fp32 weights in memory.
    for name in [name for name, module in model.named_modules() if isinstance(module, nn.Linear)]:
        model.set_submodule(name, _Int8Linear(cast(nn.Linear, model.get_submodule(name))))
    mask = (torch.arange(17) < torch.tensor([[17], [9], [4]])).long()
    example = {"ids": torch.full_like(mask, 5), "mask": mask}
    if has_token_types:
        example["types"] = torch.zeros_like(mask)
    dynamic_axes = dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with isolate_transformers():
        program = torch.onnx.export(
            _OutputSelector(model, output_name).eval(),
            tuple(example.values()),
            input_names=list(example),
            dynamic_shapes=(dynamic_axes,) * len(example),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:
        node.metadata_props.clear()  # They hold stack traces, with this machine's paths.
    return program


def _serialize_program(program: torch.onnx.ONNXProgram) -> bytes:
    """Return the graph, and drop its weights: onnxscript's rewrite rules retain the last graph."""
    onnx_graph, graph = bytes(program.model_proto.SerializeToString()), program.model.graph
    for value in (*graph.inputs, *graph.initializers.values()):
        value.const_value = None
    return onnx_graph
