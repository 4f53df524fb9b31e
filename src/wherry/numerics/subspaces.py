"""Principal directions, and the geodesic flow between two sets of them."""

import numpy as np
from scipy import linalg

from wherry.numerics.classes import class_means

# Up to this size the Gram matrix is decomposed directly; past it, iterating on thin blocks is faster.
_DIRECT_SIZE = 1000
# A variance this far below the largest is rounding noise in float32.
_RANK_TOLERANCE = 1e-5
_WITHIN_RIDGE = 0.05  # Of the mean variance.
_OVERSAMPLING = 12  # Further columns in a Lanczos block, which speed up the convergence of the last wanted ones.


def principal_directions(X: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns along which the centred rows vary most; fewer than `count` if the rank is lower."""
    centred = X - X.mean(0, dtype=np.float64).astype(X.dtype)
    largest = max(centred.max(), -centred.min())
    if not 1e-4 < largest < 1e4:  # Fourth powers must stay within float32's range.
        centred /= largest or 1
    centred = centred.astype(np.float32, copy=False)
    count = min(count, *centred.shape)
    eigenpairs = None
    if min(centred.shape) > _DIRECT_SIZE:
        eigenpairs = _block_lanczos(centred, count)
    variances, directions = eigenpairs or _from_gram(centred, count)
    kept = directions[:, variances > _RANK_TOLERANCE * variances.max()][:, ::-1]
    return np.linalg.qr(kept.astype(np.float64))[0]


def _from_gram(X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The top eigenvalues of XᵀX and vectors along their eigenvectors, from the smaller of XᵀX and XXᵀ."""
    if X.shape[0] < X.shape[1]:
        values, row_vectors = _top_eigenpairs(X @ X.T, count)
        return values, X.T @ row_vectors
    return _top_eigenpairs(X.T @ X, count)


def _top_eigenpairs(gram: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    top = (len(gram) - count, len(gram) - 1)
    return linalg.eigh(gram.T, subset_by_index=top, overwrite_a=True, check_finite=False)


def _block_lanczos(X: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """The top eigenpairs of XᵀX, or None once the direct way is cheaper.

    It runs until the residuals are small. Real spectra are flat, and a fixed number of passes, as in
    randomised PCA, moves accuracies by whole points.
    """
    width = count + _OVERSAMPLING
    block = np.linalg.qr(X[:width].T)[0]
    basis = image = np.empty((X.shape[1], 0), X.dtype)
    while basis.shape[1] + width <= min(X.shape) // 2:
        product = ((X @ block).T @ X).T
        basis = np.hstack([basis, block])
        image = np.hstack([image, product])
        values, mix = np.linalg.eigh(basis.T @ image)
        values = values[-count:]
        mix = mix[:, -count:]
        vectors = basis @ mix
        residuals = np.linalg.norm(image @ mix - vectors * values, axis=0)
        if basis.shape[1] > width and residuals.max() <= 1e-4 * values[0] + 3e-6 * values[-1]:
            return values, vectors
        block = product
        for _ in range(2):  # Once is not enough where the product lies almost within the basis.
            block = np.linalg.qr(block - basis @ (basis.T @ block))[0]
    return None


def geodesic_flow_root(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """R, of 2d columns, with RRᵀ = G = ∫ Φ(t)Φ(t)ᵀ dt along the geodesic between two d-dimensional subspaces.

    The rows x R have the inner products of √G x. In the plane of each principal angle θ, G's eigenvectors are
    the bisector and its normal, with the eigenvalues (1 ± sin θ / θ) / 2.
    """
    left, cosines, right = np.linalg.svd(source.T @ target)
    start = source @ left
    away = target @ right.T - start * cosines
    sines = np.linalg.norm(away, axis=0)
    away /= np.where(sines > 1e-10, sines, np.inf)  # A zero angle has no second direction.
    angles = np.arctan2(sines, cosines)
    cos = np.cos(angles / 2)
    sin = np.sin(angles / 2)
    sinc = np.sinc(angles / np.pi)
    bisectors = start * cos + away * sin
    normals = away * cos - start * sin
    return np.hstack([bisectors * np.sqrt((1 + sinc) / 2), normals * np.sqrt((1 - sinc) / 2)])


def scatter(X: np.ndarray) -> np.ndarray:
    """XᵀHX: the sum of the centred rows' outer products."""
    centred = X - X.mean(0)
    return np.asarray(centred.T @ centred)


def class_scatters(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The parts of `scatter` between the classes and within them."""
    mean = X.mean(0)
    offsets = np.array([np.sqrt(np.sum(y == c)) * (X[y == c].mean(0) - mean) for c in np.unique(y)], X.dtype)
    between = offsets.T @ offsets
    return between, scatter(X) - between


def within_class_whitening(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of the classes that have rows, and a matrix that whitens their shared, slightly shrunk covariance."""
    codes = np.unique(y, return_inverse=True)[1]
    X = X.astype(np.float64)
    means = class_means(X, codes, int(codes.max()) + 1)
    residuals = X - means[codes]
    within = residuals.T @ residuals / len(X)
    within += (_WITHIN_RIDGE * np.trace(within) / len(within) + 1e-9) * np.eye(len(within))
    return means, np.linalg.inv(np.linalg.cholesky(within)).T


def top_generalised(gain: np.ndarray, cost: np.ndarray | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest λ of gain·v = λ cost·v, falling, and their v with vᵀ cost v = 1. Those with no gain are left out.

    A `cost` of None is the identity.
    """
    top = (max(0, len(gain) - count), len(gain) - 1)
    values, vectors = linalg.eigh(gain, cost, subset_by_index=top, check_finite=False)
    if values[-1] <= 0:
        return np.ones(1), vectors[:, -1:]
    kept = np.flatnonzero(values > np.finfo(values.dtype).eps * values[-1])[::-1]
    return values[kept], vectors[:, kept]
