"""scikit-learn's logistic regression as a stage."""

import math
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from wherry.numerics.classes import class_means, class_priors
from wherry.runtime.threads import only_numpy_threads
from wherry.shallow.stages import Linear

_ABSENT_LOGIT = -30.0  # For a class without training rows.
_ROUGH_TOLERANCE = 3e-4
_ROUGH_GRADIENT_FRACTION = 0.05
_MANY_CLASSES = 50


def logistic_path(
    X: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    penalties: Iterable[float],
    row_weights: np.ndarray | None = None,
    *,
    rough: bool = False,
) -> Iterator[Linear]:
    """The logits of all `n_classes`, for each C in turn; each fit starts from the one before.

    A `rough` fit, for centred rows of mean squared length 1, is as accurate in about half the steps.
    """
    present = np.unique(y)
    model = LogisticRegression(solver="lbfgs", warm_start=True, max_iter=200)
    stretch = 1.0
    if rough and n_classes > _MANY_CLASSES:
        # On such short rows the intercepts curve the loss far more than the weights do, and L-BFGS needs five times
        # the steps. Longer rows under a matching penalty have the same optimum.
        stretch = max(1.0, math.sqrt(X.shape[1]) / 2)
        X = stretch * X
    if rough:
        # With many classes or columns, even the first gradient is below a fixed tolerance.
        first_gradient = np.abs(class_priors(y, n_classes)[:, None] * class_means(X, y, n_classes)).max()
        model.set_params(tol=min(_ROUGH_TOLERANCE, _ROUGH_GRADIENT_FRACTION * float(first_gradient)))
    for C in penalties:
        if len(present) == 1:
            yield _constant_logits(X.shape[1], present, n_classes)
            continue
        with warnings.catch_warnings(), only_numpy_threads():
            # Stopping early only regularises. The second warning mistakes many classes for a regression target.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.set_params(alpha=stretch**2 / C).fit(X, y, sample_weight=row_weights)
        logits = logits_of(model, n_classes)
        yield Linear(stretch * logits.weights, logits.bias)


def logits_of(model: LogisticRegression, n_classes: int) -> Linear:
    """Of a model that was fitted on class codes."""
    logits = _constant_logits(model.n_features_in_, model.classes_, n_classes)
    fitted = model.classes_[-len(model.coef_) :]  # With two classes, only the second has coefficients.
    logits.weights[:, fitted] = model.coef_.T
    np.asarray(logits.bias)[fitted] = model.intercept_
    return logits


def _constant_logits(width: int, present: np.ndarray, n_classes: int) -> Linear:
    bias = np.full(n_classes, _ABSENT_LOGIT)
    bias[present] = 0
    return Linear(np.zeros((width, n_classes)), bias)
