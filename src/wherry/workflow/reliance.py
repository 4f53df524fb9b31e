"""How much a model leans on columns: permutation importance, in probability and so without labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import ColumnProfiles
from wherry.assess.column_shift import ColumnShift
from wherry.base.predictor import Predictor
from wherry.workflow.inputs import Inputs

MEASURED_COLUMNS = 12
_ROWS = 64


def restored(cells: Cells, reference: ColumnProfiles, shifts: Sequence[ColumnShift]) -> Cells:
    """A few of the rows, with values like the reference's in the shifted columns.

    Shuffling a column that is stuck changes nothing, and one far out of range can mask all the others.
    """
    sample = cells.sample(_ROWS)
    sample = replace(sample, numbers=sample.numbers.astype(float))
    rng = np.random.default_rng(0)
    profiles = reference.columns
    for shift in shifts:
        stand_ins = profiles[shift.position].stand_ins()
        if len(stand_ins):
            sample.column(shift.position)[:] = rng.choice(stand_ins, len(sample))
    return sample


def with_reliance(
    shifts: Sequence[ColumnShift], sample: Cells, predictor: Predictor, inputs: Inputs
) -> list[ColumnShift]:
    """The shifts, the first of them with the total variation distance that shuffling their column causes."""
    measured = shifts[:MEASURED_COLUMNS]
    if not measured:
        return []
    # The rows are in random order, so this hands each the value of a random other.
    variants = [sample, *(sample.rolled(shift.position) for shift in measured)]
    rows = inputs.rows(Cells.joined(variants).to_domain())
    plain, *shuffled = np.split(predictor.predict_proba(rows.X), len(variants))
    distances = [float(np.abs(other - plain).sum(1).mean() / 2) for other in shuffled]
    found = [replace(shift, reliance=distance) for shift, distance in zip(measured, distances, strict=True)]
    return [*found, *shifts[MEASURED_COLUMNS:]]
