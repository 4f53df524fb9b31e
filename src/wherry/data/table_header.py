"""Where the names and the data of a CSV file or a sheet are, among titles and empty rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data.table import Table, is_empty, is_filled, name_key
from wherry.data.table_numbers import is_number, is_number_or_missing

HEAD_ROWS = 40
_SCREENED_COLUMNS = 200


def find_header(
    head: list[list[str]], name: str, settings: TableSettings, known: Sequence[str]
) -> tuple[list[str], int]:
    """The columns' names, and how many rows stand above the data. `known` is the header of the earlier tables."""
    head = [[cell.strip() for cell in row] for row in head]
    if not any(map(any, head)):
        raise InputError(f"{name} is empty. It needs a row of column names and at least one row of data.")
    if settings.no_header:
        start = next(number for number, row in enumerate(head) if any(row))
        return _numbered(len(head[start]), settings.label_column, known), start
    start = _header_row(head, settings.label_column)
    header = head[start]
    if _is_data(header) and not {settings.label_column, *known} & set(header):
        raise InputError(
            f"{name} has no header: its first row holds {listed(header, 4)}. Add a row of names, or give --no-header."
        )
    below = [row[:_SCREENED_COLUMNS] for row in head[start + 1 :] if any(row)]
    if _starts_with_names(below):
        raise InputError(
            f"{name} has two header rows: below row {start + 1} come more names or units, "
            f"{listed(filter(None, below[0]), 4)}. Delete one of the two rows."
        )
    return header, start + 1


def _header_row(head: list[list[str]], label_column: str) -> int:
    """The first row as wide as the data. Titles above it are narrower, and only an index column lacks a name."""
    counts = [len(row) - row.count("") for row in head]
    widest = max(counts)
    for number, (row, count) in enumerate(zip(head, counts, strict=True)):
        lacks_index_name = 0 < count == widest - 1 and (not row[0] or count > 2)
        if count == widest or lacks_index_name or (count > widest / 2 and name_key(label_column) in map(name_key, row)):
            return number
    raise AssertionError("The widest row always qualifies.")


def _numbered(width: int, label_column: str, known: Sequence[str]) -> list[str]:
    """Names from 1 up. The label is the last column unless its number is given, and a later table may lack it."""
    if known:
        names = [name for name in known if name != label_column]
        if width == len(names):
            return names
        if width == len(names) + 1:
            if label_column.isdecimal():
                names.insert(int(label_column) - 1, label_column)
            else:
                names.insert(width, label_column)
            return names
    names = [str(number) for number in range(1, width + 1)]
    if label_column.isdecimal():
        return names
    return [*names[:-1], label_column]


def _is_data(header: list[str]) -> bool:
    """Names can be numbers too, such as wavelengths or positions, but those are in order or count the columns."""
    cells = header[:_SCREENED_COLUMNS]
    numbers = [cell.replace(",", ".") for cell in cells if is_number(cell)]
    if len(numbers) <= max(1, len(cells) / 2):
        return False
    try:
        values = np.array(numbers, float)
    except ValueError:
        return True
    is_ordered = abs(np.sign(np.diff(values)).sum()) == len(values) - 1
    are_positions = len(set(numbers)) == len(numbers) and np.isin(values, np.arange(len(header) + 1)).all()
    return not is_ordered and not are_positions


def _starts_with_names(rows: list[list[str]]) -> bool:
    """Whether the first row has words above most of the columns of numbers."""
    tops = [top for top, *rest in zip(*rows, strict=False) if len(rest) > 1 and all(map(is_number, rest))]
    return sum(not is_number_or_missing(top) for top in tops) > max(1, len(tops) / 2)


def without_blanks(table: Table) -> Table:
    """Without empty rows, and without columns that have neither a name nor a cell."""
    if len(table):
        kept = [position for position, name in enumerate(table.header) if name or not is_empty(table.columns[position])]
        # Only an index, which comes first, may lack a name. Other columns get the one that pandas would give them.
        n_index_levels = next((position for position, name in enumerate(table.header) if name), 0)
        header = [table.header[p] or ("" if p < n_index_levels else f"Unnamed: {p}") for p in kept]
        table = replace(table, header=header, columns=[table.columns[position] for position in kept])
    has_cells = np.zeros(len(table), bool)
    for column in table.columns:
        has_cells |= is_filled(column)
        if len(table) and has_cells.all():
            return table
    if not has_cells.any():
        raise InputError(f"{table.name} has a header, {listed(table.header)}, but no rows of data.")
    return table.take(has_cells)
