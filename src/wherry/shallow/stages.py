"""A fitted method is a chain of these steps. Their kinds and fields are part of the model file's format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import softmax

from wherry.core.model_file import State
from wherry.numerics.kernels import rbf_kernel, unit_rows


class Stage(ABC):
    kinds: ClassVar[dict[str, type["Stage"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str) -> None:
        cls.kind, Stage.kinds[kind] = kind, cls

    @abstractmethod
    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray: ...


def run(stages: Sequence[Stage], X: np.ndarray, domain: np.ndarray) -> np.ndarray:
    for stage in stages:
        X = stage(X, domain)
    return X


def to_states(stages: Sequence[Stage]) -> list[State]:
    return [{"kind": stage.kind, **vars(stage)} for stage in stages]


def from_states(states: list[State]) -> list[Stage]:
    return [Stage.kinds[state["kind"]](**{k: v for k, v in state.items() if k != "kind"}) for state in states]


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
        return np.asarray(X @ self.weights.astype(X.dtype, copy=False) + self.bias)


@dataclass(eq=False)
class UnitRows(Stage, kind="unit_rows"):
    """Rows of length 1. A last coordinate of `lift`, if not 0, turns a row's length into a direction first."""

    lift: float = 0.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return unit_rows(np.hstack([X, np.full_like(X[:, :1], self.lift)]) if self.lift else X)


@dataclass(eq=False)
class KernelExpansion(Stage, kind="rbf_expansion"):
    centres: np.ndarray
    weights: np.ndarray

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return np.asarray(rbf_kernel(X, self.centres.astype(X.dtype)) @ self.weights)


@dataclass(eq=False)
class Softmax(Stage, kind="softmax"):
    sharpness: float = 1.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(self.sharpness * X, axis=1))
