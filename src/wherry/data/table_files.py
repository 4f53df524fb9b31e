"""CSV, workbooks, Parquet and data frames as named columns, before any column is given a role."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wherry.core.errors import InputError, listed, reading
from wherry.core.limits import require_memory, unpacked_size
from wherry.core.table_settings import TableSettings

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
PARQUET_SUFFIXES = frozenset({".parquet", ".pq"})
_OTHER_SEPARATORS = ";\t|"
_HEAD_ROWS, _HEAD_CHARACTERS = 40, 10**6
_DIALECT_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    header: list[str]  # A data frame's index has the empty name, as in the CSV that pandas writes.
    columns: list[pa.ChunkedArray]  # Text or typed. An empty cell is null.
    rows: np.ndarray  # Each row's number as its owner sees it, for messages.
    has_semicolons: bool = False

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        """The columns of each `name_key`."""
        found: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            found.setdefault(name_key(name), []).append(position)
        return found

    def place(self, row: int, column: int) -> str:
        return f"{self.name}, row {self.rows[row]}, column {self.header[column]!r}"


@lru_cache(2**17, typed=True)
def name_key(name: Hashable) -> str:
    """What is left of a column's name without letter case and spacing."""
    return re.sub(r"[\s_]+", "", str(name)).casefold()


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def from_frame(frame: Any, name: str, first_row: int = 1) -> Table:
    with reading(name, "a table", "Give each column one type and a name of its own."), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The DataFrame has")  # About a way back to pandas, which is not taken.
        table = pa.table(frame)
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    header = ["" if column in index else column for column in table.column_names]
    columns = list(map(_plain, table.columns))
    for span in index:  # An evenly spaced index is stored as its range.
        if isinstance(span, dict) and (span["start"], span["step"]) != (0, 1) and hasattr(frame, "index"):
            header.append("")
            columns.append(pa.chunked_array([np.asarray(frame.index)]))
    return Table(name, header, columns, np.arange(len(table)) + first_row)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Categories as their values, and dates as text, as a CSV file has them."""
    if pa.types.is_dictionary(column.type):
        return _plain(column.cast(column.type.value_type))
    return column.cast(pa.string()) if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type) else column


def read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with reading(path, "Parquet"), ParquetFile(path) as file:
        require_memory(24 * file.metadata.num_rows * len(file.schema), f"Reading {path}", "Give fewer rows.")
        return from_frame(file.read(), str(path))


def read_workbook(path: Path, settings: TableSettings) -> Table:
    from python_calamine import CalamineWorkbook

    with reading(path, "a workbook"):
        mend = "Delete any cells far outside the table, or save it as CSV or Parquet."
        require_memory(max(10 * unpacked_size(path), 50 * _stated_cells(path)), f"Reading {path}", mend)
    with reading(path, "a workbook"), CalamineWorkbook.from_path(path) as book:
        names = [name for name in book.sheet_names if name_key(name) == name_key(settings.sheet or name)]
        if not names:
            raise InputError(f"{path} has no sheet {settings.sheet!r}. Its sheets: {listed(book.sheet_names)}.")
        filled = {
            name: sheet
            for name in names
            if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).start is not None
        }
        if len(filled) > 1:
            raise InputError(
                f"{path} has several sheets: {listed(filled)}. Choose one with --sheet, or as {path.name}:SHEET."
            )
        rows = [row for sheet in filled.values() for row in sheet.to_python(skip_empty_area=False)]
    start = _header_row([[_cell_text(cell) for cell in row] for row in rows[:_HEAD_ROWS]], path, settings)
    columns = [_workbook_column(cells) for cells in zip(*rows[start + 1 :], strict=True)]
    return _without_blanks(
        path, [_cell_text(cell) for cell in rows[start]], columns, np.arange(start + 1, len(rows)) + 1
    )


def _stated_cells(path: Path) -> int:
    """The largest area that a sheet states. The reader allocates all of it, even for one stray cell far away."""
    if not zipfile.is_zipfile(path):
        return 0
    with zipfile.ZipFile(path) as archive:
        heads = [archive.open(name).read(4096) for name in archive.namelist() if name.startswith("xl/worksheets/")]
    corners = filter(None, (re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)', head) for head in heads))
    return max((reduce(lambda n, letter: 26 * n + letter - 64, c[1], 0) * int(c[2]) for c in corners), default=0)


def _cell_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _workbook_column(cells: Sequence[object]) -> pa.ChunkedArray:
    if all(isinstance(cell, float) or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    return pa.chunked_array([[_cell_text(cell) or None for cell in cells]], pa.string())


def parse_csv(text: str, path: Path, settings: TableSettings, rest: Iterable[str] = ()) -> Iterator[Table]:
    """One table for the text, which holds the header, and one for each further block of rows."""
    if (zero := text.find("\0")) >= 0:
        line = text.count("\n", 0, zero) + 1
        raise InputError(f"{path}, line {line} holds a zero byte. Remove it, or name the file's --encoding.")
    separator = settings.separator or _separator(text, path)
    mend = "Check its quotes, and that all rows have the same cells; --separator names the character between them."
    with reading(path, "a table", mend):
        stream = io.StringIO(text[: _head_length(text)], newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        head = [(row, stream.tell()) for row in islice(reader, _HEAD_ROWS)]
        start = _header_row([row for row, _ in head], path, settings)
        header, body = head[start][0], text[head[start][1] :]
        width = max([len(row) for row, _ in head[start + 1 :] if any(row)][:1], default=len(header))
        if width > len(header):  # R leaves out the name above its row names; other writers end rows with a separator.
            ends_blank = all(not row[-1].strip() for row, _ in head[start + 1 :] if row)
            header = [*header, ""] if ends_blank else ["", *header]
        first_row = start + 2
        for block in chain([body], rest):
            columns, rows = _csv_columns(block.rstrip("\r\n"), separator, len(header), path, first_row)
            if block is body or block.strip(f"{separator} \t\r\n"):
                yield replace(_without_blanks(path, header, columns, rows), has_semicolons=separator == ";")
            first_row = rows.max(initial=first_row) + 1


def _head_length(text: str) -> int:
    """Enough lines to find the header; few, if they are very long."""
    for count, match in enumerate(re.finditer(r"\r\n?|\n", text), 1):
        if count == 4 * _HEAD_ROWS or (count >= 8 and match.end() > _HEAD_CHARACTERS):
            return match.end()
    return len(text)


def _separator(text: str, path: Path) -> str:
    lines = [line for line in text[: _head_length(text)].splitlines() if line.strip()][:_HEAD_ROWS]
    sample = "\n".join(lines[: max(3, _DIALECT_SAMPLE // max(map(len, lines), default=1))])
    if not set(sample) & set(_OTHER_SEPARATORS):
        return ","
    from clevercsv import Detector  # It takes 0.4 s to start.

    if (dialect := Detector().detect(sample, delimiters=[",", *_OTHER_SEPARATORS])) is None:
        raise InputError(f"The character between the cells of {path} is unclear. Name it with --separator.")
    return dialect.delimiter or ","


def _csv_columns(
    body: str, separator: str, width: int, path: Path, first_row: int
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """Every cell as text, or `001` would become 1 and `NA` would go missing; and the rows' numbers."""
    names, ragged = [str(position) for position in range(width)], []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.py_buffer(f"{body}\n".encode()),
        # With threads, Arrow does not know a ragged row's number.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    if '"' in body and len(table) + len(ragged) <= max(body.count("\n"), body.count("\r")):
        _require_closed_quotes(body, separator, path, first_row)
    for row in ragged:
        if row.text.strip(separator + " \t"):
            raise InputError(
                f"{path}, row {row.number + first_row - 1} has {row.actual_columns} cells, and the header has "
                f"{width}. Mend or remove that row; if the cells are not split at {separator!r}, give --separator."
            )
    rows = np.delete(np.arange(len(table) + len(ragged)), np.array([row.number - 1 for row in ragged], int))
    return table.columns, rows + first_row


def _require_closed_quotes(body: str, separator: str, path: Path, row: int) -> None:
    """Arrow lets a stray quote swallow the rows after it."""
    try:
        for _ in csv.reader(io.StringIO(body, newline=""), delimiter=separator, strict=True):
            row += 1
    except csv.Error as error:
        raise InputError(
            f"{path}, row {row} has a quote that does not close at its cell's end. Mend that cell."
        ) from error


def _header_row(head: list[list[str]], path: Path, settings: TableSettings) -> int:
    """The first row as wide as the data. Titles above it are narrower, and only an index column lacks a name."""
    filled = [[bool(cell.strip()) for cell in row] for row in head]
    if not any(map(any, filled)):
        raise InputError(f"{path} is empty. It needs a row of column names and at least one row of data.")
    widest, label = max(map(sum, filled)), name_key(settings.label_column)
    for number, (row, cells) in enumerate(zip(head, filled, strict=True)):
        names_label = sum(cells) > widest / 2 and label in map(name_key, row)
        lacks_index_name = any(cells) and sum(cells) == widest - 1 and (not cells[0] or sum(cells) > 2)
        if sum(cells) == widest or names_label or lacks_index_name:
            return number
    raise AssertionError("The widest row always qualifies.")


def _without_blanks(path: Path, header: list[str], columns: list[pa.ChunkedArray], rows: np.ndarray) -> Table:
    named = [
        (name.strip(), column)
        for name, column in zip(header, columns, strict=False)
        if name.strip() or column.null_count < len(column)
    ]
    if named and all(column.null_count for _, column in named):
        has_cells = reduce(pc.or_, (column.is_valid() for _, column in named))
        named, rows = [(name, column.filter(has_cells)) for name, column in named], rows[has_cells.to_numpy()]
    if not len(rows):
        raise InputError(f"{path} has a header, {listed(header)}, but no rows of data.")
    return Table(str(path), [name for name, _ in named], [column for _, column in named], rows)
