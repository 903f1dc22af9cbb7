"""The encoder, the reranker and the language model client."""

import os

# Read when ONNX Runtime is imported. Without it, that starts a thread which reports to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
