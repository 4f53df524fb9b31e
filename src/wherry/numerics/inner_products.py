"""The exact search for the rows of largest inner product with each query."""

import math
from collections.abc import Sequence

import numpy as np

from wherry.runtime.blocks import row_blocks

_BLOCK_CELLS = 2**19
# So many queries times so many rows give 1 or 2 MB of products, which stay in the cache.
_TILE_QUERIES = 256
_TILE_ROWS = 1024
_MIN_SCREENED_TILES = 4  # Screening computes each query's best tile twice, which few tiles do not repay.


def most_similar(queries: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each query, the `count` rows of largest inner product, in no order: their positions and the products."""
    if count == 1:
        return _single_most_similar(queries, rows)
    # Selecting from every product costs more than the products. The best rows lie in the groups with the best
    # maxima, and those take one vectorised pass.
    depth = max(1, math.isqrt(len(rows) // count))
    groups = math.ceil(len(rows) / depth)
    positions = np.empty((len(queries), count), np.intp)
    products = np.empty((len(queries), count), rows.dtype)
    size = max(128, _BLOCK_CELLS // len(rows))
    padded = np.empty((min(size, len(queries)), depth * groups), rows.dtype)
    padded[:, len(rows) :] = -np.inf
    for block in row_blocks(len(queries), size):
        similarity = padded[: block.stop - block.start]
        np.matmul(queries[block].astype(rows.dtype, copy=False), rows.T, out=similarity[:, : len(rows)])
        best_groups = _largest(similarity.reshape(-1, depth, groups).max(1), count)
        candidates = (best_groups[:, :, None] + groups * np.arange(depth)).reshape(len(similarity), -1)
        values = np.take_along_axis(similarity, candidates, 1)
        best = _largest(values, count)
        positions[block] = np.take_along_axis(candidates, best, 1)
        products[block] = np.take_along_axis(values, best, 1)
    return positions, products


def _single_most_similar(queries: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A running maximum over tiles of the products, each of which fits in the cache. Of equals, the first."""
    queries = queries.astype(rows.dtype, copy=False)
    tiles = row_blocks(len(rows), _TILE_ROWS)
    may_be_best = _screen_tiles(queries, rows, tiles)
    positions = np.zeros(len(queries), np.intp)
    products = np.full(len(queries), -np.inf, rows.dtype)
    for index, tile in enumerate(tiles):
        tile_queries = np.flatnonzero(may_be_best[:, index])
        for block in row_blocks(len(tile_queries), _TILE_QUERIES):
            chosen = tile_queries[block]
            similarity = queries[chosen] @ rows[tile].T
            best = similarity.argmax(1)
            values = similarity[np.arange(len(best)), best]
            is_better = values > products[chosen]
            improved = chosen[is_better]
            positions[improved] = tile.start + best[is_better]
            products[improved] = values[is_better]
    return positions[:, None], products[:, None]


@np.errstate(over="ignore", invalid="ignore")
def _screen_tiles(queries: np.ndarray, rows: np.ndarray, tiles: Sequence[slice]) -> np.ndarray:
    """By query and tile: whether the largest product can lie there. float32 rules most out, in half the time."""
    if rows.dtype != np.float64 or len(tiles) < _MIN_SCREENED_TILES or len(queries) < _TILE_QUERIES:
        return np.broadcast_to(True, (len(queries), len(tiles)))
    rough_queries = queries.astype(np.float32)
    rough_rows = rows.astype(np.float32)
    maxima = np.empty((len(queries), len(tiles)), np.float32)
    for block in row_blocks(len(queries), _TILE_QUERIES):
        for index, tile in enumerate(tiles):
            maxima[block, index] = (rough_queries[block] @ rough_rows[tile].T).max(1)
    # Each factor and each term of the sum is rounded once.
    limits = np.finfo(np.float32)
    largest_sum = np.abs(queries) @ np.abs(rows).max(0)
    error = (rows.shape[1] + 2) * (limits.eps * largest_sum + limits.tiny)
    is_ruled_out = maxima < (maxima.max(1) - 2 * error)[:, None]
    is_ruled_out[~np.isfinite(maxima).all(1)] = False
    return np.asarray(~is_ruled_out)


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -count, 1)[:, -count:]
