"""Deep Adaptation Networks (Long, Cao, Wang and Jordan, ICML 2015)."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.core.settings import Weight
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import BottleneckAdapter, source_loss
from wherry.numerics.discrepancies import squared_mmd
from wherry.numerics.kernels import gaussian_mixture


@dataclass(eq=False, repr=False, kw_only=True)
class DAN(BottleneckAdapter):
    """Minimise the cross-entropy plus λ times the sum of the multi-kernel MMD² at the bottleneck and at the logits.

    The five Gaussian kernels count equally, where the paper solves for their weights. The MMD takes all pairs of a
    batch, where the paper takes a linear-time estimate.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        λ.

    References
    ----------
    Long, Cao, Wang and Jordan. Learning Transferable Features with Deep Adaptation Networks. ICML 2015.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import DAN
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = DAN(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "dan"

    alignment_weight: Weight = 1.0

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        bottleneck, logits, n_source = self._layers(network, batch)
        mmd = squared_mmd(gaussian_mixture(bottleneck @ bottleneck.T) + gaussian_mixture(logits @ logits.T), n_source)
        yield Update("classification and MMD", source_loss(logits[:n_source], batch) + self.alignment_weight * mmd)
