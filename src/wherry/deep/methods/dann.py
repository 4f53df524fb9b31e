"""Domain-Adversarial Neural Networks (Ganin and Lempitsky, ICML 2015)."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.functional import softplus

from wherry.core.settings import Weight
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import both_sides, discriminator, ramp, source_loss


@dataclass(eq=False, repr=False, kw_only=True)
class DANN(DeepAdapter):
    """A discriminator learns to tell the domains apart; the extractor lowers the cross-entropy − λ times its loss.

    The two domains count equally.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        The value that λ rises to, from 0.

    References
    ----------
    Ganin and Lempitsky. Unsupervised Domain Adaptation by Backpropagation. ICML 2015.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import DANN
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = DANN(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "dann"

    alignment_weight: Weight = 1.0

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        return super()._parts(extractor, width, n_classes, n_sources) | {"discriminator": discriminator(width)}

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        source, target = both_sides(network, batch)
        weight = self.alignment_weight * ramp(batch)
        source_logits = network["discriminator"](_reverse_gradient(source, weight))
        target_logits = network["discriminator"](_reverse_gradient(target, weight))
        domain_loss = (softplus(-source_logits).mean() + softplus(target_logits).mean()) / 2
        yield Update("classification and domain", source_loss(network["classifier"](source), batch) + domain_loss)


def _reverse_gradient(features: Tensor, weight: float) -> Tensor:
    """The same values, with their gradient multiplied by −weight."""
    return features.detach() - weight * (features - features.detach())
