"""Means of small groups of similar rows, which stand in for the rows themselves."""

import numpy as np

_SPLIT_ROUNDS = 3


def group_means(X: np.ndarray, labels: np.ndarray, size: int) -> np.ndarray:
    """The means of disjoint groups of at least `size` near rows, each of one label as far as that has enough rows.

    There is no group if all rows together are too few.
    """
    is_scarce = np.bincount(labels)[labels] < size
    if 0 < is_scarce.sum() < size:
        # The nearest other rows fill up the group, and may leave their own label short in turn.
        distances = np.linalg.norm(X - X[is_scarce].mean(0), axis=1)
        is_scarce[np.argsort(np.where(is_scarce, -1, distances), kind="stable")[:size]] = True
        is_scarce |= np.bincount(labels[~is_scarce], minlength=labels.max() + 1)[labels] < size
    labels = np.where(is_scarce, -1, labels)
    parts = [X[labels == label] for label in np.unique(labels)]
    means = [mean for part in parts if len(part) >= size for mean in _halved(part, size)]
    return np.array(means, X.dtype).reshape(-1, X.shape[1])


def _halved(X: np.ndarray, size: int) -> list[np.ndarray]:
    """Cut across the direction of most spread, again and again. Unlike k-means, this leaves no group too small."""
    n_groups = len(X) // size
    mean = X.mean(0)
    if n_groups == 1:
        return [mean]
    centred = X - mean
    positions = centred @ centred[np.einsum("ij,ij->i", centred, centred).argmax()]
    for _ in range(_SPLIT_ROUNDS):
        positions = centred @ (np.sign(positions) @ centred)
    first, second = np.split(np.argsort(positions, kind="stable"), [len(X) * (n_groups // 2) // n_groups])
    return _halved(X[first], size) + _halved(X[second], size)
