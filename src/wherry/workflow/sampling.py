"""Random samples of each domain, as the report and the check for drift look at them."""

from typing import Any

import numpy as np

from wherry.assess.profile import PROFILE_ROWS
from wherry.base.predictor import Predictor
from wherry.base.task import TARGET

# Images that pass through a network once more are costly.
_IMAGE_ROWS = 200


def sample_rows(X: Any) -> np.ndarray:
    if X.shape[0] == 1:  # Seeding a generator takes a tenth of the time that one row's label does.
        return np.zeros(1, np.intp)
    count = PROFILE_ROWS if X.ndim == 2 else _IMAGE_ROWS
    return np.random.default_rng(0).permutation(X.shape[0])[:count]


def sample_vectors(predictor: Predictor, X: Any, domain: int = TARGET) -> np.ndarray:
    """The features of `sample_rows`: the input's own or, for images, the trained network's."""
    chosen = X[sample_rows(X)]
    if X.ndim != 2 and hasattr(predictor, "transform"):
        return np.asarray(predictor.transform(chosen, domain))
    return predictor.vectors(chosen)
