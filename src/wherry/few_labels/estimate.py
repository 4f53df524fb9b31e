"""The accuracy on the rows without a label, judged by how the model does on each labelled row without that label.

Rows that were asked for are harder than the rest, so their share of right answers would be too low. What carries over
is the chance of being right at a given confidence c, taken to be expit(slope · logit(c) + intercept). That holds for
any choice of rows that looks at their features and not at their labels.
"""

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from wherry.core.findings import Estimate

_GRID = np.linspace(-4, 4, 41)  # In standard deviations of the prior.
_LOG_SLOPE_MEAN = 0.1
_LOG_SLOPE_SPREAD = 0.3
_MIN_INTERCEPT_SPREAD = 0.5
_MAX_INTERCEPT_SPREAD = 1.2
_MAX_CONFIDENCE = 0.98
_QUANTILES = (np.arange(200) + 0.5) / 200  # These stand in for all rows' confidence.
_MODEL_ERROR = 0.02  # A standard deviation, for what the two parameters cannot describe.
_Z = 1.96


def estimate_accuracy(
    confidence: np.ndarray, n_rows: int, left_out_confidence: np.ndarray, is_right: np.ndarray, label_free: Estimate
) -> Estimate:
    """`confidence` is that of a random sample of the `n_rows` rows. The next two are of the labelled rows."""
    slope_grid, intercept_grid = (axis.reshape(-1, 1) for axis in np.meshgrid(_GRID, _GRID))
    slopes = np.exp(_LOG_SLOPE_MEAN + _LOG_SLOPE_SPREAD * slope_grid)
    intercepts = _intercept_spread(label_free) * intercept_grid

    def logits(values: np.ndarray) -> np.ndarray:
        return np.asarray(slopes * logit(values.clip(1 - _MAX_CONFIDENCE, _MAX_CONFIDENCE)) + intercepts)

    log_prior = -(slope_grid**2 + intercept_grid**2)[:, 0] / 2
    log_likelihood = log_expit(np.where(is_right, 1, -1) * logits(left_out_confidence)).sum(1)
    posterior = softmax(log_prior + log_likelihood)
    accuracies = expit(logits(np.quantile(confidence, _QUANTILES))).mean(1)
    accuracy = float(posterior @ accuracies)
    variance = posterior @ (accuracies - accuracy) ** 2 + accuracy * (1 - accuracy) / n_rows + _MODEL_ERROR**2
    margin = _Z * float(np.sqrt(variance))
    return Estimate(accuracy, max(0.0, accuracy - margin), min(1.0, accuracy + margin))


def _intercept_spread(label_free: Estimate) -> float:
    """Where the label-free interval was wide, the confidence is trusted less."""
    deviation = (label_free.high - label_free.low) / (2 * _Z)
    on_logits = deviation / max(label_free.accuracy * (1 - label_free.accuracy), 1e-3)
    return float(np.clip(on_logits, _MIN_INTERCEPT_SPREAD, _MAX_INTERCEPT_SPREAD))
