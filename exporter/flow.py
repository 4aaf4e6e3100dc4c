"""A flow network to a static int8 bundle, which is checked on the gateway's own runtime before it is returned."""

import logging
import tempfile
import warnings
from pathlib import Path
from typing import Final

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from agent.detect.model import BATCH, INPUT, OUTPUTS, Floats, FlowModel, decide
from agent.errors import UserError
from agent.models.bundle import GRAPH, WEIGHTS, Bundle, Manifest

MAX_ACCURACY_LOSS: Final = 0.005
OPSET: Final = 17


class _Batches(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, rows: Floats) -> None:
        self._feeds = ({INPUT: rows[start : start + BATCH]} for start in range(0, len(rows), BATCH))

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def export_flow(
    network: torch.nn.Module,
    weights: bytes,
    manifest: Manifest,
    calibration: Floats,
    validation: tuple[Floats, NDArray[np.int64]],
) -> Bundle:
    """An unsigned bundle of a network that maps the manifest's inputs to probabilities and an embedding.

    `calibration` fixes the range of each activation, so that a window's verdict owes nothing to the rest of its batch.
    """
    features, labels = validation
    if not len(labels):
        raise UserError("there are no validation windows to check the export on. Fit the model on more windows.")
    files = {GRAPH: _quantized_graph(network, calibration), WEIGHTS: weights}
    with torch.no_grad():
        exact = _accuracy(
            torch.cat([network(rows)[0] for rows in torch.split(torch.tensor(features), BATCH)]).numpy(), labels
        )
    quantized = _accuracy(FlowModel(Bundle.build(manifest, files)).run(features)[0], labels)
    if exact - quantized > MAX_ACCURACY_LOSS:
        raise UserError(
            f"quantizing lowers validation accuracy from {exact:.4f} to {quantized:.4f}, by over half a point. "
            "Fit again with more windows or another seed."
        )
    metrics = {"validation_accuracy": quantized, "float_validation_accuracy": exact, "validation_windows": len(labels)}
    rounded = {name: round(value, 4) for name, value in (manifest.metrics | metrics).items()}
    return Bundle.build(msgspec.structs.replace(manifest, metrics=rounded), files)


def _accuracy(probabilities: Floats, labels: NDArray[np.int64]) -> float:
    return float(np.mean(decide(probabilities)[0] == labels))


def _quantized_graph(network: torch.nn.Module, calibration: Floats) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        exact, quantized = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        _trace(network, calibration[:1], exact)
        logging.disable(logging.WARNING)  # the quantizer advises, on the root logger, a step that dense layers skip
        try:
            quantize_static(
                exact,
                quantized,
                _Batches(calibration),
                op_types_to_quantize=["Gemm"],
                per_channel=True,
                # Unsigned by signed bytes saturate on x86 without VNNI, so verdicts would vary with the processor.
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QUInt8,
                extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
            )
        finally:
            logging.disable(logging.NOTSET)
        return quantized.read_bytes()


def _trace(network: torch.nn.Module, sample: Floats, path: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # its successor needs onnxscript
        torch.onnx.export(
            network,
            (torch.tensor(sample),),
            path,
            input_names=[INPUT],
            output_names=list(OUTPUTS),
            dynamic_axes={name: {0: "windows"} for name in (INPUT, *OUTPUTS)},
            opset_version=OPSET,
            dynamo=False,
        )
