"""The outcome of a drift check, and what `predict` does about it."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, get_args

from wherry.assess.column_shift import ColumnShift
from wherry.assess.drift_cause import Cause, cause_of, suspects
from wherry.core.errors import DriftError, DriftWarning, InputError, InputWarning
from wherry.core.findings import Finding
from wherry.report import shift_sentences
from wherry.storage.files import PathLike, replacing
from wherry.storage.outputs import require_replaceable

OnDrift = Literal["warn", "fail"]

_CHECKS_OPENING = b'{\n  "drifted": '


@dataclass(frozen=True, repr=False)
class Drift:
    """How new samples differ from the target that a model was adapted to. `Model.check` gives one.

    Attributes
    ----------
    name : str
        The samples' name, such as their file's.
    n_rows : int
        The number of samples.
    is_checked : bool
        False if the model knows too little of its target.
    n_columns : int
        The number of columns that were compared one by one.
    shifts : list
        For each shifted column, its `column`, `kind`, `effect`, `reliance` and `details`.
    overall : Finding or None
        What the check on whole rows found.
    """

    name: str
    n_rows: int
    is_checked: bool
    n_columns: int
    shifts: list[ColumnShift]
    overall: Finding | None

    @property
    def drifted(self) -> bool:
        """Whether any column, or the rows as a whole, have shifted."""
        return bool(self.shifts or self.overall)

    @property
    def columns(self) -> list[str]:
        """The names of the shifted columns, suspected faults first."""
        return [shift.column for shift in self.shifts]

    @property
    def cause(self) -> Cause | None:
        """One of "feed", "population" and "feed-and-population". None unless single columns have shifted."""
        if not self.shifts:
            return None
        return cause_of(self.shifts, self.n_columns)

    @property
    def message(self) -> str:
        """The outcome in words."""
        if not self.is_checked:
            return shift_sentences.NOT_CHECKED
        return shift_sentences.drift_message(self.name, self.shifts, self.n_columns, self.overall)

    def to_dict(self) -> dict[str, Any]:
        """The content of the file that `predict --checks` writes."""
        suspected = {shift.position for shift in suspects(self.shifts, self.n_columns)}
        checks = [_column_check(shift, shift.position in suspected) for shift in self.shifts]
        if self.overall:
            message = shift_sentences.overall_sentence(self.overall)
            checks.append({"kind": self.overall.kind, "columns": [], "message": message} | self.overall.details)
        return {
            "drifted": self.drifted,
            "cause": self.cause,
            "message": self.message,
            "checked": self.is_checked,
            "rows": self.n_rows,
            "compared_columns": self.n_columns,
            "checks": checks,
        }

    def __repr__(self) -> str:
        return f"<Drift: {self.message}>"


def _column_check(shift: ColumnShift, is_suspected: bool) -> dict[str, Any]:
    return {
        "kind": shift.kind,
        "columns": [shift.column],
        "message": shift_sentences.column_sentence(shift),
        "suspected_fault": is_suspected,
        "effect": shift.effect,
        "reliance": shift.reliance,
        "rows": shift.rows and list(shift.rows),
    } | shift.details


@dataclass(frozen=True)
class DriftResponse:
    checks: PathLike | None = None
    on_drift: OnDrift = "warn"

    def __post_init__(self) -> None:
        if self.on_drift not in get_args(OnDrift):
            raise InputError(f"on_drift is {self.on_drift!r}. Give 'warn' or 'fail'.")

    def require_replaceable(self, inputs: Sequence[Path]) -> None:
        """Only earlier checks are replaced, and not another of wherry's files, such as summary.json."""
        if self.checks is None:
            return
        path = Path(self.checks).expanduser()
        if path.suffix.lower() != ".json":
            raise InputError(f"{path} would hold the checks as JSON. Give it the suffix .json.")
        if path.is_file() and not _may_hold_checks(path):
            raise InputError(f"{path} exists, and holds no drift checks. Move it, or choose another file for them.")
        require_replaceable([path], inputs)

    def apply(self, drift: Drift) -> None:
        if self.checks is not None:
            with replacing(self.checks) as (draft,):
                draft.write_bytes(json.dumps(drift.to_dict(), indent=2).encode() + b"\n")
        if drift.drifted and self.on_drift == "fail":
            raise DriftError(drift.message)
        if drift.drifted:
            warnings.warn(drift.message, DriftWarning, stacklevel=3)
        elif not drift.is_checked and (self.checks is not None or self.on_drift == "fail"):
            warnings.warn(drift.message, InputWarning, stacklevel=3)


def _may_hold_checks(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_CHECKS_OPENING)) in (_CHECKS_OPENING, b"")
