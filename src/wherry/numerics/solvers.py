"""Kernel least squares, β = ((B + UᵀU) K + ηI)⁻¹ Y, factored once for a sparse B and updated for any thin U."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from operator import matmul

import numpy as np
from array_api_compat import array_namespace
from scipy import linalg, sparse
from sklearn.utils import gen_batches

from wherry.numerics.kernels import Array, rbf_kernel
from wherry.runtime.devices import offload
from wherry.runtime.progress import track

_BLOCK_ROWS = 4096
_STRIP_COLUMNS = 256
_PIVOT_TOLERANCE = 1e-5


class KernelSolver(ABC):
    """The rows' scores are `basis @ coefficients`."""

    basis: np.ndarray

    @abstractmethod
    def _solve(self, sides: sparse.csr_array, projected: np.ndarray) -> np.ndarray:
        """Coefficients without U, for the right-hand sides `sides.T`; `projected` is `sides @ basis`."""

    @abstractmethod
    def expansion(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centres and weights that score any row z as `rbf_kernel(z, centres) @ weights`."""

    def solve(self, targets: sparse.csr_array) -> np.ndarray:
        """The coefficients without U. `targets` is Yᵀ."""
        return self._solve(targets, self._project(targets))

    def penalise(self, coefficients: np.ndarray, U: sparse.csr_array) -> np.ndarray:
        """Turn coefficients without U into those with it, by Woodbury's identity."""
        projected = self._project(U)
        response = self._solve(U, projected)
        projected = projected.astype(np.float64)
        correction = np.linalg.solve(np.eye(U.shape[0]) + projected @ response, projected @ coefficients)
        return np.asarray(coefficients - response @ correction.astype(response.dtype))

    def labels(self, coefficients: np.ndarray, first_row: int) -> np.ndarray:
        """The best class of each row from `first_row` on."""
        rows = self.basis[first_row:]
        blocks = gen_batches(len(rows), _BLOCK_ROWS)
        return np.concatenate([offload(matmul, rows[block], coefficients).argmax(1) for block in blocks])

    def _project(self, sides: sparse.csr_array) -> np.ndarray:
        return np.asarray(sides.astype(self.basis.dtype) @ self.basis)


class ExactSolver(KernelSolver):
    """The whole N x N kernel, and one LU factorisation."""

    def __init__(self, Z: np.ndarray, B: sparse.csr_array, ridge: float) -> None:
        self._centres = Z
        self.basis = offload(rbf_kernel, Z, Z)
        system = B.astype(Z.dtype) @ self.basis
        system.flat[:: len(Z) + 1] += ridge
        # The transpose is in LAPACK's layout, so it is factored in place.
        self._factors = linalg.lu_factor(system.T, overwrite_a=True, check_finite=False)

    def _solve(self, sides: sparse.csr_array, projected: np.ndarray) -> np.ndarray:
        dense = sides.astype(self.basis.dtype).toarray().T
        return np.asarray(linalg.lu_solve(self._factors, dense, trans=1, check_finite=False))

    def expansion(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._centres, coefficients


class LandmarkSolver(KernelSolver):
    """Nyström's K ≈ φφᵀ on a few landmarks, which leaves the small system φᵀBφ + ηI. `rows_of` gives slices of Z."""

    def __init__(
        self, rows_of: Callable[[slice], np.ndarray], B: sparse.csr_array, ridge: float, landmarks: np.ndarray
    ) -> None:
        self._centres, self._whitening = nystroem_map(landmarks)
        n_rows = B.shape[0]
        dtype = landmarks.dtype
        self.basis = np.empty((n_rows, len(self._centres)), dtype)
        with track("Comparing with landmarks", n_rows) as advance:
            for rows in gen_batches(n_rows, _BLOCK_ROWS):
                Z = rows_of(rows).astype(dtype, copy=False)
                self.basis[rows] = offload(_whitened_kernel, Z, self._centres, self._whitening)
                advance(len(Z))
        B = B.astype(dtype)
        system = ridge * np.eye(len(self._centres))
        with track("Solving", n_rows) as advance:
            for rows in gen_batches(n_rows, _BLOCK_ROWS):
                system += offload(_lower_product, self.basis[rows], B[rows] @ self.basis)
                advance(rows.stop - rows.start)
        self._factors = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)

    def _solve(self, sides: sparse.csr_array, projected: np.ndarray) -> np.ndarray:
        return np.asarray(linalg.cho_solve(self._factors, projected.T, check_finite=False), self.basis.dtype)

    def expansion(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._centres, self._whitening.astype(np.float64) @ coefficients


def nystroem_map(landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and an upper triangular W, for which φ = rbf_kernel(Z, centres) @ W has φφᵀ ≈ K."""
    # Pivoting drops the landmarks that others already explain, which keeps φ accurate in float32.
    precise = landmarks.astype(np.float64)
    kernel = rbf_kernel(precise, precise)
    root, pivots, rank, _ = linalg.lapack.dpstrf(kernel.T, tol=_PIVOT_TOLERANCE, lower=1, overwrite_a=1)
    whitening = linalg.lapack.dtrtri(np.tril(root[:rank, :rank]), lower=1)[0].T
    return landmarks[pivots[:rank] - 1], whitening.astype(landmarks.dtype)


def _whitened_kernel(Z: Array, centres: Array, whitening: Array) -> Array:
    kernel = rbf_kernel(Z, centres)
    for strip in reversed(
        list(gen_batches(kernel.shape[1], _STRIP_COLUMNS))
    ):  # Right to left, so that it works in place.
        kernel[:, strip] = kernel[:, : strip.stop] @ whitening[: strip.stop, strip]
    return kernel


def _lower_product(A: Array, B: Array) -> Array:
    """The lower half of AᵀB. That is enough for a symmetric system."""
    product = array_namespace(A).zeros((A.shape[1], A.shape[1]), dtype=A.dtype, device=A.device)
    for strip in gen_batches(A.shape[1], _STRIP_COLUMNS):
        product[strip, : strip.stop] = A[:, strip].T @ B[:, : strip.stop]
    return product
