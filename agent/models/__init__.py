"""Models as files: the bundle format, signatures, and which model a gateway runs."""

import os

# ONNX Runtime's own wheels report to their maker over HTTPS, unless this is set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
