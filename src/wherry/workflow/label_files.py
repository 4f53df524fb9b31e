"""Reading a table of ids and labels, as it comes back from a spreadsheet."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.core.table_settings import TableSettings
from wherry.data.classes import class_key
from wherry.data.opening import Opener, split_variables
from wherry.data.table import Table, cells
from wherry.storage.files import PathLike
from wherry.storage.outputs import PREDICTIONS_HEADER

ID = "id"
LABEL = "label"
_SPREADSHEET_ENCODING = "cp1252"  # Of Excel's plain CSV in Western Europe and the Americas.
_ROUNDING = 0.01  # A spreadsheet saves numbers as it shows them.
_MAX_CHANGED_SHARE = 0.25  # Of the rows. A person may correct a few, but in another target most differ.
_COMPARED_ROWS = 200


@dataclass(frozen=True)
class Entry:
    id: Any
    label: Any
    place: str  # For messages.
    position: int = 0  # In its table.


def open_labels(given: PathLike, settings: TableSettings, paths: list[Path]) -> Table:
    """It is saved by another program than the domains were, so their separator and sheet do not apply."""
    path, variables = split_variables(os.path.expanduser(given))
    paths.append(path)
    opener = Opener(TableSettings(), [ID, LABEL], keeps_text=lambda _: True)
    try:
        content = opener.open(path, variables)
    except InputError as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        fallback = TableSettings(encoding=settings.encoding or _SPREADSHEET_ENCODING)
        content = replace(opener, settings=fallback).open(path, variables)
    if not isinstance(content, Table):
        raise InputError(f"{path} is no table. --labels needs the columns {ID!r} and {LABEL!r}.")
    return content


def entries_of(table: Table, settings: TableSettings) -> list[Entry]:
    """The rows whose label is filled in."""
    if tuple(table.header[: len(PREDICTIONS_HEADER)]) == PREDICTIONS_HEADER:
        raise InputError(
            f"{table.name} holds wherry's own predictions, from which it can learn nothing. "
            "Keep only the rows that you have checked, and delete the column 'confidence'."
        )
    ids = _column(table, ID, settings.id_column)
    labels = _column(table, LABEL, settings.label_column)
    return [
        Entry(ids[position], unescaped(label), f"{table.name}, row {table.rows[position]}", position)
        for position, label in enumerate(labels)
        if class_key(label)
    ]


def _column(table: Table, name: str, other_name: str | None) -> np.ndarray:
    for position in (table.find(name), table.find(other_name)):
        if position is not None:
            return cells(table.columns[position])
    raise InputError(f"{table.name} has no column {name!r}, which --labels needs. Its header: {listed(table.header)}.")


def unescaped(cell: Any) -> Any:
    """Without the apostrophe that keeps a spreadsheet from taking text for a formula or a number."""
    is_escaped = isinstance(cell, str) and cell.startswith("'") and cell[1:].strip() and not cell[1].isalpha()
    if not is_escaped:
        return cell
    return cell[1:]


def require_same_samples(table: Table, entries: Sequence[Entry], target: Table, rows: Sequence[int]) -> None:
    """Ids are often places in a file. Once that is sorted or replaced, the labels would go to other samples."""
    entries = entries[:_COMPARED_ROWS]
    compared = np.zeros(len(entries))
    differing = np.zeros(len(entries))
    for name, column in zip(table.header, table.columns, strict=True):
        own = None
        if name in target.header:
            own = target.columns[target.header.index(name)]
        if name in (ID, LABEL) or not isinstance(own, np.ndarray) or own.dtype.kind not in "fiu":
            continue
        shown = np.array([_number(cell) for cell in cells(column)[[entry.position for entry in entries]]])
        actual = own[rows[:_COMPARED_ROWS]]
        compared += ~np.isnan(shown - actual)
        differing += np.abs(shown - actual) > _ROUNDING * (1 + np.abs(actual))
    is_changed = differing > compared / 2
    if is_changed.sum() > max(1, _MAX_CHANGED_SHARE * len(entries)):
        entry = entries[int(is_changed.argmax())]
        raise InputError(
            f"{entry.place} shows other values than the sample {listed([entry.id])} of {target.name}, as do "
            f"{is_changed.sum() - 1:,} more rows. Give the target that was labelled, with its rows in the same order. "
            f"If the ids are right, delete all columns but {ID!r} and {LABEL!r}."
        )


def _number(cell: Any) -> float:
    try:
        return float(str(cell).replace(",", "."))
    except ValueError:
        return np.nan
