"""The report's curves and embedded images."""

import base64
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image

from wherry.data.pixels import UnreadableImageError, as_picture

_THUMBNAIL = 96


def curves(diagnostics: dict[str, Any]) -> list[dict[str, Any]]:
    """μ by round, or each loss by step."""
    series = {(f"Loss: {name}", "step"): pairs for name, pairs in diagnostics.get("losses", {}).items()}
    mu = diagnostics.get("mu")
    if mu:
        series["μ: the weight on aligning each class, against the domains as wholes", "round"] = list(enumerate(mu, 1))
    found = []
    for (title, unit), pairs in series.items():
        x, y = np.array(pairs, float).T
        low = min(0, y.min())
        high = 1
        if unit != "round":
            high = y.max()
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
    content = BytesIO()
    image.save(content, kind)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
