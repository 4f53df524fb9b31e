"""Scatter Component Analysis (Ghifary, Balduzzi, Kleijn and Zhang, IEEE TPAMI 2017)."""

from dataclasses import dataclass

import numpy as np

from wherry.core.settings import Count, Share, Weight
from wherry.core.task import Task
from wherry.numerics.subspaces import class_scatters, scatter, top_generalised
from wherry.shallow.embedders import Embedder, after
from wherry.shallow.geometry import fit_rbf_features
from wherry.shallow.stages import Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class SCA(Embedder):
    """Maximise ((1 − β) total + β between-class scatter) / (δ domain + within-class scatter + ‖W‖²); then 1-NN.

    The scatters are those of an RBF kernel's features, on up to 1,000 landmarks, with the rows' mean squared distance
    as its width where the paper has the median. Each source is a domain of its own. β is `between_weight` and δ
    `domain_weight`; the paper chooses them and `n_components` for each task.
    """

    name = "sca"

    n_components: Count = 20
    between_weight: Share = 0.0001
    domain_weight: Weight = 1.0

    def _embed(self, task: Task) -> list[Stage]:
        features = fit_rbf_features(task)
        task = after(features, task)
        between, within = class_scatters(task.source, task.y)
        means = np.array([task.X[task.domain == domain].mean(0) for domain in np.unique(task.domain)])
        gain = (1 - self.between_weight) * scatter(task.X) / len(task.X) + self.between_weight * between
        cost = self.domain_weight * scatter(means) / len(means) + within + np.eye(len(within))
        values, vectors = top_generalised(gain, cost, self.n_components)
        return [*features, Linear(vectors / np.sqrt(values))]
