"""A Gaussian process on the residuals of the label-free probabilities P₀.

    one-hot label = P₀ + Σₘ βₘ (Pₘ − P₀) + amplitude · f + noise

The Pₘ are the candidates' probabilities. f has one component per class, and a weighted sum of kernels as covariance.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from wherry.few_labels.constants import Constants
from wherry.few_labels.kernels import Layout, fit_kernels
from wherry.few_labels.stages import Amplitude, Corrected, as_probabilities
from wherry.shallow.stages import run, weighted_sum

_WEIGHT_DRAWS = 48
# Of the kernels' log weights: each on its own, and all together.
_OWN_SPREAD = 1.3
_SHARED_SPREAD = 1.4
_WEIGHING_LABELS = 200  # More would hardly change the kernels' weights.
_ASKING_SCALE = 2.0  # Labels matter most where the correction is larger than its median.
_MIN_NOISE = 0.02  # Labels that all agree with the model do not show that there is no noise.


@dataclass(frozen=True, eq=False)
class Posterior:
    stage: Corrected  # From a row to its corrected probabilities.
    left_out: np.ndarray  # Each labelled row's probabilities, had its own label not been given.


class Process:
    """The prior, which needs no labels. `sample` holds rows of the target in random order."""

    def __init__(self, sample: np.ndarray, layout: Layout, constants: Constants) -> None:
        self._layout = layout
        self._mixing_variance = constants.mixing_variance
        self._kernels = fit_kernels(sample, layout, constants)
        self._amplitude = Amplitude(layout.n_classes, constants.amplitude_power)
        self._amplitude.unit = float(self._amplitude.transform(sample).mean())
        noise = np.random.default_rng(0).standard_normal((_WEIGHT_DRAWS // 2, 1 + len(self._kernels)))
        deviations = _SHARED_SPREAD * noise[:, :1] + _OWN_SPREAD * noise[:, 1:]
        medians = np.array([kernel.prior_weight for kernel in self._kernels])
        self._weight_draws = medians * np.exp(np.vstack([deviations, -deviations]))

    def asking_features(self, rows: np.ndarray) -> np.ndarray:
        """Those of the kernel under which rows are chosen."""
        weights = _ASKING_SCALE * np.array([kernel.asking_weight for kernel in self._kernels])
        return _joined(self._features(rows), weights)

    def _features(self, rows: np.ndarray) -> list[np.ndarray]:
        """Of each kernel."""
        return [run(kernel.features, rows) for kernel in self._kernels]

    def fit(self, rows: np.ndarray, y: np.ndarray, n_classes: int) -> Posterior:
        """`rows` are the labelled ones. Codes from the layout's count of classes on are new classes."""
        known = self._layout.predictions(rows)
        predictions = np.pad(known, [(0, 0), (0, 0), (0, n_classes - known.shape[2])])
        one_hot = np.eye(n_classes)[y]
        residuals = one_hot - predictions[:, 0]
        amplitude = self._amplitude.transform(rows)
        features = [amplitude * block for block in self._features(rows)]
        weights = self._kernel_weights(features, residuals)
        joined = _joined(features, weights)
        basis = predictions[:, 1:] - predictions[:, :1]
        beta, dual, errors = solve(joined @ joined.T, basis, residuals, self._mixing_variance)

        parts = zip(self._kernels, features, strict=True)
        residual = weighted_sum([kernel.times(block.T @ dual) for kernel, block in parts], weights.tolist())
        stage = Corrected(self._layout.n_classes, np.r_[1 - beta.sum(), beta], self._amplitude, residual)
        return Posterior(stage, as_probabilities(one_hot - errors, known[:, 0]))

    def _kernel_weights(self, features: list[np.ndarray], residuals: np.ndarray) -> np.ndarray:
        """Their geometric mean over draws of the prior, weighted by the marginal likelihood with the scale left free.

        The arithmetic mean would follow the prior's long tail, and overfit the first ten labels.
        A row counts as one observation however many classes there are, since its residuals move together.
        """
        residuals = residuals[:_WEIGHING_LABELS]
        n_rows = len(residuals)
        grams = np.array([block[:n_rows] @ block[:n_rows].T for block in features])
        covariances = np.tensordot(self._weight_draws, grams, 1) + np.eye(n_rows)
        solved = np.linalg.solve(covariances, residuals[None])
        scales = np.sum(residuals * solved, (1, 2)) / n_rows + _MIN_NOISE
        log_likelihoods = -(n_rows * np.log(scales) + np.linalg.slogdet(covariances)[1]) / 2
        log_weights = softmax(log_likelihoods) @ np.log(self._weight_draws)
        return np.asarray(np.exp(log_weights))


def _joined(features: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The features of the kernels' weighted sum."""
    return np.hstack([np.sqrt(weight) * block for weight, block in zip(weights, features, strict=True)])


def solve(
    gram: np.ndarray, basis: np.ndarray, residuals: np.ndarray, variance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For residuals = Σₘ βₘ basis[:, m] + f + noise, with β ~ N(0, variance): the posterior mean of β, the dual
    coefficients of f, and each row's leave-one-out errors.
    """
    precision = np.linalg.inv(gram + np.eye(len(gram)))
    weighted_basis = np.tensordot(precision, basis, 1)
    weighted_residuals = precision @ residuals
    normal = np.einsum("imc,ilc->ml", weighted_basis, basis) + np.eye(basis.shape[1]) / variance
    right_side = np.einsum("imc,ic->m", weighted_basis, residuals)
    beta = np.linalg.solve(normal, right_side)
    dual = weighted_residuals - beta @ weighted_basis

    # Leaving row i out takes pᵢ pᵢᵀ / pᵢᵢ from the precision, where pᵢ is its column i.
    diagonal = precision.diagonal()[:, None]
    scaled = weighted_basis / diagonal[:, None]
    normals = normal - np.einsum("imc,ilc->iml", scaled, weighted_basis)
    right_sides = right_side - np.einsum("imc,ic->im", scaled, weighted_residuals)
    betas = np.linalg.solve(normals, right_sides[..., None])
    return beta, dual, weighted_residuals / diagonal - np.sum(betas * scaled, 1)
