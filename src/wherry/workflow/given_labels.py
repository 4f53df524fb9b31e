"""The target labels of `--labels`: from files and mappings to one class for each labelled row of the target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.classes import MISSING, class_key, encode
from wherry.data.domain import Domain
from wherry.data.given import is_path
from wherry.data.reader import Reader
from wherry.data.table import Table
from wherry.data.table_typed import from_frame, is_frame
from wherry.workflow.label_files import Entry, entries_of, open_labels, require_same_samples, unescaped
from wherry.workflow.leaks import same_place
from wherry.workflow.new_classes import with_new_classes
from wherry.workflow.row_ids import IdIndex

MAX_LABELS = 5000  # Learning takes time cubic in their number.


@dataclass(frozen=True, eq=False)
class GivenLabels:
    classes: np.ndarray  # The sources', and then the new ones.
    rows: np.ndarray  # Positions in the target.
    codes: np.ndarray  # Their labels, as positions in `classes`.
    passed: dict[int, Any]  # Rows that a person saw and could not judge, with the mark that says so, such as "?".


@dataclass(frozen=True)
class LabelRequest:
    """What `label` was given for `target_labels`, `new_classes` and `target`."""

    labels: Any
    new_classes: Sequence[Any]
    target: Any

    def read(self, target: Domain, classes: np.ndarray, reader: Reader) -> GivenLabels:
        index = IdIndex(target)
        if isinstance(self.labels, list | tuple):
            parts = self.labels
        else:
            parts = [self.labels]
        found = [pair for part in parts for pair in self._rows_and_entries(part, target, index, reader)]
        rows = np.array([row for row, _ in found], np.intp)
        entries = [entry for _, entry in found]
        names = np.array([entry.label for entry in entries], object)
        is_label = encode(names, classes) != MISSING
        is_label |= np.isin([class_key(name) for name in names], [class_key(name) for name in self.new_classes])
        if not is_label.any():
            raise InputError("--labels holds no label. Fill in the column 'label', and save the file.")
        n_labelled = len(set(rows[is_label]))
        if n_labelled > MAX_LABELS:
            raise InputError(
                f"--labels holds {n_labelled:,} labels, and wherry learns from up to {MAX_LABELS:,}. "
                "Give so many labelled samples as one more source."
            )

        labelled = [entries[position] for position in np.flatnonzero(is_label)]
        classes = with_new_classes(classes, labelled, self.new_classes)
        code_of = _one_class_each(rows[is_label], encode(names[is_label], classes), labelled)
        passed = dict(zip(rows[~is_label].tolist(), names[~is_label], strict=True))
        passed = {row: mark for row, mark in passed.items() if row not in code_of}
        if passed:
            marks = listed(dict.fromkeys(passed.values()))
            reader.notes.append(f"Rows of --labels that are passed over, since {marks} is no label: {len(passed):,}.")
        return GivenLabels(classes, np.array(list(code_of)), np.array(list(code_of.values())), passed)

    def _rows_and_entries(self, part: Any, target: Domain, index: IdIndex, reader: Reader) -> list[tuple[int, Entry]]:
        if same_place(part, self.target):
            return list(_own_labels(target))
        table: Table | None = None
        if is_path(part):
            table = open_labels(part, reader.settings, reader.paths)
        elif is_frame(part) and hasattr(part, "columns"):
            table = from_frame(part, "the table of --labels")
        if table is None:
            entries = _mapped(part)
        else:
            entries = entries_of(table, reader.settings)
        rows = index.rows_of(entries)
        if table is not None and reader.target_table is not None:
            require_same_samples(table, entries, reader.target_table, rows)
        return list(zip(rows, entries, strict=True))


def _own_labels(target: Domain) -> Iterator[tuple[int, Entry]]:
    ids = target.row_ids
    if target.y is None:
        return
    for row, label in enumerate(target.y.tolist()):
        if class_key(label):
            yield row, Entry(ids[row], label, target.name)


def _mapped(labels: Mapping[Any, Any]) -> list[Entry]:
    if not hasattr(labels, "items"):
        raise InputError(
            f"--labels must be a path, a mapping from id to label, or a list of those, not {type(labels).__name__}."
        )
    return [Entry(id_, unescaped(label), "--labels") for id_, label in labels.items() if class_key(label)]


def _one_class_each(rows: np.ndarray, codes: np.ndarray, entries: list[Entry]) -> dict[int, int]:
    first: dict[int, tuple[int, Entry]] = {}
    for row, code, entry in zip(rows.tolist(), codes.tolist(), entries, strict=True):
        earlier_code, earlier = first.setdefault(row, (code, entry))
        if code != earlier_code:
            raise InputError(
                f"The id {listed([entry.id])} has two labels: {listed([earlier.label])} ({earlier.place}) and "
                f"{listed([entry.label])} ({entry.place}). Keep one."
            )
    return {row: code for row, (code, _) in first.items()}
