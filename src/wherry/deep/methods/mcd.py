"""Maximum Classifier Discrepancy (Saito, Watanabe, Ushiku and Harada, CVPR 2018)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn

from wherry.core.settings import Count
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import source_loss


def opposed_phases(
    target_features: Callable[[], Tensor],
    loss: Tensor,
    disagreement: Callable[[Tensor], Tensor],
    extractor_updates: int,
) -> Iterator[Update]:
    """The classifiers lower `loss` while they learn to disagree on the target; then the extractor reconciles them."""
    # The first of these phases leaves the extractor as it is, so this pass also serves the next.
    target = target_features()
    yield Update("classifiers", loss - disagreement(target.detach()), ["classifiers"])
    for repeat in range(extractor_updates):
        if repeat:
            target = target_features()
        yield Update("disagreement", disagreement(target), ["extractor"])


@dataclass(eq=False, repr=False, kw_only=True)
class MCD(DeepAdapter):
    """Two classifiers learn the sources and to disagree on the target, and the extractor learns to reconcile them.

    Their disagreement is the mean absolute difference of their probabilities. Their mean predicts.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    extractor_updates : int
        How often per batch the extractor lowers the disagreement.

    References
    ----------
    Saito, Watanabe, Ushiku and Harada. Maximum Classifier Discrepancy for Unsupervised Domain Adaptation. CVPR 2018.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import MCD
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = MCD(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "mcd"

    extractor_updates: Count = 4

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        return {"classifiers": nn.Sequential(nn.Linear(width, 2 * n_classes), nn.Unflatten(1, (2, n_classes)))}

    def _classify(self, network: Network, features: Tensor) -> Tensor:
        return network["classifiers"](features).softmax(2).mean(1)

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        def cross_entropies(features: Tensor) -> Tensor:
            first, second = network["classifiers"](features).unbind(1)
            return source_loss(first, batch) + source_loss(second, batch)

        def disagreement(features: Tensor) -> Tensor:
            return network["classifiers"](features).softmax(2).diff(dim=1).abs().mean()

        yield Update("classification", cross_entropies(network.pooled_features(batch.sources)))
        with torch.no_grad():
            source = network.pooled_features(batch.sources)
        target_features = partial(network.features, batch.target)
        yield from opposed_phases(target_features, cross_entropies(source), disagreement, self.extractor_updates)
