"""Approximate nearest neighbours, for sets too large to compare pair by pair."""

import math
from typing import Any

import numpy as np

from wherry.runtime.blocks import row_blocks
from wherry.runtime.progress import track

_PROBED_CELLS = 16
_SHORTLIST = 48
_TRAINING_ROWS_PER_CELL = 40
_MAX_FINE_COLUMNS = 128  # Up to this width, each 4-bit code covers two columns, and beyond it four.
_ADD_BLOCK_ROWS = 2**16
_SEARCH_BLOCK_ROWS = 2**15


def approximate_nearest(queries: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
    """For each query, the positions of `count` near rows by Euclidean distance; −1 where fewer were found.

    k-means cells narrow the search, 4-bit codes make a shortlist, and exact distances choose from that.
    """
    import faiss  # Only here: it brings its own OpenMP, which is known to clash with torch's on macOS.

    def prepared(X: np.ndarray) -> np.ndarray:
        """Codes cover equal slices of a row, so its width is filled up to a multiple of theirs."""
        return np.pad(X.astype(np.float32, copy=False), ((0, 0), (0, width - X.shape[1])))

    if rows.shape[1] <= _MAX_FINE_COLUMNS:
        slice_width = 2
    else:
        slice_width = 4
    width = slice_width * math.ceil(rows.shape[1] / slice_width)
    cells = max(1, min(math.isqrt(len(rows)), len(rows) // _TRAINING_ROWS_PER_CELL))
    index: Any = faiss.index_factory(width, f"IVF{cells},PQ{width // slice_width}x4fs,RFlat")
    index.k_factor = max(2, _SHORTLIST / count)
    faiss.extract_index_ivf(index).nprobe = _PROBED_CELLS
    positions = np.empty((len(queries), count), np.intp)
    with track("Finding neighbours", len(rows) + len(queries)) as advance:
        index.train(prepared(rows[:: max(1, len(rows) // (cells * _TRAINING_ROWS_PER_CELL))]))
        for block in row_blocks(len(rows), _ADD_BLOCK_ROWS):
            index.add(prepared(rows[block]))
            advance(block.stop - block.start)
        for block in row_blocks(len(queries), _SEARCH_BLOCK_ROWS):
            positions[block] = index.search(prepared(queries[block]), count)[1]
            advance(block.stop - block.start)
    return positions
