"""Deep Domain Confusion (Tzeng, Hoffman, Zhang, Saenko and Darrell, 2014)."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.core.settings import Weight
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import BottleneckAdapter, source_loss


@dataclass(eq=False, repr=False, kw_only=True)
class DDC(BottleneckAdapter):
    """Minimise the cross-entropy plus λ ‖E φ(X_s) − E φ(X_t)‖² at the bottleneck. λ is `alignment_weight`."""

    name = "ddc"

    alignment_weight: Weight = 0.25

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        narrow, logits, n = self._layers(network, batch)
        gap = (narrow[:n].mean(0) - narrow[n:].mean(0)).square().sum()
        yield Update("classification and MMD", source_loss(logits[:n], batch) + self.alignment_weight * gap)
