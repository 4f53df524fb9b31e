"""Ways in which the target's labels could reach the fit through the sources."""

import os
from collections.abc import Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from wherry.data.domain import Domain
from wherry.data.reader import is_path

_COMPARED_ROWS = 2000


def same_place(source: Any, target: Any) -> bool:
    """Whether both name one file or folder, as `label *.csv --target c.csv` does."""
    paths = [os.path.realpath(os.path.expanduser(given)) for given in (source, target) if is_path(given)]
    return len(paths) == 2 and paths[0] == paths[1]


def shared_rows(sources: Sequence[Domain], target: Domain) -> list[np.ndarray]:
    """Which of each source's samples are the target's: the same images, or all, in a copy of a labelled target."""
    images = set(_real_paths(target.X)) if target.is_images else set()
    return [
        np.array([path in images for path in _real_paths(source.X)])
        if images and source.is_images
        else np.full(len(source), target.y is not None and _same_rows(source.X, target.X))
        for source in sources
    ]


def _real_paths(paths: np.ndarray) -> list[tuple[str, str]]:
    real = cache(os.path.realpath)
    return [(real(folder), name) for folder, name in map(os.path.split, paths.tolist())]


def _same_rows(A: Any, B: Any) -> bool:
    """In any order. Rows that mostly repeat can agree by chance, and don't count."""
    if A.shape != B.shape or A.ndim != 2 or A.shape[0] < 10:
        return False
    direction = np.random.default_rng(0).standard_normal(A.shape[1], np.float32)
    a, b = (np.sort(X @ direction) for X in (A, B))
    if len(np.unique(a)) <= len(a) / 2:
        return False
    return np.allclose(a, b, 0, 1e-3 * np.nanmedian(np.diff(a)), equal_nan=True)


def label_copies(sources: Sequence[Domain], names: list[str]) -> list[str]:
    """Those of the tables' features, and then categories, that have exactly one value for each class."""
    if any(source.categories is None for source in sources):
        return []
    every = max(1, sum(map(len, sources)) // _COMPARED_ROWS)
    y, *parts = (np.concatenate([getattr(s, part)[::every] for s in sources]) for part in ("y", "X", "categories"))
    _, first, codes = np.unique(y, return_index=True, return_inverse=True)
    found = [
        is_even and len(set(part[first, column])) == len(first) <= len(y) / 10
        for part in parts
        for column, is_even in enumerate((part == part[first[codes]]).all(0))
    ]
    return list(compress(names, found))
