"""Domains from arrays: in memory, or in npz, npy, mat and svmlight files."""

import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from wherry.base.sparse_reduction import is_sparse
from wherry.core.errors import InputError, listed, reading
from wherry.data.domain import Domain
from wherry.runtime.limits import require_memory, unpacked_size

RECIPE = "wherry_recipe"
CLASS_NAMES = "wherry_class_names"
CLASS_VECTORS = "wherry_class_vectors"
_LABEL_NAMES = ("y", "label", "labels", "gnd", "target")
# A line of svmlight starts with a label, then index:value.
SVMLIGHT_LINE = re.compile(r"(?m)^\s*[^\s,;#]+[ \t]+(qid:\d+\s+)?\d+:[-+.\deE]+(\s|$)")


def array_domain(name: str, X: Any, y: Any = None, ids: Any = None, *, first_row: int = 0) -> Domain:
    """Check a matrix and its labels. An array of images keeps its shape: some methods use it."""
    with reading(name, "an array of numbers", "Give one row per sample."):
        if is_sparse(X):
            X = scipy.sparse.csr_array(X)
        else:
            X = np.asarray(X)
        if X.dtype.kind == "c":
            raise ValueError("it holds complex numbers")
        if X.dtype.kind in "OV" and not all(
            isinstance(cell, Real | Decimal | np.bool_ | str | None) for cell in X.flat
        ):
            raise ValueError("it holds objects that are not numbers")
        if X.dtype not in (np.float32, np.float64) and not (X.dtype == np.uint8 and X.ndim > 2):
            fits_float32 = X.dtype.kind in "biuf" and X.dtype.itemsize <= 2
            X = X.astype(np.float32 if fits_float32 else np.float64)
    if X.ndim < 2 or 0 in X.shape:
        raise InputError(f"{name} has the shape {X.shape}. It needs one row per sample and one column per feature.")
    _require_finite(name, X, first_row)
    return Domain(name, X, per_row(name, "labels", y, X.shape[0]), per_row(name, "ids", ids, X.shape[0]))


def per_row(name: str, role: str, values: Any, n_rows: int) -> np.ndarray | None:
    if values is None:
        return None
    # A list goes through objects, or a NaN among texts would become the class "nan".
    if isinstance(values, list | tuple):
        vector = np.array(values, object)
    else:
        vector = np.asarray(values)
    if vector.size != n_rows or max(vector.shape, default=1) != n_rows:
        raise InputError(f"{name} has {n_rows:,} rows, but {role} of the shape {vector.shape}. Give one per row.")
    if vector.dtype.kind == "S":
        return vector.ravel().astype(str)
    return vector.ravel()


def _require_finite(name: str, X: Any, first_row: int) -> None:
    if is_sparse(X):
        values = X.data
    else:
        values = X
    if not values.size or (np.isfinite(values.min()) and np.isfinite(values.max())):
        return
    first = int(np.isfinite(values).argmin())
    if is_sparse(X):
        row, column = (axis[first] for axis in X.tocoo().coords)
    else:
        row, column = divmod(first, X[0].size)
    raise InputError(
        f"{name}, row {first_row + row}, column {column} (both counted from 0) holds {values.flat[first]}, "
        "not a finite number. Fill in the value or remove the row."
    )


def read_npy(path: Path) -> Domain:
    """An npy file holds one array, so labels stand beside it: `a_X.npy` with `a_y.npy`, `a.npy` with `a_labels.npy`."""
    stems = [re.sub(r"(?<![^\W_])[xX](?![^\W_])", letter, path.stem) for letter in "yY"]
    stems += [re.sub("^X", letter, path.stem) for letter in "yY"]
    stems += [path.stem.replace("features", "labels"), *(path.stem + end for end in ("_y", "_labels", ".labels"))]
    for other in map(path.with_stem, stems):
        if other != path and other.is_file():
            return array_domain(str(path), _load_npy(path), _load_npy(other))
    return array_domain(str(path), _load_npy(path), None)


def _load_npy(path: Path) -> np.ndarray:
    with reading(path, "an npy file", "Save it with numpy.save, as numbers or text: objects are not loaded."):
        return np.load(path, mmap_mode="r")


def read_npz(path: Path, chosen: list[str]) -> Domain:
    hint = "Save it with numpy.savez, as numbers or text (astype(str)): objects are not loaded."
    with reading(path, "an npz file", hint), np.load(path) as file:
        require_memory(unpacked_size(path), f"Reading {path}", "Give fewer rows.")
        variables = dict(file)
    return _from_variables(path, variables, chosen)


def read_mat(path: Path, chosen: list[str]) -> Domain:
    import pymatreader

    with reading(path, "a MATLAB file"):
        variables = pymatreader.read_mat(path)
    return _from_variables(path, dict(_flattened(variables)), chosen)


def _flattened(variables: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The fields of a struct come under names such as data.X."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            yield prefix + name, value


def _from_variables(path: Path, variables: Mapping[str, Any], chosen: list[str]) -> Domain:
    """`chosen` names the features and maybe the labels, as typed after the file's name and a colon."""
    unknown = [name for name in chosen if name not in variables]
    if unknown:
        raise InputError(f"{path} holds no {listed(unknown)}. It holds {listed(variables)}.")
    shapes = {name: _shape(value) for name, value in variables.items()}
    matrices = [name for name, shape in shapes.items() if sum(side > 1 for side in shape) > 1]
    called_x = [name for name in variables if name.lower() == "x"]
    outside_structs = [name for name in matrices if "." not in name]
    fields_called_x = [name for name in matrices if name.lower().endswith(".x")]
    candidates = chosen[:1] or called_x or outside_structs or fields_called_x or matrices
    if len(candidates) != 1:
        raise InputError(
            f"{path} holds {listed(variables) or 'nothing'}, and it is unclear which are the features. "
            f"Call them X and y, or name them after the file: {path.name}:FEATURES,LABELS"
        )
    features = candidates[0]
    X = variables[candidates[0]]
    by_lower = {name.lower(): name for name in variables if name != features}
    struct, dot, own_name = features.lower().rpartition(".")
    usual = [struct + dot + name for name in (own_name.replace("x", "y", 1), *_LABEL_NAMES)]
    named = [by_lower[name] for name in usual if name in by_lower]
    labels = next(iter(chosen[1:] + named), None)
    if path.suffix.lower() == ".mat" and len(shapes[features]) < 2:  # The reader squeezes a single row.
        if labels and np.size(variables[labels]) > 1:
            X = np.reshape(X, (-1, 1))
        else:
            X = np.reshape(X, (1, -1))
    y = None
    if labels is not None:
        y = variables[labels]
    shape = _shape(X)
    if y is not None and len(shape) == 2 and shape[0] != np.size(y) == shape[1]:
        X = X.T  # MATLAB code often keeps samples in columns.
    domain = array_domain(f"{path}:{features}" if chosen else str(path), X, y, variables.get("ids"))
    hint = f"It holds {listed(variables)}. Name the labels' variable after the file: {path.name}:{features},LABELS"
    return replace(
        domain, recipe=recipe_in(variables), class_vectors=_class_vectors(variables, domain), label_hint=hint
    )


def recipe_in(variables: Mapping[str, Any]) -> str | None:
    if RECIPE not in variables:
        return None
    return str(variables[RECIPE])


def _class_vectors(variables: Mapping[str, Any], domain: Domain) -> dict[str, np.ndarray] | None:
    """None also if the features have been cut or widened since `embed` wrote them."""
    names = np.ravel(variables.get(CLASS_NAMES, [])).tolist()
    if _shape(variables.get(CLASS_VECTORS)) != (len(names), domain.X.shape[1]):
        return None
    return dict(zip(names, variables[CLASS_VECTORS], strict=True))


def _shape(value: Any) -> tuple[int, ...]:
    if hasattr(value, "shape"):
        return tuple(value.shape)
    if not isinstance(value, list):
        return ()
    return (len(value),)


def parse_svmlight(text: str, path: Path) -> Domain:
    """Indexes are taken as they are. A guess at their base, file by file, would shift one domain's columns."""
    from sklearn.datasets import load_svmlight_file

    lines = []
    for number, whole in enumerate(text.splitlines(), 1):
        line = whole.split("#")[0].split()
        if line:
            lines.append((number, line))
    if not lines:
        raise InputError(f"{path} is empty. It needs one line per sample: a label, then index:value pairs.")
    # Labels stay text, so that +1 keeps its sign. Some sets add a second value after a semicolon.
    labels = [None if ":" in line[0] else line[0].split(";")[0] for _, line in lines]
    bodies = [" ".join(["0", *line[label is not None :]]) for (_, line), label in zip(lines, labels, strict=True)]

    def load(part: list[str]) -> Any:
        return load_svmlight_file(io.BytesIO("\n".join(part).encode()), zero_based=True)[0]

    try:
        X = load(bodies)
    except ValueError, OverflowError:
        for (number, _), body in zip(lines, bodies, strict=True):  # The library does not say where.
            with reading(f"{path}, line {number},", "svmlight", "Write a label, then index:value in rising order."):
                load([body])
        raise
    return replace(array_domain(str(path), X, labels), open_ended=True)
