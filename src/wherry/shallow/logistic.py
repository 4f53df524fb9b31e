"""scikit-learn's logistic regression as a stage."""

import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from wherry.numerics.threads import only_numpy_threads
from wherry.shallow.stages import Linear

_ABSENT_LOGIT = -30.0


def logistic_path(X: np.ndarray, y: np.ndarray, n_classes: int, penalties: Iterable[float]) -> Iterator[Linear]:
    """The logits of all `n_classes`, for each C in turn; each fit starts from the one before."""
    present = np.unique(y)
    model = LogisticRegression(warm_start=True, max_iter=200)
    for C in penalties:
        weights, bias = np.zeros((X.shape[1], n_classes)), np.full(n_classes, _ABSENT_LOGIT)
        bias[present] = 0
        if len(present) > 1:
            with warnings.catch_warnings(), only_numpy_threads():
                # Stopping early only adds to the penalty. And many classes in few rows are not a regression target.
                warnings.simplefilter("ignore", ConvergenceWarning)
                warnings.filterwarnings("ignore", "The number of unique classes")
                model.set_params(C=C).fit(X, y)
            fitted = present[-len(model.coef_) :]  # With two classes, only the second has coefficients.
            weights[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
        yield Linear(weights, bias)
