"""Residual Transfer Networks (Long, Zhu, Wang and Jordan, NeurIPS 2016)."""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import nn

from wherry.core.settings import Weight
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import BottleneckAdapter, source_loss
from wherry.numerics.discrepancies import squared_mmd
from wherry.numerics.kernels import gaussian_mixture


@dataclass(eq=False, repr=False, kw_only=True)
class RTN(BottleneckAdapter):
    """Minimise the cross-entropy of f_S = f_T + Δf(f_T), plus γ times f_T's entropy on the target, plus λ MMD².

    The MMD is that of the tensor product of the bottleneck and f_T. f_T predicts. Five Gaussian kernels stand in for
    the paper's one.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        λ.
    entropy_weight : float
        γ.

    References
    ----------
    Long, Zhu, Wang and Jordan. Unsupervised Domain Adaptation with Residual Transfer Networks. NeurIPS 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import RTN
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = RTN(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "rtn"

    alignment_weight: Weight = 0.3
    entropy_weight: Weight = 0.3

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        first = nn.Linear(n_classes, n_classes)
        last = nn.Linear(n_classes, n_classes)
        residual = nn.Sequential(first, nn.ReLU(), last)
        nn.init.zeros_(last.weight)  # The two classifiers start out as one.
        return super()._parts(extractor, width, n_classes, n_sources) | {"residual": residual}

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        bottleneck, logits, n_source = self._layers(network, batch)
        # Tensor products have the products of their factors' inner products.
        mmd = squared_mmd(gaussian_mixture((bottleneck @ bottleneck.T) * (logits @ logits.T)), n_source)
        entropy = -(logits[n_source:].softmax(1) * logits[n_source:].log_softmax(1)).sum(1).mean()
        loss = source_loss(logits[:n_source] + network["residual"](logits[:n_source]), batch)
        yield Update(
            "classification, entropy and MMD", loss + self.entropy_weight * entropy + self.alignment_weight * mmd
        )
