"""The choices that turn an image into features. They need no torch, so every interface can name them."""

import re
from dataclasses import dataclass, replace

from wherry.core.errors import InputError

DEFAULT_BACKBONE = "vit_small_patch14_dinov2.lvd142m"
TUNED_BACKBONE = "resnet18.tv_in1k"
POOLINGS = ("own", "mean", "both")


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f"device is {name!r}; it must be auto, cpu, cuda or cuda:N.")


@dataclass(frozen=True, kw_only=True)
class ImageSettings:
    """How images become features.

    Parameters
    ----------
    backbone
        A timm model's name, or a folder with its config.json and model.safetensors.
        Without it, DINOv2-S gives frozen features, and ResNet-18 is fine-tuned.
    pooling
        own: as the network was trained; mean: the mean of a transformer's patches; both: the two side by side.
    image_size
        Side in pixels of the square that the network sees.
    precision
        auto, fp32, bf16 or fp16. auto is reduced only where the hardware gains from it.
    """

    backbone: str | None = None
    pooling: str = "own"
    image_size: int = 224
    precision: str = "auto"

    @property
    def frozen_backbone(self) -> str:
        return str(self.backbone or DEFAULT_BACKBONE)

    def for_method(self, estimator: object) -> "ImageSettings":
        """A deep method's own backbone and size also hold when it leaves the backbone frozen."""
        own = {name: value for name in ("backbone", "image_size") if (value := getattr(estimator, name, None))}
        return replace(self, **own)

    def __post_init__(self) -> None:
        if self.pooling not in POOLINGS:
            raise InputError(f"pooling is {self.pooling!r}; it must be one of {', '.join(POOLINGS)}.")
        if not 16 <= self.image_size <= 2048:
            raise InputError(f"image_size is {self.image_size}; it must be from 16 to 2048.")
