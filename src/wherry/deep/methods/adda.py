"""Adversarial Discriminative Domain Adaptation (Tzeng, Hoffman, Saenko and Darrell, CVPR 2017)."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn.functional import softplus

from wherry.core.settings import Share
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import discriminator, source_loss


@dataclass(eq=False, repr=False, kw_only=True)
class ADDA(DeepAdapter):
    """Train on the sources; then train a copy of the extractor until a discriminator takes the target for the sources.

    In the second stage, the sources' network stays as it is.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    pretraining : float
        The first stage's share of the steps, from 0 to 1.

    References
    ----------
    Tzeng, Hoffman, Saenko and Darrell. Adversarial Discriminative Domain Adaptation. CVPR 2017.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import ADDA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = ADDA(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "adda"
    target_extractor = "target_extractor"

    pretraining: Share = 0.6

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        added = {"target_extractor": copy.deepcopy(extractor), "discriminator": discriminator(width)}
        return super()._parts(extractor, width, n_classes, n_sources) | added

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        if batch.progress < self.pretraining:
            logits = network["classifier"](network.pooled_features(batch.sources))
            yield Update("classification", source_loss(logits, batch), ["extractor", "classifier"])
            network["target_extractor"].load_state_dict(network["extractor"].state_dict())
            return
        with torch.no_grad():
            source = network.pooled_features(batch.sources)
        target = network.features(batch.target, "target_extractor")
        discriminate = network["discriminator"]
        domain_loss = softplus(-discriminate(source)).mean() + softplus(discriminate(target.detach())).mean()
        yield Update("domain", domain_loss, ["discriminator"])
        yield Update("disguise", softplus(-discriminate(target)).mean(), ["target_extractor"])
