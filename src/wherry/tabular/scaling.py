"""Robust z-scores of a table's numbers, shared by all domains or corrected for each. NaN and categories stay."""

from dataclasses import dataclass, replace

import numpy as np

from wherry.base.task import TARGET, Task
from wherry.numerics.classes import class_means, class_priors
from wherry.shallow.stages import Stage
from wherry.tabular.cleaning import sorted_quantiles

_CLIPPED_TAIL = 0.005
SQUASH_LIMIT = 3.0
_MOMENT_ROWS = 4000
_MOMENT_CELLS = 2_000_000
_MAX_GRADES = 10  # A column of so few values is a flag or a grade, which no change of units moves.
# The variance of a column's mean between domains that is put down to the samples, and not to their measurement:
# a part of the variance between its classes, as label shift would cause, and a floor.
_LABEL_SHIFT_VARIANCE = 0.1
_POPULATION_VARIANCE = 0.02
# The variance of a class's prior in the target, relative to its prior in the sources: as a rule, and where the
# target's spread shows a large label shift.
_USUAL_PRIOR_VARIANCE = 0.1
_LARGE_PRIOR_VARIANCE = 10.0
_CLEARLY_NEARER = 0.75
_MAX_NEGATIVE_PRIORS = 1.0  # Past this sum, the target's mean lies far beyond all classes.


@dataclass(eq=False)
class RobustScale(Stage, kind="robust_scale"):
    """z = (x − offset) / scale, squashed to z / √(1 + z² / 9), for the first columns. The others pass through.

    Offset and scale have one row for all domains, or one per source and a last one for the target.
    """

    offset: np.ndarray
    scale: np.ndarray

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        rows: np.ndarray | int = 0
        if len(self.offset) > 1:
            rows = domain
        n_numbers = self.offset.shape[1]
        z = X[:, :n_numbers] - self.offset.astype(X.dtype)[rows]
        z /= self.scale.astype(X.dtype)[rows]
        z.clip(-1e6, 1e6, out=z)
        z /= np.sqrt(1 + z * z / SQUASH_LIMIT**2)
        if n_numbers == X.shape[1]:
            return np.asarray(z)
        return np.hstack([z, X[:, n_numbers:]])


@dataclass(frozen=True, eq=False)
class _Moments:
    mean: np.ndarray  # NaN for a column without values.
    deviation: np.ndarray  # NaN also for one that is constant.
    n_values: np.ndarray  # Distinct ones.


def fit_shared_scale(task: Task) -> RobustScale:
    """From the sources alone."""
    moments = _robust_moments(task.source[:, : task.n_numbers])
    mean = np.nan_to_num(moments.mean)
    deviation = np.where(np.isnan(moments.deviation), np.maximum(np.abs(mean), 1), moments.deviation)
    return RobustScale(mean[None], deviation[None])


def fit_domain_scale(task: Task, shared: RobustScale) -> RobustScale:
    """Each domain's own z-scores, as far as a column has moved by more than label shift would explain.

    Plain z-scores per domain would also erase the small shifts that other class priors cause, and with them the
    evidence for those priors. So each column's correction is shrunk, as in the James-Stein estimator.
    """
    numbers = task.X[:, : task.n_numbers]
    domains = [*range(task.n_sources), TARGET]
    members = [np.flatnonzero(task.domain == domain)[:_MOMENT_ROWS] for domain in domains]
    moments = [_robust_moments(numbers[rows]) for rows in members]
    shifts = np.nan_to_num((np.array([own.mean for own in moments]) - shared.offset) / shared.scale)
    stretches = np.nan_to_num(np.array([own.deviation for own in moments]) / shared.scale, nan=1.0)

    sample = task.take(np.arange(min(len(task.y), max(_MOMENT_ROWS, 20 * task.n_classes))), 0)
    z = np.nan_to_num(shared(sample.X, sample.domain)[:, : task.n_numbers])
    priors = class_priors(sample.y, task.n_classes)
    centres = class_means(z, sample.y, task.n_classes) - z.mean(0)
    sizes = np.array([len(rows) for rows in members])
    present = sizes > 0
    noise = _LABEL_SHIFT_VARIANCE * priors @ centres**2 + _POPULATION_VARIANCE + np.mean(1 / sizes[present])
    is_continuous = np.max([own.n_values for own in moments], 0) > _MAX_GRADES
    for source in np.flatnonzero(present[:-1]):
        shifts[source] -= class_priors(task.y[members[source]], task.n_classes) @ centres
    if present[TARGET] and is_continuous.any():
        rows = members[TARGET]
        # About the target's own mean, or squashing would take an offset for a loss of spread.
        recentred = replace(shared, offset=shared.offset + shifts[TARGET] * shared.scale)
        target_z = np.nan_to_num(recentred(task.X[rows], task.domain[rows])[:, : task.n_numbers])
        seen = [part[..., is_continuous] for part in (shifts[TARGET], centres, z, target_z)]
        shifts[TARGET] -= _label_shift(*seen, priors=priors) @ centres
    moved = np.mean(shifts[present] ** 2, 0)
    kept = is_continuous * np.clip(1 - noise / np.maximum(moved, 1e-12), 0, 1)
    return replace(shared, offset=shared.offset + kept * shifts * shared.scale, scale=shared.scale * stretches**kept)


def _label_shift(
    shift: np.ndarray, centres: np.ndarray, source: np.ndarray, target: np.ndarray, *, priors: np.ndarray
) -> np.ndarray:
    """The change of the class priors behind the target's `shift` of the mean.

    A large change looks like an offset in the mean, but it also changes the spread along the classes' means.
    So it is believed only where the priors can change that far, and that spread bears it out.
    """
    usual = _explaining_change(shift, centres, priors, _USUAL_PRIOR_VARIANCE)
    large = _explaining_change(shift, centres, priors, _LARGE_PRIOR_VARIANCE)
    if np.sum(np.minimum(priors + large, 0)) < -_MAX_NEGATIVE_PRIORS:
        return usual
    directions = centres.T * np.sqrt(priors)
    class_scores = centres @ directions

    def between_classes(change: np.ndarray) -> float:
        shares = np.maximum(priors + change, 1e-9)
        shares /= shares.sum()
        return float(shares @ np.sum((class_scores - shares @ class_scores) ** 2, 1))

    observed = np.var(target @ directions, 0).sum() - np.var(source @ directions, 0).sum()
    expected = [between_classes(change) - between_classes(np.zeros_like(priors)) for change in (usual, large)]
    is_borne_out = abs(expected[1] - observed) < _CLEARLY_NEARER * abs(expected[0] - observed)
    if is_borne_out:
        return large
    return usual


def _explaining_change(shift: np.ndarray, centres: np.ndarray, priors: np.ndarray, variance: float) -> np.ndarray:
    """Ridge regression of the shift on the classes' means.

    The more of the shift no change of priors can explain, the more the columns have moved by themselves, and the
    stronger the penalty.
    """
    deviations = np.sqrt(variance * priors)
    design = centres.T * deviations
    fitted, _, rank, _ = np.linalg.lstsq(design, shift, rcond=1e-3)
    unexplained = (np.sum((shift - design @ fitted) ** 2) + _POPULATION_VARIANCE) / (len(shift) - rank + 1)
    coefficients = np.linalg.solve(design.T @ design + unexplained * np.eye(len(priors)), design.T @ shift)
    return np.asarray(coefficients * deviations)


def _robust_moments(numbers: np.ndarray) -> _Moments:
    """Of the first rows, with both tails clipped. A column that is constant but for its tails keeps them."""
    n_rows = int(np.clip(_MOMENT_CELLS // max(1, numbers.shape[1]), 500, _MOMENT_ROWS))
    if not len(numbers):
        numbers = np.full((1, numbers.shape[1]), np.nan)
    ordered = np.sort(np.asfortranarray(numbers[:n_rows]), axis=0)
    low, high = sorted_quantiles(ordered, [_CLIPPED_TAIL, 1 - _CLIPPED_TAIL])
    clipped = ordered.clip(np.where(high > low, low, -np.inf), np.where(high > low, high, np.inf))
    is_missing = np.isnan(clipped)
    counts = len(clipped) - is_missing.sum(0)
    clipped[is_missing] = 0
    mean = clipped.sum(0) / np.where(counts, counts, np.nan)
    clipped -= mean
    clipped[is_missing] = 0
    deviation = np.sqrt(np.einsum("ij,ij->j", clipped, clipped) / np.maximum(counts, 1))
    n_values = 1 + np.sum(ordered[1:] > ordered[:-1], 0)
    varies = (n_values > 1) & (deviation > 4 * np.finfo(numbers.dtype).eps * np.abs(mean))
    return _Moments(mean, np.where(varies, deviation, np.nan), n_values)
