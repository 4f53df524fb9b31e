"""Prediction through LightGBM's C interface.

Its Python package imports scikit-learn, pandas and SciPy, which takes a second, and its checks cost more for a single
row than the trees do.
"""

import ctypes
import weakref
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np

_FLOAT64 = 1  # C_API_DTYPE_FLOAT64
_PROBABILITIES = 0  # C_API_PREDICT_NORMAL


class Booster:
    """Trees in LightGBM's text form, ready to predict."""

    def __init__(self, text: bytes) -> None:
        library = _library()
        self._handle = ctypes.c_void_p()
        _check(library.LGBM_BoosterLoadModelFromString(text, ctypes.byref(ctypes.c_int()), ctypes.byref(self._handle)))
        weakref.finalize(self, library.LGBM_BoosterFree, self._handle).atexit = False
        n_outputs = ctypes.c_int()
        _check(library.LGBM_BoosterGetNumClasses(self._handle, ctypes.byref(n_outputs)))
        self._n_outputs = n_outputs.value

    def predict(self, X: np.ndarray) -> np.ndarray:
        """One column per class, or a single one for the second of two. Callers spread rows over their own threads."""
        X = np.ascontiguousarray(X, np.float64)
        found = np.empty((len(X), self._n_outputs))
        rows = (ctypes.c_void_p(X.ctypes.data), _FLOAT64, *X.shape, True)  # True: row by row.
        iterations = (0, -1)  # From the first, all.
        output = (ctypes.byref(ctypes.c_int64()), ctypes.c_void_p(found.ctypes.data))
        predict = _library().LGBM_BoosterPredictForMat
        _check(predict(self._handle, *rows, _PROBABILITIES, *iterations, b"num_threads=1 verbosity=-1", *output))
        return found


@cache
def _library() -> ctypes.CDLL:
    package = find_spec("lightgbm")
    paths = []
    if package and package.origin:
        paths = list(Path(package.origin).parent.glob("*/lib_lightgbm.*"))
    if len(paths) == 1:
        library = ctypes.CDLL(str(paths[0]))
    else:  # Not laid out as the wheels are, so only the package knows the place.
        from lightgbm.basic import _LIB as library  # type: ignore[attr-defined]
    library.LGBM_GetLastError.restype = ctypes.c_char_p
    return library


def _check(status: int) -> None:
    if status:
        raise ValueError(f"LightGBM: {_library().LGBM_GetLastError().decode(errors='replace')}")
