"""Gathering what the report shows. It runs only when a report is asked for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wherry.core.estimator import Adapter
from wherry.core.task import TARGET
from wherry.report.material import POINTS, Material, Sample
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.predictions import Predictions
from wherry.workflow.sampling import sample_rows, sample_vectors


def report_material(
    estimator: Adapter,
    inputs: Inputs,
    sources: Sequence[Rows],
    target: Rows,
    summary: dict[str, Any],
    predictions: Predictions,
    answers: np.ndarray | None,
) -> Material:
    """`answers` are those of the target's readable samples."""
    probabilities = predictions.probabilities[target.readable]

    def sample(rows: Rows, domain: int) -> Sample:
        chosen = sample_rows(rows.X)
        found = probabilities[chosen] if domain == TARGET else estimator.predict_proba(rows.X[chosen[:POINTS]], domain)
        return Sample(rows.domain.name, chosen, sample_vectors(estimator, rows.X, domain), found)

    shown = target.domain.take(target.readable)
    return Material(
        summary,
        [sample(rows, domain) for domain, rows in enumerate(sources)],
        sample(target, TARGET),
        np.unique(np.concatenate([rows.labels for rows in sources]), return_counts=True)[1],
        target.X.ndim != 2,
        shown.row_ids,
        probabilities,
        predictions.codes[target.readable],
        shown.X if shown.is_images or shown.is_pixels else None,
        answers,
    )
