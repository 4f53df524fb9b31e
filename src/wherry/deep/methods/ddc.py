"""Deep Domain Confusion (Tzeng, Hoffman, Zhang, Saenko and Darrell, 2014)."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.core.settings import Weight
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import BottleneckAdapter, source_loss


@dataclass(eq=False, repr=False, kw_only=True)
class DDC(BottleneckAdapter):
    """Minimise the cross-entropy plus λ ‖E φ(X_s) − E φ(X_t)‖², where φ is a bottleneck of 256 units.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        λ.

    References
    ----------
    Tzeng, Hoffman, Zhang, Saenko and Darrell. Deep Domain Confusion: Maximizing for Domain Invariance. 2014.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import DDC
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = DDC(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "ddc"

    alignment_weight: Weight = 0.25

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        bottleneck, logits, n_source = self._layers(network, batch)
        mmd = (bottleneck[:n_source].mean(0) - bottleneck[n_source:].mean(0)).square().sum()
        yield Update("classification and MMD", source_loss(logits[:n_source], batch) + self.alignment_weight * mmd)
