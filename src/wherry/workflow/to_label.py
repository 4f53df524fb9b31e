"""to_label.csv: the samples to label, and below them those that have been. A filled-in one is never overwritten."""

import itertools
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from wherry.core.errors import InputError, InputWarning, listed
from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.data.reader import Reader
from wherry.data.table import Table, cells, is_text, name_key
from wherry.storage.files import PathLike, replacing
from wherry.storage.outputs import PREDICTIONS_HEADER, require_writable_folder, write_csv
from wherry.storage.receipts import Standing, standing
from wherry.workflow.given_labels import GivenLabels
from wherry.workflow.label_files import ID, LABEL, entries_of, open_labels
from wherry.workflow.row_ids import IdIndex

FILE_NAME = "to_label.csv"
MAX_SHOWN_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Worksheet:
    target: Domain
    index: IdIndex
    table: Table | None  # The target as it was read, if it is a table.
    settings: TableSettings
    filled: Mapping[int, Any]  # By row, what a person has written so far.

    @classmethod
    def of(cls, target: Domain, given: GivenLabels | None, reader: Reader) -> Worksheet:
        filled: dict[int, Any] = {}
        if given:
            filled = dict(zip(given.rows.tolist(), given.classes[given.codes].tolist(), strict=True)) | given.passed
        return cls(target, IdIndex(target), reader.target_table, reader.settings, filled)

    def require_nothing_lost(self, folder: PathLike) -> None:
        """The new file takes the old one's place, so it has to hold all of that one's labels."""
        path = Path(folder, FILE_NAME).expanduser()
        require_writable_folder(path)
        if not path.exists() or not path.stat().st_size:
            return
        entries = entries_of(open_labels(path, self.settings, []), self.settings)
        unused = [entry.id for entry in entries if self.index.find(entry.id) not in self.filled]
        if unused:
            raise InputError(
                f"{path} holds labels that this run was not given, for the ids {listed(unused, 3)}. "
                "Give that file with --labels, or move it, or choose another --out."
            )

    def write(self, folder: PathLike, asked: np.ndarray) -> None:
        self.require_nothing_lost(folder)
        path = Path(folder, FILE_NAME).expanduser()
        rows = np.array([*asked, *self.filled], np.intp)
        labels = [""] * len(asked) + list(self.filled.values())
        shown = self._shown(rows)
        lines = zip(self.target.row_ids[rows].tolist(), labels, *(values for _, values in shown), strict=True)
        kept = None
        with replacing(path) as (draft,):
            write_csv(draft, [ID, LABEL, *(_heading(name) for name, _ in shown)], lines)
            if standing(path) is not Standing.REPLACEABLE:
                names = (path.with_stem(f"{path.stem}.round-{number}") for number in itertools.count(1))
                kept = path.rename(next(name for name in names if not os.path.lexists(name)))
        if kept:
            message = f"The filled-in {FILE_NAME} is kept as {kept}. Its labels are in the new one too."
            warnings.warn(message, InputWarning, stacklevel=3)

    def _shown(self, rows: np.ndarray) -> list[tuple[str, list[Any]]]:
        """What a person needs to judge these samples, by column."""
        X = self.target.X
        if self.target.is_images:
            return [("path", [os.path.abspath(path) for path in X[rows]])]
        if self.table is not None:
            return self._table_columns(self.table, rows)
        if X.ndim > 2 or X.shape[1] > MAX_SHOWN_COLUMNS:
            return []
        if sparse.issparse(X):
            values = X[rows].toarray()
        else:
            values = X[rows]
        return [(f"column {position}", _numbers(column)) for position, column in enumerate(values.T)]

    def _table_columns(self, table: Table, rows: np.ndarray) -> list[tuple[str, list[Any]]]:
        """All but the ids and the target's own labels. A wide table keeps its text, and the first numbers."""
        labels = table.find(self.settings.label_column)
        positions = [position for position in range(len(table.header)) if position != labels]
        by_need = sorted(positions, key=lambda position: not is_text(table.columns[position]))
        ids = self.target.row_ids[rows].tolist()
        shown = []
        for position in sorted(by_need[:MAX_SHOWN_COLUMNS]):
            column = table.columns[position].take(rows)
            values = cells(column).tolist()
            if values != ids:
                is_single = isinstance(column, np.ndarray) and column.dtype == np.float32
                shown.append((table.header[position], _numbers(column) if is_single else values))
        return shown


def _numbers(column: np.ndarray) -> list[Any]:
    """With the digits of their own type, and empty for a missing value."""
    return ["" if np.isnan(value) else str(value) for value in column]


def _heading(name: str) -> str:
    """No name may pass for one of the file's own, or start a formula."""
    is_plain = name[:1].isalnum() and name_key(name) not in PREDICTIONS_HEADER
    if is_plain:
        return name
    return f"column {name}".strip()
