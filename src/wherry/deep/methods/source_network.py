"""The baseline for deep methods."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import source_loss


@dataclass(eq=False, repr=False, kw_only=True)
class SourceOnlyNetwork(DeepAdapter):
    """Minimise the cross-entropy on the pooled sources. The target is never looked at.

    The parameters and fitted attributes are those of `DeepAdapter`.

    References
    ----------
    The source-only baseline of the papers on deep methods, such as `M3SDA`'s.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import SourceOnlyNetwork
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = SourceOnlyNetwork(n_steps=20).fit(X, y)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "source-only-network"
    adapts = False
    target_views = 0

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        logits = network["classifier"](network.pooled_features(batch.sources))
        yield Update("classification", source_loss(logits, batch))


@dataclass(eq=False, repr=False, kw_only=True)
class AdaBN(SourceOnlyNetwork):
    """The source-only network, predicting with the target's BatchNorm statistics.

    The parameters and fitted attributes are those of `DeepAdapter`.

    References
    ----------
    Li, Wang, Shi, Liu and Hou. Revisiting Batch Normalization for Practical Domain Adaptation. 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import AdaBN
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = AdaBN(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "adabn"
    adapts = True
