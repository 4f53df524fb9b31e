"""CSV text as a table. The csv module looks at the first rows, and Arrow parses the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from wherry.core.errors import InputError, reading
from wherry.core.table_settings import TableSettings
from wherry.data.table import Column, Table, is_text, trimmed
from wherry.data.table_header import HEAD_ROWS, find_header, without_blanks

_SEPARATORS = "\t;|,"  # In a tie the comma loses: it also stands in names and numbers.
_HEAD_CHARACTERS = 200_000
_MIN_HEAD_LINES = 6
_MIN_SPLIT_RATIO = 0.3  # Of the rows that a separator splits, to those that it leaves whole, as titles.
_MISSING_WORDS = ["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "?"]
# Not 007, nor so long a number that a float would change it.
_is_plain_number = re.compile(r" *-?(0|[1-9]\d{0,13})([.,]\d+)?([eE][-+]?\d+)? *").fullmatch
# Not 1.234, whose mark may be for thousands.
_decimal_mark = re.compile(r" *-?(?![1-9]\d{0,2}[.,]\d{3} *$)\d+([.,])\d+ *").fullmatch


def parse_csv(
    blocks: Iterable[str], name: str, settings: TableSettings, known: Sequence[str], keeps_text: Callable[[str], bool]
) -> Iterator[Table]:
    """One table for each block of text. The first block holds the header."""
    blocks = iter(blocks)
    text = next(blocks, "")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{name}, line {line} holds a zero byte. Remove it; if all lines do, try --encoding utf-16-le."
        )
    top = _top_lines(text)
    separator = settings.separator or max(_SEPARATORS, key=lambda separator: _even_rows(top, separator))
    with reading(name, "a table", "Check its quotes; --separator names the character between the cells."):
        head, ends = _head(top, separator)
    header, skipped = find_header(head, name, settings, known)
    sample = [row for row in head[skipped:] if any(row)]
    if sample and len(sample[0]) > len(header):
        # R leaves out the name above its row names; other writers end rows with a separator.
        if any(row[-1].strip() for row in sample):
            header = ["", *header]
        else:
            header = [*header, ""]

    types, shown_mark = _column_types(header, sample, separator, settings.decimal, keeps_text)
    first_row = skipped + 1
    next_row = first_row
    for block in chain([text[ends[skipped] :]], blocks):
        if next_row > first_row and not block.strip(f"{separator} \t\r\n"):
            continue
        columns, rows = _parse_rows(block, separator, types, shown_mark or ".", name, next_row)
        marks = shown_mark or ".,"
        table = Table(name, header, columns, rows, first_row, decimal_marks=marks, has_semicolons=separator == ";")
        yield without_blanks(table)
        next_row = rows[-1] + 1


def _column_types(
    header: list[str], sample: list[list[str]], separator: str, mark: str | None, keeps_text: Callable[[str], bool]
) -> tuple[list[Any], str | None]:
    """Each column's type for Arrow, and the decimal mark, going by the first rows. Numbers are parsed fastest so."""
    numbers = {}
    for position, (name, *cells) in enumerate(zip(header, *sample, strict=False)):
        first = next((cell for cell in cells if cell not in _MISSING_WORDS), "")
        if _is_plain_number(first) and not keeps_text(name):
            numbers[position] = cells
    shown = {match[1] for cells in islice(numbers.values(), 200) for match in map(_decimal_mark, cells) if match}
    if mark is None and len(shown) == 1:
        mark = shown.pop()
    # Until a cell shows which mark a file with semicolons uses, only whole numbers are safe.
    if mark is None and separator == ";":
        number_type = pa.int64()
    else:
        number_type = pa.float64()
    return [number_type if position in numbers else pa.string() for position in range(len(header))], mark


def _top_lines(text: str) -> str:
    """Enough lines to find the header; few, if they are very long."""
    for count, match in enumerate(re.finditer(r"\r\n?|\n", text), 1):
        if count == 4 * HEAD_ROWS or (count >= _MIN_HEAD_LINES and match.end() > _HEAD_CHARACTERS):
            return text[: match.end()]
    return text


def _head(top: str, separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and where each begins and the last ends."""
    stream = io.StringIO(top, newline="")
    rows = []
    ends = [0]
    for row in islice(csv.reader(stream, delimiter=separator, skipinitialspace=True), HEAD_ROWS):
        rows.append(row)
        ends.append(stream.tell())
    return rows, ends


def _even_rows(top: str, separator: str) -> float:
    """How many rows this separator splits into equally many cells. With no such rows, the comma wins."""
    widths: Counter[int] = Counter()
    if separator in top:
        with suppress(csv.Error):
            widths.update(len(row) for row in _head(top, separator)[0] if row)
    # In a single column of free text, a few rows hold a semicolon or a bar.
    counts = [count for width, count in widths.items() if width > 1 and count > _MIN_SPLIT_RATIO * widths[1]]
    return max(counts, default=0.5 if separator == "," else 0)


def _parse_rows(
    text: str, separator: str, types: list[Any], mark: str, name: str, first_row: int
) -> tuple[list[Column], np.ndarray]:
    """The columns, and the rows' numbers. If a cell is not of its column's type, all columns come as text."""
    ending = "" if text.endswith("\n") else "\n"
    content = pa.py_buffer(f"{text}{ending}".encode())
    names = [str(position) for position in range(len(types))]
    has_quotes = '"' in text
    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    def parse(types: list[Any], is_quick: bool) -> pa.Table:
        # Arrow's work grows with blocks times columns. With threads, it does not know a ragged row's number.
        if is_quick:
            block_size = min(max(2**20, 2**14 * len(names)), 2**30)
        else:
            block_size = 2**26
        return pyarrow.csv.read_csv(
            content,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=is_quick, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=None if is_quick else set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict(zip(names, types, strict=True)), null_values=_MISSING_WORDS, decimal_point=mark
            ),
        )

    with reading(name, "a table", "Check its quotes, and that all rows have the same cells."):
        try:
            parsed = parse(types, is_quick=True)
        except pa.ArrowInvalid:
            parsed = None
        if parsed is None or _hides_rows(parsed, text):
            parsed = parse([pa.string()] * len(types), is_quick=False)
    if has_quotes and len(parsed) + len(ragged) < max(text.count("\n"), text.count("\r")) + (text[-1] not in "\r\n"):
        _require_closed_quotes(text, separator, name, first_row)
    for row in ragged:
        if row.text.strip(separator + " \t"):
            raise InputError(
                f"{name}, row {row.number + first_row - 1} has {row.actual_columns} cells, and the header has "
                f"{len(names)}. Mend or remove that row; if the cells are not split at {separator!r}, give --separator."
            )
    rows = np.delete(np.arange(len(parsed) + len(ragged)), np.array([row.number - 1 for row in ragged], int))
    arrays = parsed.combine_chunks().columns
    columns = [array.chunk(0) if array.num_chunks == 1 else array.combine_chunks() for array in arrays]
    return [trimmed(c) if is_text(c) else c.to_numpy(zero_copy_only=False) for c in columns], rows + first_row


def _hides_rows(parsed: pa.Table, text: str) -> bool:
    """Whether a row of NA, which is a sample, may have come out like an empty row. That takes a table of numbers."""
    if pa.string() in parsed.schema.types:
        return False
    end = text[-1000:]
    n_last_empty_rows = max(0, len(end[len(end.rstrip()) :].splitlines()) - 1)
    is_blank = np.arange(len(parsed)) < len(parsed) - n_last_empty_rows
    for column in parsed.itercolumns():
        is_blank &= column.is_null(nan_is_null=True).to_numpy()
        if not is_blank.any():
            return False
    return True


def _require_closed_quotes(text: str, separator: str, name: str, row: int) -> None:
    """Arrow lets a stray quote swallow the rows after it."""
    try:
        for _ in csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True):
            row += 1
    except csv.Error as error:
        raise InputError(
            f"{name}, row {row} has a quote that does not close at its cell's end. Mend that cell."
        ) from error
