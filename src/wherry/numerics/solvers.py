"""Kernel least squares, β = ((B + UᵀU) K + ηI)⁻¹ Y, factored once for a sparse B and updated for any thin U."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import linalg, sparse
from sklearn.utils import gen_batches

from wherry.core.limits import require_memory
from wherry.core.progress import step
from wherry.numerics.kernels import rbf_kernel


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

    def _project(self, sides: sparse.csr_array) -> np.ndarray:
        return np.asarray(sides.astype(self.basis.dtype) @ self.basis)


class ExactSolver(KernelSolver):
    """The whole N x N kernel, and one LU factorisation."""

    def __init__(self, Z: np.ndarray, B: sparse.csr_array, ridge: float) -> None:
        require_memory(2.2 * Z.itemsize * len(Z) ** 2, f"The exact solver on {len(Z):,} rows", "Set solver=landmarks.")
        self._centres, self.basis = Z, rbf_kernel(Z, Z)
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
    """Nyström's K ≈ φφᵀ on r landmarks, which leaves the r x r system φᵀBφ + ηI."""

    def __init__(self, Z: np.ndarray, B: sparse.csr_array, ridge: float, landmarks: np.ndarray) -> None:
        job = f"{len(Z):,} rows with {len(landmarks):,} landmarks"
        require_memory(Z.itemsize * len(landmarks) * (len(Z) + 8 * len(landmarks)), job, "Lower n_landmarks.")
        # Pivoting drops the landmarks that others already explain, which keeps φ accurate in float32.
        kernel = rbf_kernel(*2 * [landmarks.astype(np.float64)])
        root, pivots, rank, _ = linalg.lapack.dpstrf(kernel.T, tol=1e-5, lower=1, overwrite_a=1)
        self._centres = landmarks[pivots[:rank] - 1]
        self._whitening = linalg.lapack.dtrtri(np.tril(root[:rank, :rank]), lower=1)[0].astype(Z.dtype)
        triangular_product = linalg.get_blas_funcs("trmm", [Z])
        with step("Solving on landmarks", 2 * len(Z)) as advance:
            kernel = rbf_kernel(Z, self._centres)
            self.basis = triangular_product(1, self._whitening, kernel.T, lower=1, overwrite_b=1).T
            advance(len(Z))
            B, system = B.astype(Z.dtype), ridge * np.eye(rank)
            for rows in gen_batches(len(Z), 4096):
                weighted = B[rows] @ self.basis
                for strip in gen_batches(rank, 256):  # The system is symmetric: its lower half is enough.
                    system[strip, : strip.stop] += self.basis[rows, strip].T @ weighted[:, : strip.stop]
                advance(len(weighted))
        self._factors = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)

    def _solve(self, sides: sparse.csr_array, projected: np.ndarray) -> np.ndarray:
        return np.asarray(linalg.cho_solve(self._factors, projected.T, check_finite=False), self.basis.dtype)

    def expansion(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._centres, self._whitening.T.astype(np.float64) @ coefficients
