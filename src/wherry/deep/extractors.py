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
from wherry.data.pixels import UnreadableImageError, as_picture
from wherry.deep.augmentation import Augmentation, augment
from wherry.deep.backbones import load_backbone, rebuild
from wherry.deep.image_format import ImageFormat
from wherry.deep.network import Layers, to_tensors
from wherry.deep.samples import is_images
from wherry.shallow.scaling import z_scores
from wherry.storage.model_file import State

_DIGIT_SIDE = 32
_VECTOR_FEATURES = 256
_IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # Each channel's mean and standard deviation.


class Standardised(nn.Module):
    """z-scores, so that no column's unit drowns BatchNorm's epsilon or overflows."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.offset = nn.Buffer(torch.zeros(width))
        self.scale = nn.Buffer(torch.ones(width))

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
    """Which network the extractor is, and how samples become its input."""

    kind: Literal["vector", "digits", "timm", "own"]
    sample_shape: tuple[int, ...] = ()  # Of samples that go in as they are.
    format: ImageFormat | None = None  # Of samples that are images.
    timm: dict[str, Any] | None = None

    @classmethod
    def choose(cls, X: np.ndarray, backbone: Any, size: int, pixel_range: str) -> tuple[Blueprint, nn.Module]:
        """The blueprint that suits these samples, and its network with the weights to start from."""
        if isinstance(backbone, nn.Module):
            image_format = ImageFormat(size, *_IMAGENET, pixel_range=pixel_range)
            if is_images(X):
                own = cls("own", format=image_format)
            else:
                own = cls("own", X.shape[1:])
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

    def with_crop_mode(self, crop_mode: str) -> Blueprint:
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
        if self.kind == "digits":
            return digit_network()
        return vector_network(self.sample_shape[0])

    def read(self, X: np.ndarray, kind: Augmentation = "none", seeds: np.ndarray | None = None) -> Tensor:
        """Samples as one tensor. Images stay uint8 until they are on the device. `seeds` has one per image."""
        if self.format is None:
            return torch.from_numpy(np.array(X))
        if seeds is None:
            seeds = np.zeros(len(X), int)
        images = [
            augment(_picture(sample, self.format), kind, self.format, np.random.default_rng(seed))
            for sample, seed in zip(X, seeds, strict=True)
        ]
        return torch.from_numpy(np.stack(images))

    def to_input(self, samples: Tensor, device: torch.device, dtype: torch.dtype = torch.float32) -> Tensor:
        if self.format is None:
            return samples.to(device, dtype)
        return self.format.normalise(samples.to(device))

    def feature_width(self, extractor: nn.Module, X: np.ndarray) -> int:
        """Found by passing these samples through the extractor."""
        samples = self.to_input(self.read(X), torch.device("cpu"))
        try:
            with torch.no_grad():
                return int(extractor.eval()(samples).flatten(1).shape[1])
        except (RuntimeError, AssertionError, AttributeError) as error:
            raise InputError(
                f"The backbone does not map a batch of the shape {tuple(samples.shape)} to features: {error}"
            ) from error

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Blueprint:
        image_format = state["format"] and ImageFormat(**state["format"])
        return cls(state["kind"], tuple(state["sample_shape"]), image_format, state["timm"])


def fit_input_scaling(extractor: nn.Module, X: np.ndarray) -> None:
    """Set the z-scores with which a `vector_network` begins."""
    layer = next(layer for layer in extractor.modules() if isinstance(layer, Standardised))
    fitted = z_scores(X)
    layer.load_state_dict(to_tensors({"offset": fitted.offset[0], "scale": fitted.scale[0]}))


def _picture(sample: Any, image_format: ImageFormat) -> Image.Image:
    try:
        return as_picture(sample, image_format.size, image_format.pixel_range)
    except UnreadableImageError as error:
        raise InputError(f"{sample} cannot be read: {error}. Leave it out, or use label(), which skips it.") from error
