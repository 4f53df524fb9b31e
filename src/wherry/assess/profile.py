"""What a domain's rows usually look like, kept as statistics and not as rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherry.core.findings import Finding
from wherry.storage.model_file import MIN_GROUP

PROFILE_ROWS = 1000
MIN_PROFILE_ROWS = 30
_DIRECTIONS = 24
_LIMIT_QUANTILE = 0.98
# Rows have drifted if more than this share of them are outliers, beyond chance; or if half are, and by far.
_MAX_OUTLIER_SHARE = 0.3
_MAX_MEDIAN_SCORE = 3
_MAX_MEAN_SHIFT = 0.6  # The root mean square over the columns, in standard deviations.


@dataclass(frozen=True, eq=False)
class RowProfile:
    mean: np.ndarray
    scale: np.ndarray
    directions: np.ndarray  # The main directions of the z-scores, as rows.
    spreads: np.ndarray  # Along each.
    limits: np.ndarray  # Of the two distances, which 1 in 50 of the domain's own rows exceed.

    @classmethod
    def of(cls, X: np.ndarray, *, is_saved: bool = False) -> RowProfile | None:
        """From rows in random order; None if they are too few. One that is saved must not hold a column's extreme."""
        from sklearn.preprocessing import StandardScaler
        from sklearn.utils.extmath import randomized_svd

        if len(X) < MIN_PROFILE_ROWS:
            return None
        X = X[:PROFILE_ROWS].astype(np.float64)
        fitted = X[: 2 * len(X) // 3]
        held_out = X[2 * len(X) // 3 :]
        scaler = StandardScaler().fit(fitted)
        mean = scaler.mean_
        scale = scaler.scale_
        # A column that is nearly always zero, as a rare word's, must not make each row that uses it an outlier.
        deviations = np.abs(X - mean)
        if is_saved:
            has_tail = deviations.max(0) > 4 * scale
            scale[has_tail] = np.maximum(scale[has_tail], _tail_size(deviations[:, has_tail]) / 4)
        else:
            scale = np.maximum(scale, deviations.max(0) / 8)
        count = max(1, min(_DIRECTIONS, len(fitted) // 8, X.shape[1] // 2))
        _, values, directions = randomized_svd((fitted - mean) / scale, count, n_iter=2, random_state=0)
        unlimited = cls(mean, scale, directions, values / np.sqrt(len(fitted)) + 1e-3, np.ones(2))
        limits = np.quantile(unlimited._distances(held_out), _LIMIT_QUANTILE, axis=0) + 1e-3
        return cls(mean, scale, directions, unlimited.spreads, limits)

    def _distances(self, X: np.ndarray) -> np.ndarray:
        """Mahalanobis' distance along the main directions, and the plain one away from them."""
        Z = X - self.mean
        Z /= self.scale
        along = Z @ self.directions.T
        squares = along * along
        away = np.maximum(np.vecdot(Z, Z) - squares.sum(1), 0)  # The directions are orthonormal.
        return np.sqrt([squares @ self.spreads**-2, away]).T

    def outlier_scores(self, X: np.ndarray) -> np.ndarray:
        """Above 1 for a row that lies outside the domain."""
        return np.asarray((self._distances(X) / self.limits).max(1))

    def drift(self, X: np.ndarray) -> Finding | None:
        """How these rows differ from the domain, if they do beyond chance."""
        scores = self.outlier_scores(X)
        chance = len(X) ** -0.5
        share = np.count_nonzero(scores > 1) / len(X)
        if share > _MAX_OUTLIER_SHARE + chance or (share >= 0.5 and np.median(scores) > _MAX_MEDIAN_SCORE):
            return Finding("outside-range", details={"share": float(share)})
        shift = (X.mean(0) - self.mean) / self.scale
        moved = np.sqrt(shift @ shift / len(shift))
        if moved > _MAX_MEAN_SHIFT + 3 * chance:
            return Finding("mean-moved", details={"deviations": float(moved)})
        return None


def _tail_size(deviations: np.ndarray) -> np.ndarray:
    """Each column's root mean square over its `MIN_GROUP` largest deviations."""
    largest = np.partition(deviations, -MIN_GROUP, axis=0)[-MIN_GROUP:]
    return np.asarray(np.sqrt(np.mean(largest**2, axis=0)))


def outlier_scores_to_all(sources: Sequence[np.ndarray], X: np.ndarray) -> np.ndarray:
    """Above 1 for a row that lies outside every source; 0 if the sources have too few rows to tell."""
    profiles = [RowProfile.of(source) for source in sources]
    if any(profiles):
        profiles = list(filter(None, profiles))
    else:
        profiles = [RowProfile.of(np.vstack(sources))]
    return np.min([profile.outlier_scores(X) if profile else np.zeros(len(X)) for profile in profiles], axis=0)
