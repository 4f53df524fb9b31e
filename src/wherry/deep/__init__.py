"""Backbones, embedding, the trainer and the methods that train networks."""

from importlib.util import find_spec

from wherry.core.errors import MissingExtraError

if not all(find_spec(package) for package in ("torch", "timm", "accelerate")):
    raise MissingExtraError(
        "Images and deep methods need torch, timm and accelerate. "
        'Install them from wherry\'s folder with: pip install ".[deep]"'
    )
