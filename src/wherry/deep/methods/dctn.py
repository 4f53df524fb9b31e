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


class _Tallies(nn.Module):
    """For each source, the classes that it has shown, and α: how poorly its discriminator knows it."""

    def __init__(self, n_sources: int, n_classes: int) -> None:
        super().__init__()
        self.seen, self.alpha = nn.Buffer(torch.zeros(n_sources, n_classes)), nn.Buffer(torch.ones(n_sources))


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
        judged = torch.cat([judge(features) for judge in network["discriminators"].children()], 1)
        say = (softplus(judged) + alpha)[:, :, None] * seen
        return (network["classifiers"](features).softmax(2) * say).sum(1) / say.sum(1).clamp(min=1e-12)

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        *sources, target = network.features_of([*batch.sources, batch.target])
        judges, (seen, alpha) = list(network["discriminators"].children()), network["tallies"].buffers()
        missed = torch.stack([softplus(-judge(x.detach())).mean() for judge, x in zip(judges, sources, strict=True)])
        domain = missed + torch.stack([softplus(judge(target.detach())).mean() for judge in judges])
        yield Update("domain", domain.mean(), ["discriminators"])

        alpha.lerp_(missed.detach(), 0.05)
        for source, y in enumerate(batch.labels):
            seen[source, y] = 1
        hardest = int(domain.argmin())
        judged = [judges[hardest](x) for x in (sources[hardest], target)]
        confusion = sum((softplus(side) + softplus(-side)).mean() / 2 for side in judged)
        with torch.no_grad():
            confidence, guess = self._classify(network, target).max(1)
        heads = network["classifiers"]
        labelled = sum(cross_entropy(heads(x)[:, j], batch.labels[j]) for j, x in enumerate(sources))
        each = cross_entropy(heads(target).mT, guess[:, None].expand(-1, len(sources)), reduction="none")
        guessed = ((each * seen.T[guess]).sum(1) * (confidence > self.threshold)).mean()
        loss = labelled + ramp(batch) * (guessed + self.alignment_weight * confusion)
        yield Update("classification and confusion", loss, ["extractor", "classifiers"])
