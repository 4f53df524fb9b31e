"""A fitted method is a chain of these steps. Their kinds and fields are part of the model file's format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

from wherry.base.task import TARGET
from wherry.core.errors import InputError
from wherry.numerics.classes import normalised, softmax
from wherry.numerics.inner_products import most_similar
from wherry.numerics.kernels import rbf_kernel, unit_rows
from wherry.numerics.neighbours import exact_nearest
from wherry.runtime.devices import offload

_PROBABILITY_FLOOR = 1e-12  # Keeps logarithms finite, and a row of zeros from being divided by zero.


class Stage(ABC):
    """One fitted step from rows to rows. `domain` holds each row's source code, or TARGET; most stages ignore it."""

    kinds: ClassVar[dict[str, type[Stage]]] = {}
    kind: ClassVar[str]
    holds_rows = False  # Whether a field gives away single training rows, however transformed.

    def __init_subclass__(cls, kind: str) -> None:
        # Another class under one of wherry's kinds would change what every model file means.
        modules = {Stage.kinds.get(kind, cls).__module__, cls.__module__}
        if len(modules) > 1 and any(module.startswith("wherry.") for module in modules):
            raise InputError(f"wherry has a stage of the kind {kind!r}. Give yours another kind.")
        cls.kind = kind
        Stage.kinds[kind] = cls

    @abstractmethod
    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray: ...

    def transform(self, X: np.ndarray) -> np.ndarray:
        """For the target's rows, or for any rows if this stage treats all domains alike."""
        return run([self], X)

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without what a stage has cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


def run(stages: Sequence[Stage], X: np.ndarray, domain: np.ndarray | None = None) -> np.ndarray:
    """Pass the rows through each stage in turn. Without `domain`, they are the target's."""
    if domain is None:
        domain = np.full(X.shape[0], TARGET)
    for stage in stages:
        X = stage(X, domain)
    return X


def holds_rows(value: Any) -> bool:
    """Of stages, in lists and within each other."""
    if isinstance(value, Stage):
        return value.holds_rows or holds_rows(list(value.__getstate__().values()))
    return isinstance(value, list) and any(map(holds_rows, value))


def to_states(value: Any) -> Any:
    """Stages, in lists and within each other, as the model file holds them."""
    if isinstance(value, Stage):
        return {"kind": value.kind} | {name: to_states(field) for name, field in value.__getstate__().items()}
    if not isinstance(value, list):
        return value
    return [to_states(item) for item in value]


def from_states(value: Any) -> Any:
    if isinstance(value, dict):
        stored_fields = {name: from_states(field) for name, field in value.items() if name != "kind"}
        return Stage.kinds[value["kind"]](**stored_fields)
    if not isinstance(value, list):
        return value
    return [from_states(item) for item in value]


@dataclass(eq=False)
class Standardise(Stage, kind="standardise"):
    """(x − offset) / scale. Each has one row for all domains, or one per source and a last one for the target."""

    offset: np.ndarray
    scale: np.ndarray

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        rows = domain if len(self.offset) > 1 else 0
        scaled = X - self.offset.astype(X.dtype)[rows]
        scaled /= self.scale.astype(X.dtype)[rows]
        return np.asarray(scaled)


@dataclass(eq=False)
class Linear(Stage, kind="linear"):
    weights: np.ndarray
    bias: np.ndarray | float = 0.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return np.asarray(X @ self.weights.astype(X.dtype, copy=False) + np.asarray(self.bias, X.dtype))


@dataclass(eq=False)
class UnitRows(Stage, kind="unit_rows"):
    """Rows of length 1. A last coordinate of `lift`, if not 0, turns a row's length into a direction first."""

    lift: float = 0.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        if self.lift:
            X = np.concatenate([X, np.full((len(X), 1), self.lift, X.dtype)], 1)
        return unit_rows(X)


@dataclass(eq=False)
class KernelExpansion(Stage, kind="rbf_expansion"):
    """A weighted sum of RBF kernels, one around each centre."""

    centres: np.ndarray
    weights: np.ndarray
    holds_rows: bool = True  # False where each centre is the mean of many.

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        centres = self.centres.astype(X.dtype, copy=False)
        weights = self.weights.astype(X.dtype, copy=False)
        return offload(lambda rows, centres, weights: rbf_kernel(rows, centres) @ weights, X, centres, weights)


@dataclass(eq=False)
class Softmax(Stage, kind="softmax"):
    inverse_temperature: float = 1.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return softmax(self.inverse_temperature * X)


@dataclass(eq=False)
class Sign(Stage, kind="sign"):
    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return np.asarray(np.sign(X))


@dataclass(eq=False)
class SignedRoot(Stage, kind="signed_root"):
    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        if X.min(initial=0) == 0:  # As in counts and pixels. This takes half the time.
            return np.asarray(np.sqrt(X))
        return np.asarray(np.copysign(np.sqrt(np.abs(X)), X))


@dataclass(eq=False)
class TemperatureScaling(Stage, kind="tempered"):
    """Temperature scaling of probabilities. `power` is the inverse temperature."""

    power: float = 1.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return softmax(self.power * np.log(X + _PROBABILITY_FLOOR))


@dataclass(eq=False)
class ReweighClasses(Stage, kind="reweigh_classes"):
    """Bayes' rule for other class priors. `weights` are the new priors over the old."""

    weights: np.ndarray

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return normalised((X + _PROBABILITY_FLOOR) * self.weights)


@dataclass(eq=False)
class NearestLabel(Stage, kind="nearest_label"):
    """The class of the nearest stored row, with the probability `confidence`."""

    holds_rows = True

    rows: np.ndarray
    labels: np.ndarray
    confidence: float

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        n_classes = self.labels.max() + 1
        is_chosen = self.labels[exact_nearest(X, self.rows)] == np.arange(n_classes)
        return np.where(is_chosen, self.confidence, (1 - self.confidence) / (n_classes - 1))


@dataclass(eq=False)
class NeighbourMean(Stage, kind="neighbour_mean"):
    """The mean of the values of the `count` stored rows of largest cosine. Those beyond `reach` fade out."""

    holds_rows = True

    rows: np.ndarray  # Of unit length.
    lengths: np.ndarray
    values: np.ndarray
    count: int
    reach: float

    @staticmethod
    def distances(lengths: np.ndarray, others: np.ndarray, cosines: np.ndarray) -> np.ndarray:
        return np.sqrt((lengths[:, None] ** 2 + others**2 - 2 * lengths[:, None] * others * cosines).clip(0))

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        unit = unit_rows(X)
        positions = most_similar(unit, self.rows, self.count)[0]
        cosines = np.einsum("ij,ikj->ik", unit, self.rows[positions])  # The search's own are only float32.
        distances = self.distances(np.linalg.norm(X, axis=1), self.lengths[positions], cosines)
        # A neighbour counts fully up to `reach`, and not at all from 1.25 times that.
        weights = (5 - 4 * distances / (self.reach or np.inf)).clip(0, 1)
        return np.asarray(np.einsum("ik,ikc->ic", weights, self.values[positions]) / self.count)


@dataclass(eq=False)
class WeightedSum(Stage, kind="weighted_sum"):
    branches: list[list[Stage]]
    weights: list[float]

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        terms = (weight * run(branch, X, domain) for weight, branch in zip(self.weights, self.branches, strict=True))
        return np.asarray(sum(terms))


def weighted_sum(branches: Sequence[list[Stage]], weights: Sequence[float]) -> list[Stage]:
    """The chain that sums these chains. Stages with which several of them begin are run only once."""
    groups: dict[int, list[int]] = {}
    for index, branch in enumerate(branches):
        # An empty branch is a group of its own.
        if branch:
            first_stage = id(branch[0])
        else:
            first_stage = -index
        groups.setdefault(first_stage, []).append(index)
    merged = []
    merged_weights = []
    for members in groups.values():
        first = branches[members[0]]
        if len(members) == 1:
            merged.append(first)
            merged_weights.append(float(weights[members[0]]))
        else:
            rest = weighted_sum([branches[index][1:] for index in members], [weights[index] for index in members])
            merged.append([first[0], *rest])
            merged_weights.append(1.0)
    if merged_weights == [1.0]:
        return merged[0]
    return [WeightedSum(merged, merged_weights)]


@dataclass(eq=False)
class ByDomain(Stage, kind="by_domain"):
    """One chain for the sources' rows, and another for the target's."""

    source: list[Stage]
    target: list[Stage]

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        is_target = domain == TARGET
        if is_target.all():
            return run(self.target, X, domain)
        outputs = [run(self.source, X[~is_target], domain[~is_target])]
        if is_target.any():
            outputs.append(run(self.target, X[is_target], domain[is_target]))
        sources_first = np.argsort(is_target, kind="stable")
        return np.asarray(np.vstack(outputs)[np.argsort(sources_first)])
