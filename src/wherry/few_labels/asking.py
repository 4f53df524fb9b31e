"""Which rows to ask for: those whose labels would tell most about the rows that the model is unsure of."""

import numpy as np

from wherry.few_labels.constants import Constants
from wherry.numerics.classes import normalised

_JUDGED_ROWS = 1000  # The fall in variance is summed over so many.
_NOVELTY_FADING = 6  # Where classes overlap, the novelty score says little. Its weight fades with this power.


def importance_of(scores: np.ndarray, novelty: np.ndarray, constants: Constants) -> np.ndarray:
    """High where the decision's best two scores are close, or a row may be of a new class. The mean is 1."""
    second, first = np.sort(normalised(scores), 1)[:, -2:].T
    margin = first - second
    novelty_weight = constants.novelty_weight * margin.mean() ** _NOVELTY_FADING
    importance = 1 - margin + constants.uncertainty_floor + novelty_weight * np.nan_to_num(novelty)
    return np.asarray(importance / importance.mean())


def choose(features: np.ndarray, labelled: np.ndarray, importance: np.ndarray, count: int) -> np.ndarray:
    """Positions in `features`, chosen one by one to lower the sum of importance · posterior variance the most.

    The process has these features and a noise of 1, and has seen the rows with the features `labelled`. The least
    certain rows alone would be much alike, and often outliers.
    """
    features = _conditioned(features, labelled).astype(np.float32)
    judged = slice(_JUDGED_ROWS)
    roots = np.sqrt(importance[judged], dtype=np.float32)
    prior = features @ (roots[:, None] * features[judged]).T
    # A row that is not among the judged ones still gains from its own label.
    own_importance = np.where(np.arange(len(features)) < _JUDGED_ROWS, 0, importance)
    variances = np.einsum("ij,ij->i", features, features)
    squares = np.einsum("ij,ij->i", prior, prior)
    # The posterior covariance is the prior's less factorsᵀ factors, so each choice needs only products with vectors.
    factors = np.zeros((count, len(features)), np.float32)
    chosen: list[int] = []
    for done in range(count):
        gains = (squares + own_importance * variances**2) / (variances + 1)
        gains[chosen] = -np.inf
        best = int(gains.argmax())
        chosen.append(best)
        earlier = factors[:done]
        factor = (features @ features[best] - earlier[:, best] @ earlier) / np.sqrt(variances[best] + 1)
        weighted = roots * factor[judged]
        overlap = prior @ weighted - (earlier[:, judged] @ (roots * weighted)) @ earlier
        squares += factor * (factor * (weighted @ weighted) - 2 * overlap)
        variances -= factor**2
        factors[done] = factor
    return np.array(chosen, np.intp)


def _conditioned(features: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Features whose inner products are the posterior covariance."""
    if not len(labelled):
        return features
    _, singular_values, directions = np.linalg.svd(labelled, full_matrices=False)
    shrinkage = 1 - 1 / np.sqrt(1 + singular_values**2)
    return np.asarray(features - (features @ directions.T * shrinkage) @ directions)
