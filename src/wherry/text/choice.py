"""Which sentence encoder a run uses, if any."""

from importlib.util import find_spec

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NO_ENCODER = "none"
INSTALL = 'Install them from wherry\'s folder with: pip install ".[text]"'


def has_extra() -> bool:
    return all(map(find_spec, ("onnx", "onnxruntime", "tokenizers", "huggingface_hub")))


def encoder_name(given: str | None) -> str | None:
    """None for n-grams alone."""
    if given is None and has_extra():
        given = DEFAULT_ENCODER
    if given == NO_ENCODER:
        return None
    return given
