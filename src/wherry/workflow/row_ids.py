"""Finding the target's rows by their ids, also after a spreadsheet has made 7 of 007, or 7.0 of 7."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from wherry.core.errors import InputError, listed
from wherry.data.classes import class_key, loose_key
from wherry.data.domain import Domain
from wherry.workflow.label_files import Entry

_SEVERAL = -1
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")
_ROUNDED = re.compile(r"(?i)\d([.,]\d+)?e\+\d+|\d{15}0+")
_MEND_REPEATS = "Name a column that differs in every row with --id-column, or leave this one out with --ignore-column."


class IdIndex:
    def __init__(self, target: Domain) -> None:
        self._name = target.name
        self._target = target

    def find(self, id_: Any) -> int | None:
        """The row with this id, if exactly one has it."""
        row = self._look_up(id_)
        if row == _SEVERAL:
            return None
        return row

    def rows_of(self, entries: Sequence[Entry]) -> list[int]:
        rows = [self._look_up(entry.id) for entry in entries]
        unknown = [entry for entry, row in zip(entries, rows, strict=True) if row is None]
        if unknown:
            raise InputError(self._not_found(unknown))
        if _SEVERAL in rows:
            entry = entries[rows.index(_SEVERAL)]
            raise InputError(
                f"{entry.place}: the id {listed([entry.id])} fits several samples of {self._name}. {_MEND_REPEATS}"
            )
        return [row for row in rows if row is not None]

    def askable(self) -> np.ndarray:
        """Which rows have an id of their own, by which a label can come back to them."""
        is_unique = np.zeros(len(self._ids), bool)
        is_unique[[row for row in self._exact.values() if row != _SEVERAL]] = True
        if is_unique.mean() < 0.5:
            shared = self._ids[int(is_unique.argmin())]
            raise InputError(
                f"Most samples of {self._name} share their id with another, such as {listed([shared])}, "
                f"so labels could not be matched to them. {_MEND_REPEATS}"
            )
        return is_unique

    def _look_up(self, id_: Any) -> int | None:
        text = _text(id_)
        for spelling in (text, text.removeprefix("'").strip()):
            if spelling in self._exact:
                return self._exact[spelling]
        return self._loose.get(_loose_text(id_))

    def _not_found(self, unknown: Sequence[Entry]) -> str:
        first = unknown[0]
        if not class_key(first.id):
            return f"{first.place} has the label {listed([first.label])}, but no id."
        hint = f"Its ids are such as {listed(self._ids[:3])}. Check that it is the target that was labelled."
        if _ROUNDED.fullmatch(_text(first.id)):
            hint = "A spreadsheet rounds long numbers: import the column of ids as text."
        return f"{self._name} has no sample with the id {listed(entry.id for entry in unknown)} ({first.place}). {hint}"

    @cached_property
    def _ids(self) -> list[Any]:
        return list(self._target.row_ids.tolist())

    @cached_property
    def _exact(self) -> dict[str, int]:
        return self._rows_by(_text)

    @cached_property
    def _loose(self) -> dict[str, int]:
        return self._rows_by(_loose_text)

    def _rows_by(self, key_of: Callable[[Any], str]) -> dict[str, int]:
        rows: dict[str, int] = {}
        for row, key in enumerate(map(key_of, self._ids)):
            if key in rows:
                rows[key] = _SEVERAL
            else:
                rows[key] = row
        rows.pop("", None)
        return rows


def _text(id_: Any) -> str:
    if id_ is None:
        return ""
    return str(id_).strip()


def _loose_text(id_: Any) -> str:
    return _LEADING_ZEROS.sub("", loose_key(class_key(_text(id_).removeprefix("'"))))
