"""Workbooks, Parquet, JSON Lines, ARFF and AnnData files as tables."""

import io
import re
import zipfile
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wherry.core.errors import InputError, listed, reading
from wherry.core.table_settings import TableSettings
from wherry.data.table import Column, Table, name_key, whole_as_int
from wherry.data.table_header import HEAD_ROWS, find_header, without_blanks
from wherry.data.table_typed import from_frame, typed_table
from wherry.runtime.limits import require_memory, unpacked_size

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
PARQUET_SUFFIXES = frozenset({".parquet", ".pq"})
_MEMORY_PER_CELL = 24


def read_parquet(path: Path) -> Table:
    """A file, or a folder of them. Subfolders such as `site=A` give a column."""
    from pyarrow import parquet

    with reading(path, "Parquet"):
        if path.is_dir():
            files = parquet_files(path)
        else:
            files = [path]
        n_cells = sum(part.num_rows * part.num_columns for part in map(parquet.read_metadata, files))
        require_memory(_MEMORY_PER_CELL * n_cells, f"Reading {path}", "Give fewer rows.")
        if path.is_dir():
            arrow = parquet.read_table(path)
        else:
            arrow = parquet.ParquetFile(path).read()
    return from_frame(arrow, str(path))


def parquet_files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("[!._]*") if path.suffix.lower() in PARQUET_SUFFIXES and path.is_file()]


def read_workbook(path: Path, sheet: str | None, settings: TableSettings, known: Sequence[str]) -> Table:
    from python_calamine import CalamineWorkbook

    with reading(path, "a workbook"):
        hint = "Delete any cells far outside the table, or save it as CSV or Parquet."
        require_memory(max(10 * unpacked_size(path), 50 * _stated_cells(path)), f"Reading {path}", hint)
        with CalamineWorkbook.from_path(path) as book:
            names = [name for name in book.sheet_names if name_key(name) == name_key(sheet or name)]
            if not names:
                raise InputError(f"{path} has no sheet {sheet!r}. Its sheets: {listed(book.sheet_names)}.")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    filled = {sheet.name: sheet for sheet in sheets if sheet.start is not None}
    if len(filled) > 1:
        raise InputError(
            f"{path} has several sheets: {listed(filled)}. Choose one with --sheet, or as {path.name}:SHEET."
        )
    rows = [row for sheet in filled.values() for row in sheet.to_python(skip_empty_area=False)]
    head = [[_cell_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    header, skipped = find_header(head, str(path), settings, known)
    columns = [_workbook_column(cells) for cells in zip(*rows[skipped:], strict=True)]
    numbers = np.arange(skipped, len(rows)) + 1
    return without_blanks(Table(str(path), header, columns, numbers, skipped + 1))


def _stated_cells(path: Path) -> int:
    """The largest area that a sheet states. The reader allocates all of it, even for one stray cell far away."""
    if not zipfile.is_zipfile(path):
        return 0
    with zipfile.ZipFile(path) as archive:
        heads = [archive.open(name).read(4096) for name in archive.namelist() if name.startswith("xl/worksheets/")]
    corners = filter(None, (re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', head) for head in heads))
    return max((reduce(lambda n, letter: 26 * n + letter - 64, c[1], 0) * int(c[2]) for c in corners), default=0)


def _cell_text(cell: object) -> str:
    return str(whole_as_int(cell)).strip()


def _workbook_column(cells: Sequence[object]) -> Column:
    if all(isinstance(cell, float) or cell == "" for cell in cells):
        return np.array([np.nan if cell == "" else cell for cell in cells], float)
    return pa.array([_cell_text(cell) or None for cell in cells], pa.string())


def parse_json_lines(text: str, path: Path) -> Table:
    import msgspec

    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.strip():
            with reading(f"{path}, line {number},", "JSON Lines", "Write one object on each line."):
                records.append(msgspec.json.decode(line, type=dict[str, Any]))
    return from_frame(records, str(path))


def parse_arff(text: str, path: Path) -> Table:
    from scipy.io import arff

    with reading(path, "ARFF", "Save it as CSV: Weka's ARFF viewer does that."):
        records, meta = arff.loadarff(io.StringIO(text, newline=None))
    named = []
    for name, kind in zip(meta.names(), meta.types(), strict=True):
        values = records[name]
        if kind == "nominal":
            named.append((name, pa.array(values.astype(str), mask=values == b"?").dictionary_encode()))
        else:
            if kind == "date":
                values = pa.array(values.astype("datetime64[s]"))
            named.append((name, values))
    return typed_table(str(path), named)


def read_anndata(path: Path, wanted: Sequence[str]) -> Table:
    """The matrix X with its variables' names, and the `wanted` columns of obs. Other annotations are no features."""
    import h5py
    from scipy import sparse

    def vector(node: Any) -> Any:
        if isinstance(node, h5py.Dataset):
            if h5py.check_string_dtype(node.dtype):
                node = node.asstr()
            return pa.array(node[:])
        if "codes" in node:
            codes = node["codes"][:]
            return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), vector(node["categories"]))
        return pa.array(vector(node["values"]).to_pylist(), mask=node["mask"][:])

    with reading(path, "an AnnData file", "Save it with anndata 0.8 or later."), h5py.File(path) as file:
        obs = file["obs"]
        ids = vector(obs[obs.attrs["_index"]])
        names = vector(file["var"][file["var"].attrs["_index"]]).to_pylist()
        require_memory(_MEMORY_PER_CELL * len(ids) * len(names), f"Reading {path}", "Keep fewer cells or genes.")
        X = file["X"]
        if isinstance(X, h5py.Group):
            if X.attrs["encoding-type"] == "csc_matrix":
                layout = sparse.csc_array
            else:
                layout = sparse.csr_array
            X = layout((X["data"][:], X["indices"][:], X["indptr"][:]), (len(ids), len(names))).toarray()
        annotations = [(name, vector(obs[name])) for name in obs if name_key(name) in map(name_key, wanted)]
        return typed_table(str(path), [("", ids), *annotations, *zip(map(str, names), X[:].T, strict=True)])
