"""The functions of rows that stages share, as in `wherry.numerics`."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from wherry.export.graph import Value, where


def softmax(scores: Value) -> Value:
    return scores.apply("Softmax", axis=1)


def normalised(scores: Value) -> Value:
    return scores / scores.row_sums()


def lengths(X: Value) -> Value:
    return (X * X).row_sums().apply("Sqrt")


def unit_rows(X: Value) -> Value:
    length = lengths(X)
    return X / where(length > 0, length, 1.0)


def squared_distances(X: Value, centres: np.ndarray) -> Value:
    squares = np.einsum("ij,ij->i", centres, centres, dtype=np.float64)
    return ((X * X).row_sums() + squares - 2 * (X @ centres.T)).apply("Relu")


def weighted_sum(values: Sequence[Value], weights: Sequence[float]) -> Value:
    return reduce(Value.__add__, (weight * value for value, weight in zip(values, weights, strict=True)))


def constant_column(like: Value, value: float) -> Value:
    """One entry for each row of `like`, even where that holds NaN."""
    return like.columns(0, 1).apply("IsNaN").astype(np.float64) * 0 + value
