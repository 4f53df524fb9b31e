"""The baseline for deep methods."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import source_loss


@dataclass(eq=False, repr=False, kw_only=True)
class SourceOnlyNetwork(DeepAdapter):
    """Minimise the cross-entropy on the pooled sources. The target is never looked at.

    It takes the settings of `DeepAdapter`.
    """

    name = "source-only-network"
    adapts = False
    target_views = 0

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        logits = network["classifier"](network.pooled_features(batch.sources))
        yield Update("classification", source_loss(logits, batch))


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBN(SourceOnlyNetwork):
    """The source-only network, predicting with the target's BatchNorm statistics (Li et al. 2016)."""

    name = "adabn"
    adapts = True
