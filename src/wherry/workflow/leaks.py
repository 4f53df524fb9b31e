"""Ways in which the target's labels could reach the fit through the sources."""

import hashlib
import os
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from wherry.data.domain import Domain
from wherry.data.given import is_path

_COMPARED_ROWS = 2000
_MIN_COPIED_ROWS = 10
_BLOCK_CELLS = 2**20
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # Times 2⁶⁴: the usual multiplier for hashing.
_UNROUNDED = 7  # Decimals that single precision no longer holds.
_LARGEST_ROUNDED = 1e9
_STANDARD_ERRORS = 4  # By how many the shared rows must exceed chance.
_CONTINUOUS_SHARE = 0.7
_MIN_CONTINUOUS_COLUMNS = 3
_MIN_ROWS_PER_CLASS = 10
_MIN_ROWS_PER_VALUE = 5
_MAX_MISSING_SHARE = 0.25


def same_place(source: Any, target: Any) -> bool:
    """Whether both name one file or folder, as `label *.csv --target c.csv` does."""
    paths = [os.path.realpath(os.path.expanduser(given)) for given in (source, target) if is_path(given)]
    return len(paths) == 2 and paths[0] == paths[1]


def shared_rows(sources: Sequence[Domain], target: Domain) -> list[np.ndarray]:
    """Which of each source's samples are the target's: the same images, or all, in a copy of a labelled target."""
    if target.is_images:
        images = set(_real_paths(target.X))
    else:
        images = set()
    shared = []
    for source in sources:
        if images and source.is_images:
            shared.append(np.array([path in images for path in _real_paths(source.X)]))
        else:
            shared.append(np.full(len(source), target.y is not None and _is_copy(source, target)))
    return shared


def seen_rows(sources: Sequence[Domain], target: Domain) -> np.ndarray:
    """Which of the target's samples a source holds too, unless chance explains so many repeats."""
    if target.is_images:
        return _copied_images([path for source in sources if source.is_images for path in source.X], target.X)
    seen = np.zeros(len(target), bool)
    target_keys = cache(partial(_row_keys, target))
    for source in sources:
        if source.is_images:
            continue
        # A copy may have been saved with fewer digits.
        decimals = min(_decimals(source), _decimals(target))
        source_keys = _row_keys(source, decimals)
        is_shared = np.isin(target_keys(decimals), source_keys)
        if is_shared.any() and _exceeds_chance(source_keys, target_keys(decimals), _is_continuous(target)):
            seen |= is_shared
    return seen


def _decimals(domain: Domain) -> int:
    """How many decimals the numbers were rounded to. Whole numbers are counts, and were not rounded."""
    head = domain.X[:100]
    if sparse.issparse(head):
        values = head.data
    else:
        values = head.ravel()
    values = values[np.abs(values) < _LARGEST_ROUNDED]
    for decimals in range(_UNROUNDED):
        if np.array_equal(values.round(decimals), values):
            return decimals or _UNROUNDED
    return _UNROUNDED


def _exceeds_chance(source_keys: np.ndarray, target_keys: np.ndarray, is_continuous: bool) -> bool:
    """Of the rows that come exactly twice, chance puts some within one domain and some across the two.

    For independent samples, those across are at most 2·√(those within the source × those within the target).
    """
    _, rows = np.unique(np.concatenate([source_keys, target_keys]), return_inverse=True)
    in_source = np.bincount(rows[: len(source_keys)], minlength=rows.max() + 1)
    in_target = np.bincount(rows[len(source_keys) :], minlength=rows.max() + 1)
    if is_continuous and min(in_source.max(), in_target.max()) == 1:
        return True  # Measurements that never repeat within one domain do not come again in another.
    is_pair = in_source + in_target == 2
    within_target, across, within_source = np.bincount(in_source[is_pair], minlength=3)
    by_chance = 2 * np.sqrt((within_source + 1) * (within_target + 1))
    return bool(across > by_chance + _STANDARD_ERRORS * np.sqrt(by_chance))


def _is_continuous(domain: Domain) -> bool:
    """Whether several columns have another value in most rows."""
    head = domain.X[:100]
    if sparse.issparse(head):
        head = head[:, :1000].toarray()
    else:
        head = head.reshape(len(head), -1)
    n_values = 1 + (np.diff(np.sort(head, axis=0), axis=0) > 0).sum(0)
    return bool(np.sum(n_values > _CONTINUOUS_SHARE * len(head)) >= _MIN_CONTINUOUS_COLUMNS)


def _row_keys(domain: Domain, decimals: int = _UNROUNDED) -> np.ndarray:
    """A hash of each row. Numbers count in single precision, which survives most ways of saving them."""
    X = domain.X
    width = int(np.prod(X.shape[1:]))
    if sparse.issparse(X):
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_bits(X.data, decimals) * _weights(X.indices))])
        keys = np.diff(sums[X.indptr])
    else:
        weights = _weights(np.arange(width))
        size = max(1, _BLOCK_CELLS // max(1, width))
        blocks = (X[start : start + size] for start in range(0, len(X), size))
        keys = np.concatenate([_bits(block.reshape(len(block), width), decimals) @ weights for block in blocks])
    if domain.categories is not None and domain.categories.size:
        keys += np.array([hash(tuple(row)) for row in domain.categories.tolist()]).view(np.uint64)
    if domain.media.columns:
        keys += np.array(list(map(hash, zip(*domain.media.columns.values(), strict=True)))).view(np.uint64)
    return keys


def _weights(columns: np.ndarray) -> np.ndarray:
    """An odd, scrambled number for each column. A table of them would not fit for sparse rows of 10⁹ columns."""
    mixed = (columns.astype(np.uint64) + np.uint64(1)) * _GOLDEN_RATIO
    for _ in range(2):
        mixed = (mixed ^ (mixed >> np.uint64(29))) * _GOLDEN_RATIO
    return mixed | np.uint64(1)


def _bits(values: np.ndarray, decimals: int) -> np.ndarray:
    with np.errstate(over="ignore"):
        if decimals < _UNROUNDED:
            values = values.astype(float).round(decimals)
        single = values.astype(np.float32) + np.float32(0)  # The sum turns -0 into 0.
    single[np.isnan(single)] = np.nan  # A NaN has many bit patterns.
    return single.view(np.uint32).astype(np.uint64)


def _is_copy(source: Domain, target: Domain) -> bool:
    """The same rows in any order. Rows that mostly repeat can agree by chance, and don't count."""
    if source.X.shape != target.X.shape or target.is_images or len(target) < _MIN_COPIED_ROWS:
        return False
    keys = np.sort(_row_keys(target))
    return len(np.unique(keys)) > len(keys) / 2 and np.array_equal(keys, np.sort(_row_keys(source)))


def _real_paths(paths: np.ndarray) -> list[tuple[str, str]]:
    real = cache(os.path.realpath)
    return [(real(folder), name) for folder, name in map(os.path.split, paths.tolist())]


def _copied_images(source_paths: Sequence[str], target_paths: np.ndarray) -> np.ndarray:
    """Files with the same bytes. Only those whose size is in both are read."""
    sizes = {path: os.path.getsize(path) for path in (*source_paths, *target_paths) if os.path.isfile(path)}
    shared_sizes = set(map(sizes.get, source_paths)) & set(map(sizes.get, target_paths)) - {None}
    compared = [path for path, size in sizes.items() if size in shared_sizes and os.access(path, os.R_OK)]
    digests = {path: hashlib.sha256(Path(path).read_bytes()).digest() for path in compared}
    known = set(map(digests.get, source_paths)) - {None}
    return np.array([digests.get(path) in known for path in target_paths])


def label_copies(sources: Sequence[Domain], names: list[str]) -> list[str]:
    """Those of the tables' numbers, and then categories, that the class decides: a recoded label or a dummy."""
    if any(source.categories is None for source in sources):
        return []
    n_rows = sum(map(len, sources))
    chosen = np.random.default_rng(0).permutation(n_rows)[:_COMPARED_ROWS]
    masks = np.split(np.isin(np.arange(n_rows), chosen), np.cumsum([len(source) for source in sources]))
    sample = [source.take(mask) for source, mask in zip(sources, masks, strict=False)]
    y, *parts = (np.concatenate([getattr(own, part) for own in sample]) for part in ("y", "X", "categories"))
    classes, codes = np.unique(y, return_inverse=True)
    if len(y) < _MIN_ROWS_PER_CLASS * len(classes):
        return []
    is_copy = np.concatenate([_follows_class(part, codes) for part in parts])
    return [name for name, found in zip(names, is_copy, strict=True) if found]


def _follows_class(columns: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Which columns vary, and have one value for each class but for a few empty cells. That value may be empty too."""
    is_missing = (columns != columns) | (columns == "")
    by_class = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    first_filled = np.array([rows[is_missing[rows].argmin(0)] for rows in by_class])[codes]
    usual = np.take_along_axis(columns, first_filled, 0)
    is_usually_missing = np.take_along_axis(is_missing, first_filled, 0)
    agrees = ((columns == usual) | is_missing).all(0)
    is_seldom_missing = (is_missing & ~is_usually_missing).mean(0) <= _MAX_MISSING_SHARE
    is_like_first = (usual == usual[0]) | (is_usually_missing & is_usually_missing[0])
    counts = [(side & (is_missing == is_usually_missing)).sum(0) for side in (is_like_first, ~is_like_first)]
    return np.asarray(agrees & is_seldom_missing & (np.minimum(*counts) >= _MIN_ROWS_PER_VALUE))
