"""Random samples of each domain, as the report and the check for drift look at them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wherry.assess.profile import PROFILE_ROWS
from wherry.core.estimator import Adapter, FeatureLearner
from wherry.core.task import TARGET
from wherry.report.material import POINTS, Material, Sample
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.predictions import Predictions

# Images that pass through a network once more are costly.
_IMAGE_ROWS = 200


def sample_rows(X: Any) -> np.ndarray:
    return np.random.default_rng(0).permutation(X.shape[0])[: PROFILE_ROWS if X.ndim == 2 else _IMAGE_ROWS]


def sample_vectors(estimator: Adapter, X: Any, domain: int = TARGET) -> np.ndarray:
    """The features of `sample_rows`: the input's own or, for images, the trained network's."""
    chosen = X[sample_rows(X)]
    is_raw = X.ndim != 2 and isinstance(estimator, FeatureLearner)
    return estimator.transform(chosen, domain) if is_raw else estimator.vectors(chosen)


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
