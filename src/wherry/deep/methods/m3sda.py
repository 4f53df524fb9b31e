"""Moment Matching for Multi-Source Domain Adaptation (Peng, Bai, Xia, Huang, Saenko and Wang, ICCV 2019)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, cross_entropy

from wherry.base.task import TARGET, Task
from wherry.core.errors import InputError
from wherry.core.settings import Count, Share, Weight
from wherry.deep.base import DeepAdapter
from wherry.deep.batches import Batch, Batches
from wherry.deep.linear_probe import start_from_probe
from wherry.deep.methods.mcd import opposed_phases
from wherry.deep.network import Network, Update, batch_norms
from wherry.numerics.moments import moment_distance
from wherry.storage.model_file import State

_WEIGHING_ROWS = 512
# Of a batch's domains, in which the target comes last.
_ALL = slice(None)
_SOURCES = slice(-1)
_TARGET = slice(-1, None)


@dataclass(eq=False, repr=False, kw_only=True)
class M3SDA(DeepAdapter):
    """Minimise the sum of the sources' cross-entropies, each with a classifier of its own, plus λ MD² / √width.

    MD² is `moment_distance`. The paper does not divide by √width; without that, the moments of wide features drown the
    classification loss.

    Further parameters and fitted attributes are those of `DeepAdapter`.

    Parameters
    ----------
    moment_weight : float
        λ.
    batch_norm : "early", "per-domain" or "shared"
        Whether each domain is normalised with statistics of its own, or all with the same. "early" is "per-domain",
        except that the last quarter of a timm backbone's BatchNorm layers keep their pretrained statistics.
        A last BatchNorm with each domain's own would match both moments by itself, so they are taken just before it.
    linear_probe : bool
        Whether the classifiers on a timm backbone start from a logistic regression on the pooled sources' features.
    per_width : bool
        False takes λ MD² literally.
    n_moments : int
        The highest power in MD².
    source_target, source_source : bool
        The two parts of MD².
    source_weights : "estimated", "equal" or a list with a number per source
        How much each source's classifier counts. "estimated" is its agreement on the target with the mean of all,
        in place of the paper's accuracy on the target, which needs target labels.

    Attributes
    ----------
    source_weights_ : array
        The weights that were used. They sum to 1.

    References
    ----------
    Peng, Bai, Xia, Huang, Saenko and Wang. Moment Matching for Multi-Source Domain Adaptation. ICCV 2019.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import M3SDA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = M3SDA(n_steps=20).fit(X, y, sample_domain=[0, 1] * 60, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    >>> model.source_weights_.shape
    (2,)
    """

    name = "m3sda"
    pools_sources = False
    classifiers_per_source: ClassVar[int] = 1

    moment_weight: Weight = 0.5
    batch_norm: Literal["early", "per-domain", "shared"] = "early"
    linear_probe: bool = True
    per_width: bool = True
    n_moments: Count = 2
    source_target: bool = True
    source_source: bool = True
    source_weights: Literal["estimated", "equal"] | list[Weight] = "estimated"

    @property
    def shares_statistics(self) -> bool:
        return self.batch_norm == "shared"

    def _fixed_norms(self, extractor: nn.Module) -> list[nn.Module]:
        """Early layers' statistics tell of a domain's style, and later ones' of its classes.

        Normalising the later ones by domain may pull the target towards the sources' class priors.
        """
        if self.batch_norm != "early" or self.blueprint_.kind != "timm":
            return []
        layers = batch_norms(extractor)
        last_quarter = layers[len(layers) - len(layers) // 4 :]
        # A layer that was never trained has means of 0, and nothing worth keeping.
        return [layer for layer in last_quarter if layer.get_buffer("running_mean").any()]

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        return {"classifiers": nn.Linear(width, n_sources * self.classifiers_per_source * n_classes)}

    def _logits(self, network: Network, features: Tensor) -> Tensor:
        """By row, source, that source's classifier, and class."""
        return network["classifiers"](features).unflatten(1, (self.sizes_[2], self.classifiers_per_source, -1))

    def _cross_entropies(self, network: Network, sources: list[Tensor], labels: list[Tensor]) -> Tensor:
        losses = [
            cross_entropy(logits, y)
            for source, (features, y) in enumerate(zip(sources, labels, strict=True))
            for logits in self._logits(network, features)[:, source].unbind(1)
        ]
        return torch.stack(losses).sum()

    def _domain_features(self, network: Network, batch: Batch, wanted: slice) -> list[Tensor]:
        """Those of the wanted domains, among the sources and then the target."""
        domains = [*batch.sources, batch.target]
        if self.shares_statistics:
            return list(network.pooled_features(domains).chunk(len(domains))[wanted])
        return network.features_of(domains[wanted])

    def _prepare(self, network: Network, batches: Batches) -> None:
        def source_features(batch: Batch) -> Tensor:
            return torch.cat(self._domain_features(network, batch, _SOURCES))

        if self.linear_probe and self.blueprint_.kind == "timm":
            start_from_probe(network["classifiers"], batches, source_features)

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        with network.inputs_of_last_batch_norm() as unnormalised:
            features = self._domain_features(network, batch, _ALL)
        matched = features
        if len(unnormalised) == len(features) and not self.shares_statistics:
            matched = _standardised_together(unnormalised)
        distance = moment_distance(
            matched[_SOURCES],
            matched[-1],
            order=self.n_moments,
            source_target=self.source_target,
            source_source=self.source_source,
        )
        if self.per_width:
            distance = distance / math.sqrt(matched[0].shape[1])
        loss = self._cross_entropies(network, features[_SOURCES], batch.labels)
        yield Update("classification and moments", loss + self.moment_weight * distance)

    def _votes(self, network: Network, features: Tensor) -> Tensor:
        return self._logits(network, features).softmax(-1).mean(2)

    def _classify(self, network: Network, features: Tensor) -> Tensor:
        weights = torch.tensor(self._class_weights(self.source_weights_)).to(features)
        return (self._votes(network, features) * weights).sum(1)

    def _class_weights(self, source_weights: np.ndarray) -> np.ndarray:
        """Each source's weight in each class, which is 0 for a class that it lacks."""
        weights = source_weights[:, None] * self.has_class_
        return np.asarray(weights / weights.sum(0).clip(1e-12))

    def _fit(self, task: Task, seed: int) -> None:
        given = self.source_weights
        if not isinstance(given, str) and (len(given) != task.n_sources or not any(given)):
            raise InputError(
                f"source_weights is {given}; it needs a number for each of {task.n_sources} sources, not all 0."
            )
        super()._fit(task, seed)

    def _finish(self, task: Task) -> None:
        self.has_class_ = np.zeros((task.n_sources, task.n_classes), bool)
        self.has_class_[task.source_domain, task.y] = True
        if isinstance(self.source_weights, str):
            weights = np.ones(task.n_sources)
        else:
            weights = np.array(self.source_weights, float)
        if isinstance(self.source_weights, str) and self.source_weights == "estimated" and task.has_target:
            sample = task.target[:_WEIGHING_ROWS]
            votes = self._infer(sample, np.full(len(sample), TARGET), self._votes)
            consensus = (votes * self._class_weights(weights)).sum(1).argmax(1)
            weights = (votes.argmax(2) == consensus[:, None]).sum(0) + 1.0
        self.source_weights_ = weights / weights.sum()

    def diagnostics(self) -> dict[str, Any]:
        return super().diagnostics() | {"sources": [{"weight": weight} for weight in self.source_weights_.tolist()]}

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"source_weights": self.source_weights_, "has_class": self.has_class_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.source_weights_ = state["source_weights"]
        self.has_class_ = state["has_class"]


@dataclass(eq=False, repr=False, kw_only=True)
class M3SDABeta(M3SDA):
    """M3SDA with two classifiers per source. They learn to disagree on the target, and the extractor to reconcile them.

    Further parameters, and the fitted attributes, are those of `M3SDA`.

    Parameters
    ----------
    extractor_updates : int
        How often per batch the extractor lowers the disagreement. The authors' code takes 4.
    warm_up : float
        The share of the steps that are plain M3SDA. Reconciling classifiers that have not yet learned the sources
        settles their early mistakes. 0 is the paper's.

    References
    ----------
    Peng, Bai, Xia, Huang, Saenko and Wang. Moment Matching for Multi-Source Domain Adaptation. ICCV 2019.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import M3SDABeta
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = M3SDABeta(n_steps=20).fit(X, y, sample_domain=[0, 1] * 60, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "m3sda-beta"
    classifiers_per_source = 2

    extractor_updates: Count = 1
    warm_up: Share = 0.25

    def _disagreement(self, network: Network, target: Tensor) -> Tensor:
        """The L1 distance of each pair's probabilities, averaged over rows and summed over sources."""
        first, second = self._logits(network, target).softmax(-1).unbind(2)
        return (first - second).abs().sum(-1).mean(0).sum()

    def step(self, network: Network, batch: Batch) -> Iterator[Update]:
        yield from super().step(network, batch)
        if batch.progress < self.warm_up:
            return
        with torch.no_grad():
            sources = self._domain_features(network, batch, _SOURCES)
        yield from opposed_phases(
            lambda: self._domain_features(network, batch, _TARGET)[0],
            self._cross_entropies(network, sources, batch.labels),
            partial(self._disagreement, network),
            self.extractor_updates,
        )


def _standardised_together(domains: list[Tensor]) -> list[Tensor]:
    """z-scores over all domains at once. Unscaled, the distance could be lowered by merely shrinking the weights."""
    pooled = batch_norm(torch.cat(domains), None, None, training=True)
    return list(pooled.chunk(len(domains)))
