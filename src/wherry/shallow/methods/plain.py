"""The baselines that do not align the domains."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Count, Positive
from wherry.numerics.kernels import rbf_kernel
from wherry.numerics.solvers import nystroem_map
from wherry.numerics.subspaces import principal_directions
from wherry.shallow.chain import run_in_blocks
from wherry.shallow.embedders import Embedder
from wherry.shallow.geometry import RBF_LANDMARKS, spaced_rows
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import KernelExpansion, Linear, Stage
from wherry.shallow.svms import fit_one_against_rest, fit_pairwise, suits_kernel_svm

_DEFAULT_PENALTIES = {"rbf": 10.0, "linear": 1.0}


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbour(Embedder):
    """Give each row the class of the nearest source row. The target is never looked at.

    The parameters and fitted attributes are those of `Embedder`.

    References
    ----------
    Cover and Hart. Nearest Neighbor Pattern Classification. IEEE Transactions on Information Theory, 1967.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import NearestNeighbour
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = NearestNeighbour().fit(X, y)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "1-nn"
    adapts = False

    def _embed(self, task: Task) -> list[Stage]:
        return []


@dataclass(eq=False, repr=False, kw_only=True)
class SVM(Embedder):
    """Support vector machines on the pooled sources. The target is never looked at.

    With the RBF kernel there is one for each pair of classes, as in LIBSVM. Past 4,000 source rows or 40 classes, and
    with the linear kernel, there is one for each class against the rest; the RBF kernel then has 1,000 landmarks.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    kernel : "rbf" or "linear"
        "rbf" is exp(−γ‖a − b‖²), with 1 / γ the sum of the columns' variances: on z-scores, the number of features.
    C : float or None
        The inverse of the penalty, for centred rows of mean squared length 1. None is 10 for "rbf" and 1 for "linear".

    References
    ----------
    Cortes and Vapnik. Support-Vector Networks. Machine Learning, 1995.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import SVM
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = SVM().fit(X, y)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "svm"
    adapts = False

    kernel: Literal["rbf", "linear"] = "rbf"
    C: Positive | None = None

    def _embed(self, task: Task) -> list[Stage]:
        return []

    def _classify(self, embedding: list[Stage], task: Task) -> list[Stage]:
        C = self.C or _DEFAULT_PENALTIES[self.kernel]
        if self.kernel == "linear":
            return fit_one_against_rest(task.source, task.y, C)
        scaler = unit_total_variance(task.source)
        scaler.scale = scaler.scale / np.sqrt(2)  # `rbf_kernel` halves the squared distance.
        Z = scaler.transform(task.source).astype(np.float64)
        if not suits_kernel_svm(task):
            features = KernelExpansion(*nystroem_map(spaced_rows(Z, RBF_LANDMARKS)))
            return [scaler, features, *fit_one_against_rest(run_in_blocks([features], Z), task.y, C)]
        coefficients, votes = fit_pairwise(rbf_kernel(Z, Z), task.y, C)
        is_support = coefficients.any(1)
        return [scaler, KernelExpansion(Z[is_support], coefficients[is_support]), *votes]


@dataclass(eq=False, repr=False, kw_only=True)
class PCA(Embedder):
    """Maximise the variance of sources and target together in `n_components` orthonormal directions; then 1-NN.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    n_components : int
        The number of directions.

    References
    ----------
    Pearson. On Lines and Planes of Closest Fit to Systems of Points in Space. Philosophical Magazine, 1901.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import PCA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = PCA(n_components=4).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    >>> model.transform(X_target).shape
    (120, 4)
    """

    name = "pca"

    n_components: Count = 30

    def _embed(self, task: Task) -> list[Stage]:
        directions = principal_directions(task.X, self.n_components)
        if not directions.size:  # All rows are the same.
            directions = np.eye(task.X.shape[1], 1)
        return [Linear(directions)]
