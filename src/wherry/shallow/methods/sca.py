"""Scatter Component Analysis (Ghifary, Balduzzi, Kleijn and Zhang, IEEE TPAMI 2017)."""

from dataclasses import dataclass

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Count, Share, Weight
from wherry.numerics.subspaces import class_scatters, scatter, top_generalised
from wherry.shallow.embedders import Embedder, transform_task
from wherry.shallow.geometry import fit_rbf_features
from wherry.shallow.stages import Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class SCA(Embedder):
    """Maximise ((1 − β) total + β between-class scatter) / (δ domain + within-class scatter + ‖W‖²); then 1-NN.

    The scatters are those of an RBF kernel's features, on up to 1,000 landmarks. The kernel's width is the rows' mean
    squared distance, where the paper has the median. Each source is a domain of its own. The paper chooses all three
    parameters for each task.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    n_components : int
        The number of features to learn.
    between_weight : float
        β, from 0 to 1.
    domain_weight : float
        δ.

    References
    ----------
    Ghifary, Balduzzi, Kleijn and Zhang. Scatter Component Analysis: A Unified Framework for Domain Adaptation and
    Domain Generalization. IEEE TPAMI, 2017.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import SCA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = SCA(n_components=2).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "sca"

    n_components: Count = 20
    between_weight: Share = 0.0001
    domain_weight: Weight = 1.0

    def _embed(self, task: Task) -> list[Stage]:
        features = fit_rbf_features(task)
        task = transform_task(features, task)
        between, within = class_scatters(task.source, task.y)
        means = np.array([task.X[task.domain == domain].mean(0) for domain in np.unique(task.domain)])
        gain = (1 - self.between_weight) * scatter(task.X) / len(task.X) + self.between_weight * between
        cost = self.domain_weight * scatter(means) / len(means) + within + np.eye(len(within))
        values, vectors = top_generalised(gain, cost, self.n_components)
        return [*features, Linear(vectors / np.sqrt(values))]
