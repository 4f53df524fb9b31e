"""The way that a network expects its pixels."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor


@dataclass(frozen=True)
class ImageFormat:
    """How a picture becomes a network's input.

    `crop_mode` is timm's. The picture is fitted to a square of `size / crop_share` pixels, whose centre is kept:
    by its shorter side (center), by both sides (squash), or by its longer side, with the mean colour around (border).
    """

    size: int
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    crop_share: float = 1.0
    interpolation: str = "bilinear"
    pixel_range: str = "auto"
    crop_mode: str = field(default="center", repr=False)

    @property
    def cache_key(self) -> str:
        """The usual crop mode goes unnamed, which keeps the caches of earlier versions valid."""
        if self.crop_mode == "center":
            return repr(self)
        return f"{self!r} {self.crop_mode}"

    @property
    def resample(self) -> Image.Resampling:
        return Image.Resampling[self.interpolation.upper()]

    @property
    def instructions(self) -> str:
        """What `crop` does, for someone who has to do it without wherry."""
        fitted = {"center": "the shorter side", "squash": "both sides", "border": "the longer side"}[self.crop_mode]
        words = f"{fitted} resized to {int(self.size / self.crop_share)} px ({self.interpolation}), "
        if self.crop_mode == "border":
            words += f"padded with the colour {self._mean_colour}, "
        return f"{words}and the centre cut out"

    @property
    def _mean_colour(self) -> tuple[int, ...]:
        return tuple(round(255 * value) for value in self.mean)

    def with_crop_mode(self, crop_mode: str) -> ImageFormat:
        """auto keeps the backbone's own."""
        if crop_mode == "auto":
            return self
        return replace(self, crop_mode=str(crop_mode))

    def crop(self, image: Image.Image) -> np.ndarray:
        """The pixels of timm's evaluation transform."""
        side = int(self.size / self.crop_share)
        if self.crop_mode == "border":
            return self._bordered(image, side)
        if self.crop_mode == "squash":
            return self._centre(image, [side, side])
        return self._centre(image, [max(side, int(side * length / min(image.size))) for length in image.size])

    def _centre(self, image: Image.Image, scaled: list[int]) -> np.ndarray:
        """The centre of the image at the size `scaled`, without resampling the margins that are cut off."""
        left, top = (round((length - self.size) / 2) for length in scaled)
        x = image.width / scaled[0]
        y = image.height / scaled[1]
        box = (left * x, top * y, min((left + self.size) * x, image.width), min((top + self.size) * y, image.height))
        return np.asarray(image.resize((self.size, self.size), self.resample, box))

    def _bordered(self, image: Image.Image, side: int) -> np.ndarray:
        width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
        scaled = image.resize((width, height), self.resample)
        canvas = Image.new("RGB", (self.size, self.size), self._mean_colour)
        canvas.paste(scaled, (self._offset(width), self._offset(height)))
        return np.asarray(canvas)

    def _offset(self, length: int) -> int:
        """Where a side of this length starts on the square. timm rounds a border down, and a cut to even."""
        if length < self.size:
            return (self.size - length) // 2
        return -round((length - self.size) / 2)

    def normalise(self, pixels: Tensor) -> Tensor:
        """From uint8 (image, row, column, channel) to the network's floats, channels last in memory."""
        mean, std = (255 * torch.tensor(values, device=pixels.device) for values in (self.mean, self.std))
        return ((pixels - mean) / std).permute(0, 3, 1, 2)
