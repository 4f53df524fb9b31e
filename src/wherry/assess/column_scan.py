"""Shift by column in a stream of any length, in constant memory.

A random sample of all rows shows a shift of the whole. Consecutive windows show one that begins late or ends early.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import REFERENCE_ROWS, ColumnProfiles
from wherry.assess.column_shift import FALSE_ALARM_RATE, ColumnShift, find_shifts
from wherry.assess.drift_cause import is_fault

_WINDOW_ROWS = 1000  # A window has at least so many rows if its block does, and so many of them are looked at.
_MAX_WINDOWS_PER_BLOCK = 10
_MIN_GATHERED_ROWS = 10


@dataclass(frozen=True)
class _Stretch:
    """From the first to the last window in which a column had shifted."""

    start: int
    stop: int
    shift: ColumnShift  # The clearest.


class ColumnScan:
    def __init__(self, reference: ColumnProfiles) -> None:
        self.reference = reference
        self.sample: Cells | None = None
        self._keys = np.empty(0)  # The sample is the rows with the smallest random keys.
        self._rng = np.random.default_rng(0)
        self._n_rows = 0
        self._n_windows = 0
        self._stretches: dict[int, _Stretch] = {}
        self._waiting: tuple[Cells, int, int] | None = None

    def add(self, block: Cells) -> None:
        self._add_to_sample(block)
        n_windows = int(np.clip(len(block) // _WINDOW_ROWS, 1, _MAX_WINDOWS_PER_BLOCK))
        for start, stop in pairwise(np.linspace(0, len(block), n_windows + 1).astype(int).tolist()):
            rows = start + self._rng.choice(stop - start, min(_WINDOW_ROWS, stop - start), replace=False)
            # A window waits for the next, since an only window is the whole and needs no look of its own.
            self._look_at_waiting()
            self._waiting = (block.take(rows), self._n_rows + start, self._n_rows + stop)
        self._n_rows += len(block)

    def finish(self) -> list[ColumnShift]:
        """The shifted columns, the largest shift first."""
        if self.sample is None:
            return []
        if self._n_windows:
            self._look_at_waiting()
        shifts = {shift.position: shift for shift in find_shifts(self.reference, self.sample)}
        for stretch in self._confirmed_stretches(self.sample):
            whole = shifts.get(stretch.shift.position)
            is_partial = stretch.stop - stretch.start < self._n_rows
            if whole is None or (is_partial and _clarity(stretch.shift) > _clarity(whole)):
                shifts[stretch.shift.position] = replace(stretch.shift, rows=(stretch.start + 1, stretch.stop))
        return sorted(shifts.values(), key=lambda shift: -shift.effect)

    def _add_to_sample(self, block: Cells) -> None:
        keys = np.concatenate([self._keys, self._rng.random(len(block))])
        kept = np.arange(len(keys))
        if len(keys) > REFERENCE_ROWS:
            kept = np.sort(np.argpartition(keys, REFERENCE_ROWS)[:REFERENCE_ROWS])
        is_old = kept < len(self._keys)
        parts = []
        if self.sample is not None:
            parts = [self.sample.take(kept[is_old])]
        self.sample = Cells.joined([*parts, block.take(kept[~is_old] - len(self._keys))])
        self._keys = keys[kept]

    def _look_at_waiting(self) -> None:
        if self._waiting is None:
            return
        window, start, stop = self._waiting
        self._waiting = None
        self._n_windows += 1
        # These rates sum to FALSE_ALARM_RATE over any number of windows.
        rate = FALSE_ALARM_RATE / (self._n_windows * (self._n_windows + 1))
        for shift in find_shifts(self.reference, window, rate=rate):
            known = self._stretches.get(shift.position, _Stretch(start, stop, shift))
            clearest = max(known.shift, shift, key=_clarity)
            self._stretches[shift.position] = _Stretch(known.start, stop, clearest)

    def _confirmed_stretches(self, sample: Cells) -> list[_Stretch]:
        """In a sorted file every window differs from the whole, so a stretch needs more than that.

        Either the rows as a whole differ beyond chance, however little, or no order of usual rows looks like it.
        """
        if not self._stretches:
            return []
        differing = {shift.position for shift in find_shifts(self.reference, sample, min_effect=0)}
        return [
            stretch
            for position, stretch in self._stretches.items()
            if position in differing or not self._may_be_order(stretch.shift)
        ]

    def _may_be_order(self, shift: ColumnShift) -> bool:
        if not is_fault(shift):
            return True
        if shift.kind == "scale":
            return False
        # Sorting can gather missing values, rare values or one value, if the reference has more than a few of them.
        return shift.figure("usual_share") * self.reference.n_rows >= _MIN_GATHERED_ROWS


def _clarity(shift: ColumnShift) -> tuple[bool, float]:
    return is_fault(shift), shift.effect
