"""Joint Adaptation Networks (Long, Zhu, Wang and Jordan, ICML 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.core.settings import Weight
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import BottleneckAdapter, ramp, source_loss
from wherry.numerics.discrepancies import squared_mmd
from wherry.numerics.kernels import gaussian_mixture


@dataclass(eq=False, repr=False, kw_only=True)
class JAN(BottleneckAdapter):
    """Minimise the cross-entropy plus λ times the joint MMD² of the bottleneck and the class probabilities.

    Its kernel is the product of the two layers' kernels. λ rises from 0 to `alignment_weight`. The MMD takes all pairs
    of a batch, where the paper takes a linear-time estimate.
    """

    name = "jan"

    alignment_weight: Weight = 1.0

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        narrow, logits, n = self._layers(network, batch)
        shares = logits.softmax(1)
        gap = squared_mmd(gaussian_mixture(narrow @ narrow.T) * gaussian_mixture(shares @ shares.T), n)
        weight = self.alignment_weight * ramp(batch)
        yield Update("classification and joint MMD", source_loss(logits[:n], batch) + weight * gap)
