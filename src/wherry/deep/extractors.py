"""G, the network from samples to features: what it is, how it is fed, and how a model file rebuilds it."""

import copy
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from wherry.core.errors import InputError
from wherry.core.image_settings import TUNED_BACKBONE
from wherry.core.model_file import State
from wherry.data.pixels import UnreadableImageError, as_picture
from wherry.deep.augmentation import Augmentation, augment
from wherry.deep.backbones import load_backbone, rebuild
from wherry.deep.image_format import ImageFormat
from wherry.deep.network import Layers

_DIGIT_SIDE = 32
_VECTOR_FEATURES = 256
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Standardised(nn.Module):
    """z-scores, so that no column's unit drowns BatchNorm's epsilon or overflows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.offset, self.scale = nn.Buffer(torch.zeros(width)), nn.Buffer(torch.ones(width))

    def forward(self, X: Tensor) -> Tensor:
        return (X - self.offset) / self.scale


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU()]


def vector_network(width: int) -> Layers:
    return Layers(Standardised(width), nn.Dropout(), *_dense(width, _VECTOR_FEATURES))


def digit_network() -> Layers:
    """Peng et al.'s network for 32 x 32 digits."""

    def convolution(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 5, padding=2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

    return Layers(
        *convolution(3, 64),
        nn.MaxPool2d(3, 2, 1),
        *convolution(64, 64),
        nn.MaxPool2d(3, 2, 1),
        *convolution(64, 128),
        nn.Flatten(),
        *_dense(128 * 8 * 8, 3072),
        nn.Dropout(),
        *_dense(3072, 2048),
    )


@dataclass(frozen=True)
class Blueprint:
    kind: Literal["vector", "digits", "timm", "own"]
    sample_shape: tuple[int, ...] = ()  # Of samples that go in as they are.
    format: ImageFormat | None = None  # Of samples that are images.
    timm: dict[str, Any] | None = None

    @classmethod
    def choose(cls, X: np.ndarray, backbone: Any, size: int, pixel_range: str) -> tuple["Blueprint", nn.Module]:
        """The blueprint that suits these samples, and its network with the weights to start from."""
        if isinstance(backbone, nn.Module):
            image_format = ImageFormat(size, *_IMAGENET, pixel_range=pixel_range)
            own = cls("own", format=image_format) if is_images(X) else cls("own", X.shape[1:])
            return own, own.build(backbone)
        if not is_images(X):
            if X.ndim > 2:
                raise InputError(f"Images in an array must be uint8, not {X.dtype}, with the channels last.")
            return cls("vector", X.shape[1:]), vector_network(X.shape[1])
        if backbone == "digits" or (backbone is None and X.ndim > 2 and max(X.shape[1:3]) <= _DIGIT_SIDE):
            return cls("digits", format=ImageFormat(_DIGIT_SIDE, pixel_range=pixel_range)), digit_network()
        name = str(backbone or TUNED_BACKBONE)
        loaded = load_backbone(name, size)
        if loaded.description is None:
            raise InputError(
                f"{name} is a Transformers model, which gives frozen features and cannot be fine-tuned. "
                "Name a timm model, or set frozen to true."
            )
        image_format = replace(loaded.format, pixel_range=pixel_range)
        return cls("timm", format=image_format, timm=loaded.description), loaded.network

    def with_crop_mode(self, crop_mode: str) -> "Blueprint":
        return replace(self, format=self.format and self.format.with_crop_mode(crop_mode))

    def build(self, backbone: Any) -> nn.Module:
        """The network, for saved weights to be put into."""
        if self.kind == "own":
            if not isinstance(backbone, nn.Module):
                raise InputError(
                    "This model was trained on a module of your own. Pass it: load(path, backbone=module)."
                )
            return copy.deepcopy(backbone).cpu()
        if self.timm and self.format:
            return rebuild(self.timm, self.format.size)
        return digit_network() if self.kind == "digits" else vector_network(self.sample_shape[0])

    def read(self, X: np.ndarray, kind: Augmentation = "none", seeds: np.ndarray | None = None) -> Tensor:
        """Samples as one tensor. Images stay uint8 until they are on the device. `seeds` has one per image."""
        if self.format is None:
            return torch.from_numpy(np.array(X))
        rngs = [np.random.default_rng(seed) for seed in (np.zeros(len(X), int) if seeds is None else seeds)]
        pictures = (_picture(sample, self.format) for sample in X)
        return torch.from_numpy(
            np.stack([augment(p, kind, self.format, r) for p, r in zip(pictures, rngs, strict=True)])
        )

    def to_input(self, samples: Tensor, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
        return samples.to(device, dtype) if self.format is None else self.format.normalise(samples.to(device))

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Blueprint":
        image_format = state["format"] and ImageFormat(**state["format"])
        return cls(state["kind"], tuple(state["sample_shape"]), image_format, state["timm"])


def is_images(X: np.ndarray) -> bool:
    return X.dtype.kind == "U" or (X.dtype == np.uint8 and X.ndim > 2)


def _picture(sample: Any, image_format: ImageFormat) -> Image.Image:
    try:
        return as_picture(sample, image_format.size, image_format.pixel_range)
    except UnreadableImageError as error:
        raise InputError(f"{sample} cannot be read: {error}. Leave it out, or use label(), which skips it.") from error
