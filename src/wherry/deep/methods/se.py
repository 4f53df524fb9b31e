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

_BALANCE_WEIGHT = 0.005


@dataclass(eq=False, repr=False, kw_only=True)
class SE(DeepAdapter):
    """Minimise the cross-entropy plus w times the squared gap to a teacher's probabilities on the target.

    The teacher is the student's moving average, sees another augmentation of each sample, and predicts. Only samples
    where its confidence is above `threshold` count. A small term keeps the target's classes balanced.
    w is `consistency_weight`. The average's `decay` starts lower, so that a short run leaves its random start behind.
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
        is_sure, shares = teacher.amax(1) > self.threshold, student.mean(0).clamp(1e-6, 1 - 1e-6)
        consistency = ((student - teacher).square().mean(1) * is_sure).mean()
        balance = -(shares.log() + (len(shares) - 1) * (1 - shares).log()).mean() * is_sure.float().mean()
        unsupervised = self.consistency_weight * (consistency + _BALANCE_WEIGHT * balance)
        yield Update("classification and consistency", source_loss(source, batch) + unsupervised)
        rate = max(1 - self.decay, 9 / (batch.number + 10))
        for name in ("extractor", "classifier"):
            for mean, weight in zip(network[f"teacher_{name}"].parameters(), network[name].parameters(), strict=True):
                mean.lerp_(weight.detach(), rate)
