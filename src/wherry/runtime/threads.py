"""Small problems run faster on one thread: NumPy and SciPy each keep a BLAS pool, and the idle one spins."""

import sys
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np  # noqa: F401 (this loads its BLAS)
from threadpoolctl import ThreadpoolController


def _controller() -> ThreadpoolController:
    """It finds only the pools that are loaded. scikit-learn, which a fit imports, loads SciPy's and OpenMP's."""
    return _controller_for("sklearn" in sys.modules)


@cache
def _controller_for(has_sklearn: bool) -> ThreadpoolController:
    return ThreadpoolController()


def only_numpy_threads() -> AbstractContextManager[object]:
    """For loops that alternate NumPy's large products with SciPy's tiny ones, as L-BFGS does."""
    paths = [pool["filepath"] for pool in _controller().info() if "scipy.libs" in pool["filepath"]]
    if paths:
        return _controller().select(filepath=paths).limit(limits=1)
    return nullcontext()


def blas_threads() -> int:
    """As many as the machine, the environment and any enclosing limit allow."""
    return max((pool["num_threads"] for pool in _controller().select(user_api="blas").info()), default=1)


def one_thread_if(is_small: bool) -> AbstractContextManager[object]:
    if is_small:
        return _controller().limit(limits=1, user_api="blas")
    return nullcontext()


def one_openmp_thread() -> AbstractContextManager[object]:
    """scikit-learn's k-means sums in an order that depends on its threads."""
    return _controller().limit(limits=1, user_api="openmp")
