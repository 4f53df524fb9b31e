"""The choices that turn an image into features. They need no torch, so every interface can name them."""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

from wherry.core.errors import InputError

DEFAULT_BACKBONE = "timm/ViT-B-16-SigLIP"
QUICK_BACKBONE = "vit_small_patch14_dinov2.lvd142m"  # The default of wherry 0.1.0.
TUNED_BACKBONE = "resnet18.tv_in1k"
POOLINGS = ("own", "mean", "both")
PIXEL_RANGES = ("auto", "full")
CROP_MODES = ("auto", "center", "squash", "border")
PRECISIONS = ("auto", "fp32", "bf16", "fp16", "int8")


def check_device(name: str) -> None:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise InputError(f"device is {name!r}; it must be auto, cpu, cuda, cuda:N or mps.")


class Default:
    """Marks a value that nobody chose, and that therefore must not replace a method's own setting."""


class _DefaultNumber(Default, int):
    pass


class _DefaultText(Default, str):
    pass


@dataclass(frozen=True, kw_only=True)
class ImageSettings:
    """How images become features.

    Parameters
    ----------
    backbone
        A model's name in timm or on Hugging Face, or a folder with its files. Without it, SigLIP ViT-B/16 gives
        frozen features, and ResNet-18 is fine-tuned. vit_small_patch14_dinov2.lvd142m is the quick choice.
    pooling
        own: as the network was trained; mean: the mean of a transformer's patches; both: the two side by side.
    image_size
        Side in pixels of the square that the network sees.
    precision
        auto, fp32, bf16, fp16 or int8. auto is reduced only where the hardware gains from it.
    pixel_range
        What is white in an image of more than 8 bits. auto: judged from each image's values, as a viewer does.
        full: 65535 for whole numbers and 1 for floats, which keeps brightness comparable between images.
    crop_mode
        How an image is made square. auto: as the backbone was trained; center: cut; squash: stretched; border: padded.
    no_class_names
        Keep the classes' names from `auto`, which otherwise learns from them with an image-text backbone.

    Examples
    --------
    >>> import wherry
    >>> images = wherry.ImageSettings(backbone="resnet18.a1_in1k", image_size=112)  # For label(..., images=images).
    >>> images.image_size, images.pooling
    (112, 'own')
    """

    backbone: str | None = None
    pooling: str = _DefaultText("own")
    image_size: int = _DefaultNumber(224)
    precision: str = _DefaultText("auto")
    pixel_range: str = _DefaultText("auto")
    crop_mode: str = _DefaultText("auto")
    no_class_names: bool = False

    @property
    def frozen_backbone(self) -> str:
        return str(self.backbone or DEFAULT_BACKBONE)

    def for_method(self, estimator: object) -> ImageSettings:
        """A deep method's own choices also hold when it leaves the backbone frozen."""
        own: dict[str, Any] = {field.name: getattr(estimator, field.name, None) for field in fields(self)}
        return replace(self, **{name: value for name, value in own.items() if value is not None})

    def __post_init__(self) -> None:
        choices = {"pooling": POOLINGS, "precision": PRECISIONS, "pixel_range": PIXEL_RANGES, "crop_mode": CROP_MODES}
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(f"{name} is {getattr(self, name)!r}; it must be one of {', '.join(allowed)}.")
        if not 16 <= self.image_size <= 2048:
            raise InputError(f"image_size is {self.image_size}; it must be from 16 to 2048.")
