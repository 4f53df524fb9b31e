"""Comparing new samples with a model's target, a block at a time."""

from wherry.assess.cells import Cells
from wherry.assess.column_scan import ColumnScan
from wherry.assess.column_shift import MIN_NEW_ROWS, ColumnShift
from wherry.assess.drift_cause import suspects
from wherry.base.predictor import Predictor
from wherry.core.findings import Finding
from wherry.workflow.baseline import Baseline
from wherry.workflow.drift import Drift
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.reliance import restored, with_reliance
from wherry.workflow.sampling import sample_vectors


class Monitor:
    def __init__(self, baseline: Baseline, predictor: Predictor, inputs: Inputs) -> None:
        self._baseline = baseline
        self._predictor = predictor
        self._inputs = inputs
        self._name = "the input"
        self._n_rows = 0
        self._overall: Finding | None = None
        self._scan: ColumnScan | None = None
        self._unscanned: list[Cells] = []  # They wait until the rows are enough to judge a column by.

    def add(self, rows: Rows) -> None:
        self._name = rows.domain.name
        self._n_rows += len(rows.domain)
        if self._baseline.profile and self._overall is None:
            self._overall = self._baseline.profile.drift(sample_vectors(self._predictor, rows.X))
        reference = self._baseline.columns
        cells = Cells.of(rows.domain)
        if reference and cells and reference.describes(cells):
            self._unscanned.append(cells)
            if self._n_rows >= MIN_NEW_ROWS:
                self._scan = self._scan or ColumnScan(reference)
                while self._unscanned:
                    self._scan.add(self._unscanned.pop(0))

    def finish(self) -> Drift:
        scan = self._scan
        return Drift(
            name=self._name,
            n_rows=self._n_rows,
            is_checked=self._baseline.profile is not None,
            n_columns=len(scan.reference.columns) if scan else 0,
            shifts=self._shifts(scan) if scan else [],
            overall=self._overall,
        )

    def _shifts(self, scan: ColumnScan) -> list[ColumnShift]:
        """Suspected faults first."""
        shifts = scan.finish()
        if not shifts or scan.sample is None:
            return []
        suspected = {shift.position for shift in suspects(shifts, scan.sample.width)}
        shifts.sort(key=lambda shift: shift.position not in suspected)
        return with_reliance(shifts, restored(scan.sample, scan.reference, shifts), self._predictor, self._inputs)
