"""A policy network to an int8 bundle, and a bundle back to float weights.

The bundle holds no float weights, which would be four times its size. The graph's tensors keep the names of the
network's parameters instead, so that training can start from the graph itself.
"""

import tempfile
import threading
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx.numpy_helper import to_array
from optimum.onnxruntime import AutoQuantizationConfig, ORTQuantizer
from tokenizers import Tokenizer
from transformers import PretrainedConfig

from agent.errors import UserError
from agent.models.bundle import GRAPH, Bundle, Manifest
from agent.policy.model import CLASSES, INPUT, OUTPUTS, SCHEMA_VERSION, TOKENIZER, PolicyModel

MAX_MEAN_DRIFT = 0.05  # in probability; rounding to int8 moves a sound model by about 0.01
_TRACING = threading.Lock()  # torch keeps the state of an export in globals
_TORCH_GATES = [0, 2, 3, 1]  # where ONNX keeps the input, forget, cell and output gates
_TRANSPOSED = "_Transposed"  # the suffix that the quantizer gives a matrix when it transposes one itself


def export_policy(
    network: torch.nn.Module,
    tokenizer: Tokenizer,
    settings: Mapping[str, int | float | str],
    check_sentences: Sequence[str],
) -> Bundle:
    """An unsigned bundle that scores the check sentences as the network does. The network must be on the CPU."""
    manifest = Manifest(
        task="policy", schema_version=SCHEMA_VERSION, inputs=[INPUT], classes=list(CLASSES), settings=dict(settings)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _trace(network, torch.tensor([tokenizer.encode(check_sentences[0]).ids]), folder / GRAPH)
        graph = _quantize(folder)
    bundle = Bundle.build(manifest, {GRAPH: graph, TOKENIZER: tokenizer.to_str().encode()})
    _check(network, PolicyModel(bundle), check_sentences)
    return bundle


def _trace(network: torch.nn.Module, tokens: torch.Tensor, path: Path) -> None:
    with _TRACING, warnings.catch_warnings(action="ignore"):  # about tracing in general; `_check` tests this trace
        torch.onnx.export(
            network,
            (tokens,),
            path,
            input_names=[INPUT],
            output_names=list(OUTPUTS),
            dynamic_axes={INPUT: {1: "length"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load(path)
    _name_weights(model.graph, network)
    onnx.save(model, path)


def _name_weights(graph: onnx.GraphProto, network: torch.nn.Module) -> None:
    """Tracing transposes a linear layer's matrix and stacks an LSTM's, and gives the results numbers for names."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    transposed = {p.detach().numpy().T.tobytes(): name for name, p in network.named_parameters() if p.ndim == 2}
    lstm = next(name for name, module in network.named_modules() if isinstance(module, torch.nn.LSTM))
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in tensors:
            names = [transposed[tensors[node.input[1]].raw_data] + _TRANSPOSED]
        elif node.op_type == "LSTM":
            names = [f"{lstm}.{part}.stacked" for part in ("weight_ih", "weight_hh", "bias")]
        else:
            continue
        for position, name in enumerate(names, start=1):
            tensors[node.input[position]].name = name
            node.input[position] = name


def _quantize(folder: Path) -> bytes:
    # Signed weights take the fast kernels on x86-64 and arm64 alike; without VNNI, those overflow on a full 8 bits.
    config = AutoQuantizationConfig.arm64(
        is_static=False, per_channel=True, operators_to_quantize=["MatMul", "Gather", "LSTM"]
    )
    config.reduce_range = True
    graph = onnx.load(folder / GRAPH).graph
    weights = {tensor.name for tensor in graph.initializer}
    # Attention's own products hold no weights: rounding them saves no space, and costs accuracy.
    config.nodes_to_exclude = [n.name for n in graph.node if n.op_type == "MatMul" and n.input[1] not in weights]
    ORTQuantizer(folder / GRAPH, PretrainedConfig()).quantize(config, save_dir=folder / "int8", file_suffix=None)
    return (folder / "int8" / GRAPH).read_bytes()


@torch.no_grad()
def _check(network: torch.nn.Module, model: PolicyModel, sentences: Sequence[str]) -> None:
    expected = [float(network(torch.tensor([model.tokenizer.encode(text).ids]))[0][0, 1]) for text in sentences]
    drift = np.abs(np.subtract(expected, model.probabilities(sentences))).mean()
    if not drift <= MAX_MEAN_DRIFT:  # written so that NaN fails
        raise UserError(f"in int8 the model's answers move by {drift:.2f}, so it was not exported. Train it again.")


def float_weights(bundle: Bundle) -> dict[str, NDArray[np.float32]]:
    """The network's parameters by name, as nearly as int8 kept them."""
    graph = onnx.load_from_string(bundle.files[GRAPH]).graph
    tensors = {tensor.name: to_array(tensor) for tensor in graph.initializer}
    for name in [name.removesuffix("_quantized") for name in tensors if name.endswith("_quantized")]:
        steps, scale, zero = (tensors.pop(f"{name}_{part}") for part in ("quantized", "scale", "zero_point"))
        if scale.ndim:  # one for each column
            scale, zero = np.expand_dims(scale, -2), np.expand_dims(zero, -2)
        tensors[name] = (steps.astype(np.float32) - zero) * scale
    weights = {}
    for name, values in tensors.items():
        if name.endswith(".stacked"):
            weights.update(_unstack(name.removesuffix(".stacked"), values))
        elif name.endswith(_TRANSPOSED):
            weights[name.removesuffix(_TRANSPOSED)] = values.T
        else:
            weights[name] = values
    return weights


def _unstack(name: str, directions: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    weights = {}
    for suffix, values in zip(("_l0", "_l0_reverse"), directions, strict=True):
        parts = dict(zip(("_ih", "_hh"), np.split(values, 2), strict=True)) if values.ndim == 1 else {"": values.T}
        for part, rows in parts.items():
            gates = np.split(rows, len(_TORCH_GATES))
            weights[name + part + suffix] = np.concatenate([gates[index] for index in _TORCH_GATES])
    return weights
