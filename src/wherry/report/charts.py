"""The numbers behind the report's pictures, in the pictures' own coordinates."""

import base64
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image
from sklearn.utils.extmath import randomized_svd

from wherry.data.pixels import UnreadableImageError, as_picture
from wherry.report.material import POINTS

MOST_NAMED_CLASSES = 15
_THUMBNAIL = 96


def scatter(domains: Sequence[np.ndarray]) -> list[list[list[int]]]:
    """Each domain's first rows on the two main directions of them all, from 0 to 1,000."""
    parts = [X[:POINTS] for X in domains]
    centred = (X := np.vstack(parts)) - X.mean(0)
    points = centred @ randomized_svd(np.pad(centred, ((0, 0), (0, 2))), 2, random_state=0)[2].T[:-2]
    low, high = np.quantile(points, [0.005, 0.995], axis=0)
    scaled = (1000 * (points - low) / np.where(high > low, high - low, 1)).clip(0, 1000).astype(int)
    return [part.tolist() for part in np.split(scaled, np.cumsum([len(part) for part in parts[:-1]]))]


def class_places(n_classes: int) -> np.ndarray:
    """A ring for a few classes, and a sunflower's pattern for many."""
    steps = np.arange(n_classes)
    if n_classes <= MOST_NAMED_CLASSES:
        radii, angles = np.full(n_classes, 380), 2 * np.pi * steps / n_classes
    else:
        radii, angles = 480 * np.sqrt((steps + 0.5) / n_classes), np.pi * (3 - np.sqrt(5)) * steps
    return 500 + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]


def between_classes(probabilities: np.ndarray) -> list[list[int]]:
    """The first rows, each between the places of its two likeliest classes, and scattered a little to be seen."""
    shares, n_classes = probabilities[:POINTS], probabilities.shape[1]
    shares = np.where(shares >= np.sort(shares)[:, -2:-1], shares, 0)
    jitter = np.random.default_rng(int(shares.sum() * 1e6)).normal(0, 60 / np.sqrt(n_classes), (len(shares), 2))
    points = shares / shares.sum(1, keepdims=True) @ class_places(n_classes) + jitter
    return list(points.clip(0, 1000).astype(int).tolist())


def curves(diagnostics: dict[str, Any]) -> list[dict[str, Any]]:
    """μ by round, or each loss by step."""
    series = {(f"Loss: {name}", "step"): pairs for name, pairs in diagnostics.get("losses", {}).items()}
    if mu := diagnostics.get("mu"):
        series["μ: the weight on aligning each class, against the domains as wholes", "round"] = list(enumerate(mu, 1))
    found = []
    for (title, unit), pairs in series.items():
        x, y = np.array(pairs, float).T
        low, high = min(0, y.min()), 1 if unit == "round" else y.max()
        points = zip(1000 * (x - x[0]) / (np.ptp(x) or 1), 400 * (high - y) / (high - low or 1), strict=True)
        found.append({"title": title, "unit": unit, "points": list(points), "x": (x[0], x[-1]), "y": (low, high)})
    return found


def thumbnail(sample: Any) -> str | None:
    try:
        image = as_picture(sample, _THUMBNAIL)
    except UnreadableImageError:
        return None
    image.thumbnail((_THUMBNAIL, _THUMBNAIL))
    return _data_address(image, "jpeg")


def heat_map(counts: np.ndarray) -> str:
    """One pixel per cell, the darker the larger its share of its row."""
    shares = np.sqrt(counts / counts.sum(1, keepdims=True).clip(1), dtype=np.float32)
    return _data_address(Image.fromarray((255 * (1 - shares)).astype(np.uint8)), "png")


def _data_address(image: Image.Image, kind: str) -> str:
    image.save(content := BytesIO(), kind)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
