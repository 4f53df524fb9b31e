"""The baseline for deep methods."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch.nn.functional import cross_entropy

from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update


@dataclass(eq=False, repr=False, kw_only=True)
class SourceOnlyNetwork(DeepAdapter):
    """Minimise the cross-entropy on the pooled sources. The target is never looked at.

    It takes the settings of `DeepAdapter`.
    """

    name = "source-only-network"
    adapts = False

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        logits = network["classifier"](network.pooled_features(batch.sources))
        yield Update("classification", cross_entropy(logits, torch.cat(batch.labels)))


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBN(SourceOnlyNetwork):
    """The source-only network, predicting with the target's BatchNorm statistics (Li et al. 2016)."""

    name = "adabn"
    adapts = True

    @property
    def _uses_target(self) -> bool:
        return False
