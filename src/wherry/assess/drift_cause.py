"""Telling a broken feed from a new population.

A new population moves several columns, each by a plausible amount. A broken feed changes columns in ways that no
population would. Refitting helps with the first, and would build the second into the model.
"""

from collections.abc import Sequence
from typing import Literal

from wherry.assess.column_shift import ColumnShift

Cause = Literal["feed", "population", "feed-and-population"]

_UNIT_FACTOR = 5  # Half a decimal place. Populations seldom differ so much with the distribution's shape kept.
_FEW_COLUMNS = 2
_LARGE_EFFECT = 1.5  # In Cohen's h: a mean that has moved by about 2 σ.


def is_fault(shift: ColumnShift) -> bool:
    """Whether the change speaks of a broken feed, whatever the other columns do."""
    if shift.kind == "gaps":
        return shift.figure("share") > shift.figure("usual_share")
    if shift.kind == "scale":
        return not 1 / _UNIT_FACTOR < shift.figure("factor") < _UNIT_FACTOR
    return shift.kind in ("stuck", "recoded")


def suspects(shifts: Sequence[ColumnShift], n_columns: int) -> list[ColumnShift]:
    """The faults, and a few columns that alone have moved far and as a whole, as from °C to °F."""
    n_others = sum(not is_fault(shift) for shift in shifts)
    are_alone = n_others <= _FEW_COLUMNS and n_others < n_columns / 2
    return [shift for shift in shifts if is_fault(shift) or (are_alone and _has_moved_far(shift))]


def cause_of(shifts: Sequence[ColumnShift], n_columns: int) -> Cause:
    n_suspects = len(suspects(shifts, n_columns))
    if not n_suspects:
        return "population"
    if n_suspects == len(shifts):
        return "feed"
    return "feed-and-population"


def _has_moved_far(shift: ColumnShift) -> bool:
    return shift.kind in ("scale", "offset", "scale-and-offset") and shift.effect >= _LARGE_EFFECT
