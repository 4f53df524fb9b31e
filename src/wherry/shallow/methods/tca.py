"""Transfer Component Analysis (Pan, Tsang, Kwok and Yang, IEEE Transactions on Neural Networks 2011)."""

from dataclasses import dataclass

import numpy as np

from wherry.base.task import Task
from wherry.shallow.alignment import discrepancy_root
from wherry.shallow.components import ComponentEmbedder, ComponentProblem


@dataclass(eq=False, repr=False, kw_only=True)
class TCA(ComponentEmbedder):
    """Transfer Component Analysis: minimise tr(AᵀKM₀KA) + λ‖A‖² subject to AᵀKHKA = I; then 1-NN.

    M₀ measures the distance of the domains' means, and H centres. As in Long et al.'s experiments, from which the
    published figures come, M₀ is divided by its Frobenius norm.

    The parameters and fitted attributes are those of `ComponentEmbedder`.

    References
    ----------
    Pan, Tsang, Kwok and Yang. Domain Adaptation via Transfer Component Analysis. IEEE Transactions on Neural Networks,
    2011.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import TCA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = TCA(n_components=4).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    >>> model.transform(X_target).shape
    (120, 4)
    """

    name = "tca"

    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray:
        return problem.solve(discrepancy_root(task, None, 1))
