"""The two discrepancies of Peng et al. 2019, for NumPy arrays and torch tensors alike."""

import math
from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np
from array_api_compat import array_namespace, is_torch_array

from wherry.core.errors import InputError
from wherry.numerics.kernels import Array

_MAX_MONOMIALS = 10**8


def moment_distance(
    sources: Sequence[Array] | Array,
    target: Array | None = None,
    *,
    order: int = 2,
    source_target: bool = True,
    source_source: bool = True,
) -> Array:
    """MD² = Σ_k [ mean over i of ‖E Xᵢᵏ − E X_Tᵏ‖ + mean over i < j of ‖E Xᵢᵏ − E Xⱼᵏ‖ ], for k up to `order`.

    Powers are taken element by element. Tensors keep their gradients.

    Parameters
    ----------
    sources
        One matrix of rows, or a list of them.
    target
        A matrix with the same columns.
    order
        The highest power.
    source_target
        Whether to count the first part, between each source and the target.
    source_source
        Whether to count the second, between pairs of sources.

    Examples
    --------
    >>> import numpy as np
    >>> from wherry import moment_distance
    >>> float(moment_distance(np.zeros((5, 4)), np.ones((5, 4))))
    4.0
    """
    if getattr(sources, "ndim", 0) == 2:
        sources = [sources]
    else:
        sources = list(sources)
    domains = list(sources)
    if target is not None:
        domains.append(target)
    domains = _matrices(domains, order)
    xp = array_namespace(*domains)
    moments = [xp.stack([xp.mean(X**k, axis=0) for k in range(1, order + 1)]) for X in domains]
    source_moments = moments[: len(sources)]
    with_target = []
    if source_target and target is not None:
        with_target = [(source, moments[-1]) for source in source_moments]
    among_sources = []
    if source_source:
        among_sources = list(combinations(source_moments, 2))
    total = 0 * xp.sum(moments[0])  # A zero of the arrays' own type.
    for pairs in (with_target, among_sources):
        if pairs:
            differences = xp.stack([first - second for first, second in pairs])
            total = total + xp.sum(xp.linalg.vector_norm(differences, axis=-1)) / len(pairs)
    return total


def cross_moment_divergence(first: Array, second: Array, order: int = 2) -> Array:
    """The sum, over all monomials of total degree `order`, of the absolute difference of their means.

    Parameters
    ----------
    first
        A matrix of rows.
    second
        Another with the same columns.
    order
        The monomials' degree. There may be 100 million of them at most.

    Examples
    --------
    >>> import numpy as np
    >>> from wherry import cross_moment_divergence
    >>> float(cross_moment_divergence(np.zeros((5, 2)), np.ones((5, 2))))  # x², xy and y² each differ by 1.
    3.0
    """
    first, second = _matrices([first, second], order)
    xp = array_namespace(first, second)
    width = first.shape[1]
    count = math.comb(width + order - 1, order)
    if count > _MAX_MONOMIALS:
        raise InputError(f"{width:,} features have {count:,} monomials of degree {order}; the limit is 100 million.")
    if order == 1:
        return xp.sum(xp.abs(xp.mean(first, axis=0) - xp.mean(second, axis=0)))
    total = 0
    # A monomial is a rising list of columns. With all but its last two fixed, one product gives all the means.
    for fixed in combinations_with_replacement(range(width), order - 2):
        start = max(fixed, default=0)
        means = [
            (X[:, start:] * xp.prod(X[:, list(fixed)], axis=1, keepdims=True)).T @ X[:, start:] / X.shape[0]
            for X in (first, second)
        ]
        total = total + xp.sum(xp.triu(xp.abs(means[0] - means[1])))
    return total


def _matrices(domains: Sequence[Array], order: int) -> list[Array]:
    matrices = [X if is_torch_array(X) else np.asarray(X, float) for X in domains]
    if order < 1:
        raise InputError(f"order is {order}; it must be at least 1.")
    if not matrices or any(X.ndim != 2 or not len(X) or X.shape[1] != matrices[0].shape[1] for X in matrices):
        shapes = [tuple(X.shape) for X in matrices]
        raise InputError(f"The domains have the shapes {shapes}. Each needs rows, and all the same number of columns.")
    return matrices
