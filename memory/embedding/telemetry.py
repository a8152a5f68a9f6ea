"""Turns off what the model libraries would report to their makers."""

from __future__ import annotations

import os

_SWITCHES = (
    "ORT_DISABLE_TELEMETRY",  # ONNX Runtime's function for this comes too late to stop its uploader and device id.
    "HF_HUB_DISABLE_TELEMETRY",  # Also heeded by transformers and the Xet downloader.
    "DISABLE_SAFETENSORS_CONVERSION",  # transformers would ask a service to convert a model's old weights.
)


def refuse_telemetry() -> None:
    """Before importing any of them, since each reads its switch once. Child processes inherit it."""
    for name in _SWITCHES:
        os.environ.setdefault(name, "1")
