"""Deep Cocktail Network (Xu, Chen, Zuo, Yan and Lin, CVPR 2018)."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from wherry.core.settings import Share, Weight
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import discriminator, ramp

_ALPHA_RATE = 0.05  # Of its moving average.


class _Tallies(nn.Module):
    """For each source, the classes that it has shown, and α: how poorly its discriminator knows it."""

    def __init__(self, n_sources: int, n_classes: int) -> None:
        super().__init__()
        self.seen = nn.Buffer(torch.zeros(n_sources, n_classes))
        self.alpha = nn.Buffer(torch.ones(n_sources))


@dataclass(eq=False, repr=False, kw_only=True)
class DCTN(DeepAdapter):
    """One discriminator D_j and one classifier per source, which counts by the perplexity −log(1 − D_j(x)) + α_j.

    The extractor confuses the discriminator that separates its source from the target best. A source has no vote on a
    class that it lacks. The paper alternates the two stages by epoch after pretraining; here they alternate by batch,
    and the target's terms rise from 0.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        The weight of the confusion loss.
    threshold : float
        Target samples whose weighted vote is above this train the classifiers too.

    References
    ----------
    Xu, Chen, Zuo, Yan and Lin. Deep Cocktail Network: Multi-source Unsupervised Domain Adaptation with Category Shift.
    CVPR 2018.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import DCTN
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = DCTN(n_steps=20).fit(X, y, sample_domain=[0, 1] * 60, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "dctn"
    pools_sources = False

    alignment_weight: Weight = 1.0
    threshold: Share = 0.9

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        return {
            "classifiers": nn.Sequential(nn.Linear(width, n_sources * n_classes), nn.Unflatten(1, (n_sources, -1))),
            "discriminators": nn.ModuleList(discriminator(width) for _ in range(n_sources)),
            "tallies": _Tallies(n_sources, n_classes),
        }

    def _classify(self, network: Network, features: Tensor) -> Tensor:
        seen, alpha = network["tallies"].buffers()
        domain_logits = torch.cat([discriminate(features) for discriminate in network["discriminators"].children()], 1)
        perplexity = softplus(domain_logits) + alpha
        weights = perplexity[:, :, None] * seen
        return (network["classifiers"](features).softmax(2) * weights).sum(1) / weights.sum(1).clamp(min=1e-12)

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        *sources, target = network.features_of([*batch.sources, batch.target])
        discriminators = list(network["discriminators"].children())
        seen, alpha = network["tallies"].buffers()
        pairs = zip(discriminators, sources, strict=True)
        on_sources = torch.stack([softplus(-D(source.detach())).mean() for D, source in pairs])
        on_target = torch.stack([softplus(D(target.detach())).mean() for D in discriminators])
        domain_losses = on_sources + on_target
        yield Update("domain", domain_losses.mean(), ["discriminators"])

        alpha.lerp_(on_sources.detach(), _ALPHA_RATE)
        for source, y in enumerate(batch.labels):
            seen[source, y] = 1
        hardest = int(domain_losses.argmin())
        domain_logits = [discriminators[hardest](x) for x in (sources[hardest], target)]
        confusion = sum((softplus(logits) + softplus(-logits)).mean() / 2 for logits in domain_logits)

        with torch.no_grad():
            confidence, pseudo_labels = self._classify(network, target).max(1)
        classifiers = network["classifiers"]
        source_loss = sum(cross_entropy(classifiers(x)[:, j], batch.labels[j]) for j, x in enumerate(sources))
        for_each_classifier = pseudo_labels[:, None].expand(-1, len(sources))
        target_losses = cross_entropy(classifiers(target).mT, for_each_classifier, reduction="none")
        target_loss = ((target_losses * seen.T[pseudo_labels]).sum(1) * (confidence > self.threshold)).mean()
        loss = source_loss + ramp(batch) * (target_loss + self.alignment_weight * confusion)
        yield Update("classification and confusion", loss, ["extractor", "classifiers"])
