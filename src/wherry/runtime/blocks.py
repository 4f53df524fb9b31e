"""Cutting many rows into blocks, and joining blocks."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class Stacked:
    """Matrices that are joined only when NumPy asks. Whoever passes this on holds no copy of mapped files."""

    def __init__(self, parts: Sequence[np.ndarray]) -> None:
        self._parts = parts
        self.shape = (sum(map(len, parts)), *parts[0].shape[1:])
        self.dtype = np.result_type(*parts)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.concatenate(self._parts, dtype=dtype)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """As scikit-learn's `gen_batches`, for code that prediction runs: importing that takes longer than predicting."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
