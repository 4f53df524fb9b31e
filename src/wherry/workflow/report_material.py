"""Gathering what the report shows. It runs only when a report is asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import REFERENCE_ROWS, ColumnProfiles
from wherry.assess.column_shift import MIN_NEW_ROWS, find_shifts
from wherry.base.estimator import Adapter, FeatureLearner
from wherry.base.task import TARGET
from wherry.data.domain import Domain
from wherry.report.material import POINTS, ColumnComparison, Material, Sample
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.predictions import Predictions
from wherry.workflow.reliance import restored, with_reliance
from wherry.workflow.sampling import sample_rows, sample_vectors

# These align features without any label. In the features of the others, wrong labels would look as tidy as right ones.
_LABEL_FREE_METHODS = ("coral", "gfk", "sa")


def report_material(
    estimator: Adapter,
    inputs: Inputs,
    sources: Sequence[Rows],
    target: Rows,
    summary: dict[str, Any],
    predictions: Predictions,
    y_true: np.ndarray | None,
) -> Material:
    """`y_true` are those of the target's readable samples."""
    readable = target.readable
    shown = target.domain.take(readable)
    cells = Cells.of(shown)
    return Material(
        summary=summary,
        sources=[_sample(estimator, rows, domain) for domain, rows in enumerate(sources)],
        target=_sample(estimator, target, TARGET),
        source_counts=np.unique_counts(np.concatenate([rows.labels for rows in sources])).counts,
        columns=None if cells is None else _compare_columns(estimator, inputs, sources, cells),
        column_names=[] if cells is None else cells.names(inputs.schema),
        ids=shown.row_ids,
        cells=cells,
        probabilities=predictions.probabilities[readable],
        codes=predictions.codes[readable],
        novelty=predictions.novelty[readable],
        images=_images(shown),
        texts=shown.media.texts,
        y_true=y_true,
    )


def _images(domain: Domain) -> np.ndarray | None:
    if domain.is_images or domain.is_pixels:
        return np.asarray(domain.X)
    return next(iter(domain.media.images.values()), None)


def _sample(estimator: Adapter, rows: Rows, domain: int) -> Sample:
    chosen = sample_rows(rows.X)
    aligned = None
    if isinstance(estimator, FeatureLearner) and estimator.name in _LABEL_FREE_METHODS:
        aligned = estimator.transform(rows.X[chosen[:POINTS]], domain)
    images = None
    if rows.X.ndim != 2:
        images = rows.X[chosen]
    return Sample(rows.domain.name, chosen, sample_vectors(estimator, rows.X, domain), images, aligned)


def _compare_columns(
    estimator: Adapter, inputs: Inputs, sources: Sequence[Rows], target: Cells
) -> ColumnComparison | None:
    """None if the rows are too few, or the domains' columns cannot be paired."""
    share = REFERENCE_ROWS / sum(len(rows.domain) for rows in sources)
    parts = []
    for rows in sources:
        cells = Cells.of(rows.domain)
        if cells is None or cells.layout != target.layout:
            return None
        parts.append(cells.sample(round(share * len(cells))))
    pooled = Cells.joined(parts)
    reference = ColumnProfiles.of(pooled, inputs.schema)
    if reference is None or len(target) < MIN_NEW_ROWS:
        return None
    shifts = find_shifts(reference, target.sample(REFERENCE_ROWS))
    # Columns that have only moved stay as they are, since the model was adapted to them.
    lost = [shift for shift in shifts if shift.kind in ("gaps", "stuck", "recoded")]
    shifts = with_reliance(shifts, restored(target, reference, lost), estimator, inputs)
    return ColumnComparison(reference, pooled, shifts)
