"""Label spreading over the target's own neighbours, which alignment cannot mislead."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wherry.auto.views import View
from wherry.numerics.inner_products import most_similar
from wherry.numerics.kernels import unit_rows
from wherry.shallow.stages import NeighbourMean, Stage, Standardise

_NEIGHBOURS = 11  # With the row itself.
_ALPHA = 0.55  # The neighbours' part of a row's vote.
_ROUNDS = 8
_REACH_QUANTILE = 0.98


class NeighbourGraph:
    """The mean of the target's kNN graphs in several views."""

    def __init__(self, views: Sequence[View]) -> None:
        task = views[0].task
        n_rows = len(task.target)
        # A class with few target rows must not be outvoted by its neighbours.
        self._count = int(np.clip(n_rows // (2 * task.n_classes), 1, _NEIGHBOURS))
        if self._count > 1:
            self.alpha = _ALPHA
        else:
            self.alpha = 0.0
        self._searches: list[tuple[list[Stage], np.ndarray, np.ndarray, float]] = []
        self._nearest = sparse.csr_array((n_rows, n_rows), dtype=np.float32)
        self._mutual = sparse.csr_array((n_rows, n_rows), dtype=np.float32)
        for view in views:
            nearest = self._add_search(view)
            mutual = nearest.maximum(nearest.T)
            self._nearest += nearest / len(views)
            self._mutual += sparse.diags_array(1 / mutual.sum(1)) @ mutual / len(views)

    def _add_search(self, view: View) -> sparse.csr_array:
        mean = view.task.target.mean(0)
        centred = view.task.target - mean
        rows = unit_rows(centred)
        lengths = np.linalg.norm(centred, axis=1)
        positions, cosines = most_similar(rows, rows, self._count)
        distances = NeighbourMean.distances(lengths, lengths[positions], cosines)
        reach = float(np.quantile(distances.max(1), _REACH_QUANTILE))
        self._searches.append(([*view.stages, Standardise(mean[None], np.ones((1, 1)))], rows, lengths, reach))
        weights = np.full(positions.size, 1 / self._count, np.float32)
        starts = np.arange(0, positions.size + 1, self._count)
        return sparse.csr_array((weights, positions.ravel(), starts), (len(rows), len(rows)))

    def mean_of_neighbours(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self._nearest @ values)

    def smoothed(self, probabilities: np.ndarray) -> np.ndarray:
        votes = self.mean_of_neighbours(self._propagated(probabilities))
        return self.alpha * votes + (1 - self.alpha) * probabilities

    def voters(self, probabilities: np.ndarray) -> list[list[Stage]]:
        """One chain per view. Their mean is the neighbours' vote in `smoothed`, for new rows too."""
        values = self._propagated(probabilities).astype(np.float32)
        return [
            [*stages, NeighbourMean(rows, lengths, values, self._count, reach)]
            for stages, rows, lengths, reach in self._searches
        ]

    def _propagated(self, probabilities: np.ndarray) -> np.ndarray:
        """F = α · (the neighbours' mean of F) + (1 − α) · probabilities."""
        propagated = probabilities
        for _ in range(_ROUNDS):
            propagated = self.alpha * (self._mutual @ propagated) + (1 - self.alpha) * probabilities
        return propagated
