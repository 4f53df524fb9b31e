"""Large files a block of rows at a time, so that predicting needs no more memory for more rows."""

import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from wherry.core.errors import reading
from wherry.data.arrays import array_domain, per_row, recipe_in
from wherry.data.domain import Domain
from wherry.data.table import Table
from wherry.data.table_typed import from_frame

BLOCK_BYTES = 2**24
MIN_TABLE_ROWS = 256  # In a block. Each of a table's columns takes some time per block, however few its rows.


def npy_blocks(path: Path) -> Iterator[Domain]:
    with reading(path, "an npy file"), path.open("rb") as file:
        yield from _array_blocks(str(path), file, None)


def npz_blocks(path: Path) -> Iterator[Domain]:
    with reading(path, "an npz file"), np.load(path) as arrays, zipfile.ZipFile(path) as archive:
        if "X" in arrays:
            recipe = recipe_in(arrays)
            with archive.open("X.npy") as file:
                for block in _array_blocks(str(path), file, arrays.get("ids")):
                    yield replace(block, recipe=recipe)


def _array_blocks(name: str, file: IO[bytes], ids: np.ndarray | None) -> Iterator[Domain]:
    """No block unless the array lies in the file row by row. A memory map would keep every page that it has read."""
    if npy.read_magic(file) == (1, 0):
        read_header = npy.read_array_header_1_0
    else:
        read_header = npy.read_array_header_2_0
    shape, by_column, dtype = read_header(file)
    if by_column or dtype.hasobject or len(shape) < 2 or 0 in shape:
        return
    ids = per_row(name, "ids", ids, shape[0])
    row_bytes = dtype.itemsize * int(np.prod(shape[1:]))
    size = max(1, BLOCK_BYTES // row_bytes)
    for start in range(0, shape[0], size):
        count = min(size, shape[0] - start)
        X = np.frombuffer(file.read(count * row_bytes), dtype).reshape(count, *shape[1:])
        yield array_domain(name, X, ids=None if ids is None else ids[start : start + count], first_row=start)


def parquet_blocks(path: Path) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    with reading(path, "Parquet"), ParquetFile(path, buffer_size=2**16, pre_buffer=False) as file:
        done = 0
        for batch in file.iter_batches(max(MIN_TABLE_ROWS, BLOCK_BYTES // (8 * len(file.schema)))):
            yield from_frame(batch, str(path), first_row=done + 1)
            done += len(batch)
