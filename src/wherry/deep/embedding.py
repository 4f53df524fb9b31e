"""Frozen features of image files: cached, streamed, and shared out among processes."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from wherry.core.errors import InputError
from wherry.core.frozen import Embedded, FrozenEncoder
from wherry.core.image_settings import ImageSettings
from wherry.core.progress import step
from wherry.data.pixels import open_rgb
from wherry.deep.backbones import load_backbone, weights_checksum
from wherry.deep.hardware import Hardware

# Raise this whenever decoding or pooling changes the features, so that cached ones are not reused.
_RECIPE_VERSION = 2


class Embedder(FrozenEncoder[Path]):
    """A frozen backbone, ready to turn image files into features."""

    def __init__(self, settings: ImageSettings, device: str = "auto", checksum: str | None = None) -> None:
        """`checksum` is that of the weights that a saved model was made with."""
        self.settings = settings
        self.hardware = Hardware.choose(device, settings.precision)
        with step(f"Loading {settings.frozen_backbone}"):
            backbone, image_format = load_backbone(settings.frozen_backbone, settings.image_size)
            self.format = replace(image_format, pixel_range=settings.pixel_range)
            self.checksum = weights_checksum(backbone)
            if checksum not in (None, self.checksum):
                raise InputError(
                    f"The weights of {settings.frozen_backbone} are not those that the model was made with. "
                    "Give the folder of the original weights with --backbone, or make the model again."
                )
            self._network, self.width, own_width = _frozen(backbone, settings, self.hardware)
        if settings.pooling != "own" and self.width == own_width:
            raise InputError(
                f"{settings.frozen_backbone} has no patch tokens to pool in another way. Use the pooling own."
            )
        pooled = {"own": slice(own_width), "mean": slice(own_width, None), "both": slice(None)}
        self._columns = pooled[settings.pooling]
        architecture = getattr(backbone, "pretrained_cfg", {}).get("architecture")
        self.recipe = f"{_RECIPE_VERSION} {architecture} {self.checksum} {self.format} {self.hardware.dtype}"
        self.batch_size = self.hardware.batch_size
        self.reader_threads = self.hardware.decoders

    def embed(self, paths: Sequence[Path], description: str = "Embedding images") -> Embedded:
        """One row per readable image. Under torchrun every process embeds a share, and returns the whole."""
        rank, processes = self.hardware.rank, self.hardware.processes
        shares = self.hardware.gather(self.encode(paths[rank::processes], description, self._columns))
        features = shares[0].features
        if processes > 1:
            features = np.empty((len(paths), features.shape[1]), np.float32)
            for first, share in enumerate(shares):
                features[first::processes] = share.features
        skipped = {
            first + row * processes: fault for first, share in enumerate(shares) for row, fault in share.skipped.items()
        }
        return Embedded(np.delete(features, list(skipped), 0) if skipped else features, dict(sorted(skipped.items())))

    def _read(self, item: Path) -> bytes:
        return item.read_bytes()

    def _prepare(self, content: bytes) -> np.ndarray:
        return self.format.centre_crop(open_rgb(content, self.format.size, self.format.pixel_range))

    def _forward(self, inputs: list[np.ndarray]) -> np.ndarray:
        pixels = np.stack(inputs)
        with torch.inference_mode(), self.hardware.autocast():
            vectors = self._network(self.format.normalise(torch.from_numpy(pixels).to(self.hardware.device)))
        if not vectors.isfinite().all():
            raise InputError(
                f"{self.settings.frozen_backbone} gave features that are not finite. Use the precision fp32."
            )
        return np.asarray(vectors.float().cpu())


class _Poolings(nn.Module):
    """A transformer's own pooling beside the mean of its patches, so that one pass serves every choice."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.backbone.forward_features(images)
        patches = tokens[:, self.backbone.num_prefix_tokens :].mean(1)
        return torch.cat([self.backbone.forward_head(tokens, pre_logits=True), patches], 1)


def _frozen(backbone: nn.Module, settings: ImageSettings, hardware: Hardware) -> tuple[nn.Module, int, int]:
    """The backbone tuned for inference, the width of its output, and how much of that is its own pooling."""
    backbone.eval().requires_grad_(False)
    network, patch_width = backbone, 0
    if hasattr(backbone, "num_prefix_tokens"):
        network, patch_width = _Poolings(backbone), int(backbone.num_features)  # type: ignore[arg-type]
    elif any(isinstance(layer, nn.BatchNorm2d) for layer in backbone.modules()):
        with suppress(Exception):  # Folding BatchNorm only saves time, and not every network can be traced.
            network = fuse(backbone)
    try:
        width = network(torch.zeros(1, 3, settings.image_size, settings.image_size)).shape[1]
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"{settings.frozen_backbone} does not take images of {settings.image_size} px ({error}). Set another size."
        ) from error
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):  # Once here, or autocast converts the weights for every batch.
            layer.to(hardware.dtype)
    return hardware.place(network), width, width - patch_width
