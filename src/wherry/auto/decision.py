"""From the mixed probabilities to calibrated ones, and from those to labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar

from wherry.core.errors import InputError, listed
from wherry.data.classes import encode
from wherry.numerics.classes import normalised
from wherry.shallow.stages import ReweighClasses, Stage, TemperatureScaling, run

_MATCHING_ROUNDS = 200
_CALIBRATION_ROWS = 2000
_ROUNDING = 0.011  # Shares such as three times 0.33 are meant to sum to 1.


@dataclass(frozen=True, eq=False)
class Decision:
    """What the user has said about the labels that are wanted."""

    priors: np.ndarray | None  # As `known_priors` gives them.
    is_balanced: bool


def decide(probabilities: np.ndarray, decision: Decision) -> tuple[list[Stage], np.ndarray]:
    """The stages that bring in the known priors, and the weights by which the largest probability is then chosen."""
    stages: list[Stage] = []
    weights = np.ones(probabilities.shape[1])
    if not len(probabilities):
        return stages, weights
    if decision.priors is not None:
        stages.append(match_priors(probabilities, decision.priors))
    if decision.is_balanced:
        weights = balancing_weights(run(stages, probabilities))
    return stages, weights


def known_priors(class_shares: Mapping[Any, float], classes: np.ndarray) -> np.ndarray:
    """The user's shares in the order of `classes`, with NaN for those not given."""
    names = list(class_shares)
    codes = encode(np.array(names, object), classes)
    if (codes < 0).any():
        unknown = [name for name, code in zip(names, codes, strict=True) if code < 0]
        raise InputError(f"--class-share names {listed(unknown)}, but the sources' classes are {listed(classes)}.")
    if len(set(codes)) < len(codes):
        raise InputError(f"--class-share names one class twice, among {listed(names)}.")
    priors = np.full(len(classes), np.nan)
    priors[codes] = list(class_shares.values())
    total = np.nansum(priors)
    is_complete = len(codes) == len(classes)
    if total > 1 + _ROUNDING or (is_complete and total < 1 - _ROUNDING):
        raise InputError(f"The shares of --class-share sum to {total:g}. All classes together have a share of 1.")
    if is_complete or total > 1:
        return priors / total
    return priors


def match_priors(probabilities: np.ndarray, priors: np.ndarray) -> ReweighClasses:
    """The class weights that bring the mean probabilities to `priors`. Classes with NaN share what is left."""
    is_known = ~np.isnan(priors)
    probabilities = probabilities + 1e-12
    weights = np.ones(len(priors))
    for _ in range(_MATCHING_ROUNDS):
        means = normalised(probabilities * weights).mean(0)
        wanted = np.where(is_known, priors, means * (1 - np.nansum(priors)) / (means[~is_known].sum() or 1))
        if np.allclose(means, wanted, rtol=1e-3, atol=1e-6):
            break
        weights *= np.maximum(wanted, 1e-9) / means
        weights = np.maximum(weights / weights.max(), 1e-100)
    return ReweighClasses(weights)


def match_confidence(probabilities: np.ndarray, accuracy: float) -> TemperatureScaling:
    """The temperature at which the mean confidence is this accuracy."""

    def gap(log_power: float) -> float:
        tempered = TemperatureScaling(np.exp(log_power)).transform(probabilities[:_CALIBRATION_ROWS])
        return float(abs(tempered.max(1).mean() - accuracy))

    return TemperatureScaling(float(np.exp(minimize_scalar(gap, bounds=(-3, 2), options={"xatol": 0.01}).x)))


def balancing_weights(probabilities: np.ndarray) -> np.ndarray:
    """Balanced accuracy is highest for the class whose probability is largest relative to its prior."""
    return np.asarray(1 / (probabilities.mean(0) + 1 / len(probabilities)))
