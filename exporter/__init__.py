"""From a torch model to a quantized, checked ONNX bundle."""

import agent.models  # noqa: F401  (switches ONNX Runtime's telemetry off before any module here loads it)
