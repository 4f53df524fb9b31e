"""The forms of samples that a deep method takes besides feature vectors: paths of images, and arrays of them."""

import os
from typing import Any

import numpy as np

from wherry.core.errors import InputError

_CHANNEL_SHAPES = ((), (1,), (3,))  # What may follow an image's height and width.


def is_images(X: np.ndarray) -> bool:
    return X.dtype.kind == "U" or (X.dtype == np.uint8 and X.ndim > 2)


def as_paths_or_grids(X: Any) -> np.ndarray | None:
    """An array of paths, or of samples with several axes each. None for anything else, such as feature vectors."""
    first = None
    if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1:
        first = next(iter(X), None)
    if isinstance(first, str | os.PathLike):
        return np.array([os.fspath(path) for path in X])
    if getattr(X, "ndim", 0) <= 2 and getattr(first, "ndim", 0) <= 1:
        return None
    grids = np.asarray(X)
    if grids.dtype == np.uint8 and grids.shape[3:] not in _CHANNEL_SHAPES:
        raise InputError(f"The images have the shape {grids.shape[1:]}. Put 1 or 3 channels last.")
    return grids
