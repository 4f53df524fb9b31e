"""Random changes to a training image that leave its class as it is.

torchvision's are slower, and draw from a generator that all threads share, so that a run could not be repeated.
"""

import math
from typing import Literal

import numpy as np
from PIL import Image, ImageEnhance

from wherry.deep.image_format import ImageFormat

Augmentation = Literal["none", "light", "full"]


def augment(image: Image.Image, kind: Augmentation, shape: ImageFormat, rng: np.random.Generator) -> np.ndarray:
    """`light` crops a little and varies the colours. `full` crops more, and also mirrors and turns to grey."""
    if kind == "none":
        return shape.crop(image)
    area = rng.uniform(0.5 if kind == "full" else 0.8, 1) * min(image.size) ** 2
    aspect = math.exp(rng.uniform(-0.25, 0.25))
    width = min(math.sqrt(area * aspect), image.width)
    height = min(math.sqrt(area / aspect), image.height)
    left = rng.uniform(0, image.width - width)
    top = rng.uniform(0, image.height - height)
    box = left, top, min(left + width, image.width), min(top + height, image.height)
    image = image.resize((shape.size, shape.size), shape.resample, box)
    for quality in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        image = quality(image).enhance(rng.uniform(0.7, 1.3))
    if kind == "full" and rng.random() < 0.5:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if kind == "full" and rng.random() < 0.1:
        image = image.convert("L").convert("RGB")
    return np.asarray(image)
