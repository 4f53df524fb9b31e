"""Deep CORAL (Sun and Saenko, ECCV Workshops 2016)."""

from collections.abc import Iterator
from dataclasses import dataclass

from wherry.core.settings import Weight
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch
from wherry.deep.network import Network, Update
from wherry.deep.pooled import both_sides, source_loss
from wherry.numerics.discrepancies import covariance_distance


@dataclass(eq=False, repr=False, kw_only=True)
class DeepCORAL(DeepAdapter):
    """Minimise the cross-entropy plus λ ‖C_s − C_t‖² / 4d², for the covariances of the d logits.

    Further parameters, and the fitted attributes, are those of `DeepAdapter`.

    Parameters
    ----------
    alignment_weight : float
        λ. The paper sets it for each task, so that both terms end up about equal.

    References
    ----------
    Sun and Saenko. Deep CORAL: Correlation Alignment for Deep Domain Adaptation. ECCV Workshops 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import DeepCORAL
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = DeepCORAL(n_steps=20).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "deep-coral"

    alignment_weight: Weight = 1.0

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        source, target = map(network["classifier"], both_sides(network, batch))
        distance = covariance_distance(source, target)
        yield Update("classification and covariance", source_loss(source, batch) + self.alignment_weight * distance)
