"""Pretrained timm networks, by name or from a folder, with the way that each expects its pixels."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from PIL import Image
from timm.data.config import resolve_model_data_config
from torch import Tensor, nn

from wherry.core.errors import InputError, reading


@dataclass(frozen=True)
class ImageFormat:
    """How a picture becomes a network's input."""

    size: int
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    crop_share: float = 1.0
    interpolation: str = "bilinear"
    pixel_range: str = "auto"

    @property
    def resample(self) -> Image.Resampling:
        return Image.Resampling[self.interpolation.upper()]

    def centre_crop(self, image: Image.Image) -> np.ndarray:
        """The pixels of timm's evaluation transform, without resampling the margins that it would cut off."""
        short = int(self.size / self.crop_share)
        scaled = [max(short, int(short * side / min(image.size))) for side in image.size]
        left, top = (round((side - self.size) / 2) for side in scaled)
        x, y = image.width / scaled[0], image.height / scaled[1]
        box = (left * x, top * y, min((left + self.size) * x, image.width), min((top + self.size) * y, image.height))
        return np.asarray(image.resize((self.size, self.size), self.resample, box))

    def normalise(self, pixels: Tensor) -> Tensor:
        """From uint8 (image, row, column, channel) to the network's floats, channels last in memory."""
        mean, std = (255 * torch.tensor(values, device=pixels.device) for values in (self.mean, self.std))
        return ((pixels - mean) / std).permute(0, 3, 1, 2)


def load_backbone(name: str, size: int) -> tuple[nn.Module, ImageFormat]:
    """The network without its classifier. `name` is a timm name, or a folder as timm's `save_for_hf` writes it."""
    folder = Path(name)
    if folder.is_dir() and not all((folder / file).is_file() for file in ("config.json", "model.safetensors")):
        raise InputError(f"The backbone folder {name} must hold timm's config.json and model.safetensors.")
    if not folder.is_dir() and not timm.is_model(name):
        raise InputError(
            f"The backbone {name!r} is neither a folder nor a timm model. timm.list_pretrained() gives the names."
        )
    source = f"local-dir:{folder}" if folder.is_dir() else name
    with reading(name, "a backbone", "A named backbone is downloaded on first use; offline, give its folder."):
        network = _sized(partial(timm.create_model, source, pretrained=True), size)
    config = resolve_model_data_config(network)
    shape = ImageFormat(size, tuple(config["mean"]), tuple(config["std"]), config["crop_pct"], config["interpolation"])
    return network, shape


def describe(name: str, network: Any) -> dict[str, Any]:
    """What `rebuild` needs to make a backbone that `load_backbone` gave, without its files."""
    config = json.loads(Path(name, "config.json").read_bytes()) if Path(name).is_dir() else {}
    return {"architecture": network.pretrained_cfg["architecture"], "options": config.get("model_args", {})}


def rebuild(description: dict[str, Any], size: int) -> nn.Module:
    # Unlike create_model, an entry point takes no address or checkpoint, so a model file cannot make it load one.
    return _sized(partial(timm.model_entrypoint(description["architecture"]), False, **description["options"]), size)


def _sized(create: Callable[..., nn.Module], size: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # Initialising weights must not move the caller's random state.
        try:
            return create(num_classes=0, img_size=size)
        except TypeError:  # Only networks with position embeddings take a size.
            return create(num_classes=0)


def weights_checksum(network: nn.Module) -> str:
    """SHA-256 of the weights. Position embeddings count by shape: timm resamples them, with platform's rounding."""
    digest = hashlib.sha256()
    for name, tensor in network.state_dict().items():
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        if "pos" not in name:
            digest.update(tensor.detach().cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()
