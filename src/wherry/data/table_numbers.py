"""A table's feature columns as a matrix of numbers with NaN in its gaps, or a message that names the cell."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.core.errors import InputError
from wherry.data.table_files import Table, is_text

_OTHER_MARK = {".": ",", ",": "."}
_NOT_A_FEATURE = (
    "If the column holds no measurements, name it with --category-column, --id-column, --label-column "
    "or --ignore-column."
)
_GAP = r"(|nan|na|#?n/a|<na>|null|\?)"
_GROUPING = "[ \u00a0\u202f'’]"  # Between thousands, besides the other mark.
_IS_GAP = re.compile(_GAP, re.IGNORECASE).fullmatch
_LIKE_A_NUMBER = re.compile(
    r"(?i)(?!\d+\.\d+\.\d{4})"  # But not a date.
    r"(\W{0,3}\d[\d.,'\s]{0,40}(e[-+]?\d+|\D{0,8})|([a-z]{3} )?-?\d+[.,]\d+( \S{1,20})?|true|false|-?inf)"
).fullmatch


def feature_matrix(table: Table, positions: list[int], decimal: str | None) -> np.ndarray:
    columns = {position: table.columns[position] for position in positions}
    try:
        if decimal == "." or (decimal is None and not table.has_semicolons):
            columns = {position: _cast(column) for position, column in columns.items()}
    except pa.ArrowException:
        pass
    if texts := {p: pc.utf8_trim_whitespace(column) for p, column in columns.items() if is_text(column)}:
        columns |= _written_numbers(table, texts, decimal)
    is_single = bool(columns) and all(pa.types.is_float32(column.type) for column in columns.values())
    X = np.empty((len(table.rows), len(columns)), np.float32 if is_single else np.float64, order="F")
    for index, (position, column) in enumerate(columns.items()):
        try:
            X[:, index] = _cast(column).to_numpy()
        except pa.ArrowException as error:
            raise InputError(
                f"{table.place(0, position)} holds a {column.type}, not a number. {_NOT_A_FEATURE}"
            ) from error
    if np.isinf(X).any():
        row, index = np.argwhere(np.isinf(X))[0]
        raise InputError(
            f"{table.place(row, positions[index])} holds an infinite number (such cells: {np.isinf(X).sum():,}). "
            "Mend or empty the cell, or leave the column out with --ignore-column."
        )
    return X


def ends_in_totals(X: np.ndarray) -> bool:
    """Whether the last row is the sum of the others, in every column where it has a number."""
    last = X[-1]
    is_telling = np.abs(last) > 2 * np.nan_to_num(np.fmax.reduce(np.abs(X[:-1]), 0, initial=0))
    # One small count can equal a sum by chance.
    is_large = is_telling.sum() > 1 or (np.abs(last[is_telling]) > 50).any() or (last[is_telling] % 1).any()
    if len(X) <= 4 or not is_large:
        return False
    sums = np.nansum(X[:-1], 0)
    return np.allclose(np.where(np.isnan(last), sums, last), sums, 1e-3, 0)


def holds_words(column: pa.ChunkedArray) -> bool:
    """Whether most cells are words. A number with a unit is none, so that a measurement never becomes a category."""
    if not is_text(column) or _all_numbers(column.slice(0, 500)):
        return False
    cells = [cell for text in column.drop_null().slice(0, 500).to_pylist() if not _IS_GAP(cell := text.strip())]
    words = [cell for cell in cells if not _LIKE_A_NUMBER(cell)]
    # One word for "not detected" may fill most of a column of measurements.
    return len(words) > len(cells) / 2 and len(set(cells) - set(words)) <= max(10, len(set(words)))


def _all_numbers(column: pa.ChunkedArray) -> bool:
    try:
        return _cast(column).null_count < len(column)
    except pa.ArrowException:
        return False


def _cast(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if pa.types.is_floating(column.type) else column.cast(pa.float64(), safe=False)


def _written_numbers(
    table: Table, texts: dict[int, pa.ChunkedArray], decimal: str | None
) -> dict[int, pa.ChunkedArray]:
    """Read text with the one decimal mark that fits the whole table."""
    cells = pa.chunked_array([chunk for text in texts.values() for chunk in text.cast(pa.large_string()).chunks])
    fits = {mark: pc.match_substring_regex(cells, _pattern(mark)).fill_null(True) for mark in decimal or ".,"}
    mark = max(fits, key=lambda mark: pc.sum(fits[mark]).as_py())

    def located(index: int) -> str:
        column, row = divmod(index, len(table.rows))
        return f"{table.place(row, list(texts)[column])} holds {cells[index].as_py()[:60]!r}"

    if (misfit := pc.index(fits[mark], False).as_py()) >= 0:
        raise InputError(f"{located(misfit)}, which is not a number with the decimal mark {mark!r}. {_NOT_A_FEATURE}")
    both_fit = len(fits) > 1 and pc.all(fits[_OTHER_MARK[mark]]).as_py()
    # Semicolons come from places that write 1.234 for a thousand and more.
    doubtful = {",": "comma", ".": "point"} if table.has_semicolons else {",": "comma"}
    for sign, word in doubtful.items():
        if both_fit and (at := pc.index(pc.match_substring(cells, sign), True).as_py()) >= 0:
            raise InputError(f"{located(at)}: its {word} may mark decimals or thousands. Say which with --decimal.")
    plain = pc.replace_substring(pc.replace_substring(cells, _OTHER_MARK[mark], ""), ",", ".")
    for written, meant in (
        (_GROUPING, ""),
        ("(?i)^true$", "1"),
        ("(?i)^false$", "0"),
        (f"(?i)^{_GAP}$", "nan"),
        ("−", "-"),
    ):
        plain = pc.replace_substring_regex(plain, written, meant)
    numbers, length = plain.cast(pa.float64()), len(table.rows)
    return {position: numbers.slice(index * length, length) for index, position in enumerate(texts)}


def _pattern(mark: str) -> str:
    point, group = re.escape(mark), re.escape(_OTHER_MARK[mark])
    whole = rf"(\d+|[1-9]\d{{0,2}}(({group}|{_GROUPING})\d{{3}})+)"
    return rf"(?i)^([-+−]?({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|true|false|-?inf|{_GAP})$"
