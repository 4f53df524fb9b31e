"""Joint Adaptation Networks (Long, Zhu, Wang and Jordan, ICML 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.core.settings import Weight
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import BottleneckAdapter, ramp, source_loss
from wherry.numerics.discrepancies import squared_mmd
from wherry.numerics.kernels import gaussian_mixture


@dataclass(eq=False, repr=False, kw_only=True)
class JAN(BottleneckAdapter):
    """Minimise the cross-entropy plus λ times the joint MMD² of the bottleneck and the class probabilities.

    Its kernel is the product of the two layers' kernels. The MMD takes all pairs of a batch, where the paper takes a
    linear-time estimate.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        The value that λ rises to, from 0.

    References
    ----------
    Long, Zhu, Wang and Jordan. Deep Transfer Learning with Joint Adaptation Networks. ICML 2017.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import JAN
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = JAN(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "jan"

    alignment_weight: Weight = 1.0

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        bottleneck, logits, n_source = self._layers(network, batch)
        probabilities = logits.softmax(1)
        kernel = gaussian_mixture(bottleneck @ bottleneck.T) * gaussian_mixture(probabilities @ probabilities.T)
        mmd = squared_mmd(kernel, n_source)
        weight = self.alignment_weight * ramp(batch)
        yield Update("classification and joint MMD", source_loss(logits[:n_source], batch) + weight * mmd)
