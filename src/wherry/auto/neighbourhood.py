"""Smoothing over the target's own neighbours, which alignment cannot mislead."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from wherry.auto.views import View
from wherry.numerics.kernels import unit_rows
from wherry.numerics.neighbours import most_similar
from wherry.shallow.stages import NeighbourMean, Stage, Standardise

_NEIGHBOURS = 11  # With the row itself.
_ROUNDS = 8


class Neighbourhood:
    """One graph of the target per view, shared by all that is smoothed."""

    def __init__(self, views: Mapping[str, View]) -> None:
        task = next(iter(views.values())).task
        # A class with few target rows must not be outvoted by its neighbours.
        self.count = int(np.clip(len(task.target) // (2 * task.n_classes), 1, _NEIGHBOURS))
        self._stored, self._votes, self._graph = {}, 0, 0
        for name, view in views.items():
            centred = view.task.target - (mean := view.task.target.mean(0))
            rows, lengths = unit_rows(centred), np.linalg.norm(centred, axis=1)
            positions, cosines = most_similar(rows, rows, self.count)
            reach = np.quantile(NeighbourMean.distances(lengths, lengths[positions], cosines).max(1), 0.98)
            self._stored[name] = mean, rows, lengths, float(reach)
            starts, shape = np.arange(0, positions.size + 1, self.count), (len(rows), len(rows))
            votes = sparse.csr_array(
                (np.full(positions.size, 1 / self.count, np.float32), positions.ravel(), starts), shape
            )
            mutual = votes.maximum(votes.T)
            self._votes += votes / len(views)
            self._graph += sparse.diags_array(1 / mutual.sum(1)) @ mutual / len(views)

    def spread(self, probabilities: np.ndarray, share: float) -> np.ndarray:
        """F = share · (the neighbours' mean of F) + (1 − share) · probabilities."""
        smoothed = probabilities
        for _ in range(_ROUNDS):
            smoothed = share * (self._graph @ smoothed) + (1 - share) * probabilities
        return smoothed

    def vote(self, values: np.ndarray) -> np.ndarray:
        """For each target row, the mean of its neighbours' values."""
        return np.asarray(self._votes @ values)

    def voters(self, values: np.ndarray) -> dict[str, list[Stage]]:
        """For each view, the stages whose sum gives `vote` for new rows too."""
        shared = (values / len(self._stored)).astype(np.float32)
        return {
            name: [Standardise(mean[None], np.ones((1, 1))), NeighbourMean(rows, lengths, shared, self.count, reach)]
            for name, (mean, rows, lengths, reach) in self._stored.items()
        }
