"""What the deep baselines share that treat their sources as one."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network

BOTTLENECK = 256
_DISCRIMINATOR_UNITS = 128


def both_sides(network: Network, batch: Batch) -> tuple[Tensor, Tensor]:
    """The features of the pooled sources and of the target. Each side has its own BatchNorm statistics."""
    source, target = network.features_of([batch.sources, batch.target])
    return source, target


def source_loss(logits: Tensor, batch: Batch) -> Tensor:
    return cross_entropy(logits, torch.cat(batch.labels))


def ramp(batch: Batch) -> float:
    """Ganin's schedule from 0 to 1, which lets the classes form before the domains are pulled together."""
    return math.tanh(5 * batch.progress)


def discriminator(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, _DISCRIMINATOR_UNITS), nn.ReLU(), nn.Linear(_DISCRIMINATOR_UNITS, 1))


@dataclass(eq=False, repr=False, kw_only=True)
class BottleneckAdapter(DeepAdapter):
    """A linear layer of 256 units stands between the extractor and the classifier."""

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        return {"bottleneck": nn.Linear(width, BOTTLENECK), "classifier": nn.Linear(BOTTLENECK, n_classes)}

    def _layers(self, network: Network, batch: Batch) -> tuple[Tensor, Tensor, int]:
        """The bottleneck's and the classifier's outputs, with the source rows first; and the count of those rows."""
        source, target = both_sides(network, batch)
        bottleneck = network["bottleneck"](torch.cat([source, target]))
        return bottleneck, network["classifier"](bottleneck), len(source)

    def _classify(self, network: Network, features: Tensor) -> Tensor:
        return super()._classify(network, network["bottleneck"](features))
