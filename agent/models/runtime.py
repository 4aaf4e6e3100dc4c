"""Opening a bundle's graph in ONNX Runtime."""

from typing import Final

import onnxruntime

from agent.errors import UserError
from agent.models.bundle import GRAPH, Bundle, Task

_FATAL_ONLY: Final = 4  # failures reach the caller as exceptions; the runtime need not print them too


def open_session(bundle: Bundle, task: Task) -> onnxruntime.InferenceSession:
    """A session on one thread, which leaves the gateway's other core to capture."""
    if bundle.manifest.task != task:
        raise UserError(f"this bundle holds a {bundle.manifest.task} model, and a {task} model is needed.")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(bundle.files[GRAPH], options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors share no narrower base
        raise UserError("ONNX Runtime cannot load the bundle's graph. Export it again, or upgrade dnpwatch.") from error
