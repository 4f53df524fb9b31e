"""Self-ensembling (French, Mackiewicz and Fisher, ICLR 2018)."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor, nn

from wherry.core.settings import Share, Weight
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import both_sides, source_loss

_BALANCE_WEIGHT = 0.005  # The paper's.


@dataclass(eq=False, repr=False, kw_only=True)
class SE(DeepAdapter):
    """Minimise the cross-entropy plus w times the squared difference from a teacher's probabilities on the target.

    The teacher is the student's moving average, sees another augmentation of each sample, and predicts. A small term
    keeps the target's classes balanced.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    consistency_weight : float
        w.
    threshold : float
        Only samples where the teacher's confidence is above this count.
    decay : float
        The moving average's decay. It starts lower, so that a short run leaves its random weights behind.

    References
    ----------
    French, Mackiewicz and Fisher. Self-ensembling for Visual Domain Adaptation. ICLR 2018.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import SE
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = SE(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "se"
    target_extractor = "teacher_extractor"
    target_views = 2

    consistency_weight: Weight = 3.0
    threshold: Share = 0.968
    decay: Share = 0.99

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        student = {"extractor": extractor, "classifier": nn.Linear(width, n_classes)}
        return student | {
            f"teacher_{name}": copy.deepcopy(part).requires_grad_(False) for name, part in student.items()
        }

    def _classify(self, network: Network, features: Tensor) -> Tensor:
        return network["teacher_classifier"](features).softmax(1)

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        source, target = map(network["classifier"], both_sides(network, batch))
        student = target.softmax(1)
        teacher = self._classify(network, network.features(batch.targets[1], "teacher_extractor"))
        is_confident = teacher.amax(1) > self.threshold
        priors = student.mean(0).clamp(1e-6, 1 - 1e-6)
        consistency = ((student - teacher).square().mean(1) * is_confident).mean()
        balance = -(priors.log() + (len(priors) - 1) * (1 - priors).log()).mean() * is_confident.float().mean()
        unsupervised = self.consistency_weight * (consistency + _BALANCE_WEIGHT * balance)
        yield Update("classification and consistency", source_loss(source, batch) + unsupervised)
        rate = max(1 - self.decay, 9 / (batch.number + 10))
        for name in ("extractor", "classifier"):
            for mean, weight in zip(network[f"teacher_{name}"].parameters(), network[name].parameters(), strict=True):
                mean.lerp_(weight.detach(), rate)
