"""The pretrained sentence encoder. It needs the extra `text`, and no torch."""

import os

from wherry.core.errors import MissingExtraError
from wherry.text.choice import INSTALL, has_extra

if not has_extra():
    raise MissingExtraError(f"A sentence encoder needs onnx, onnxruntime, tokenizers and huggingface_hub. {INSTALL}")

# onnxruntime's official build reports its use to its maker, unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
