"""The forms in which Python callers give samples and labels."""

import os
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from wherry.base.row_arguments import source_labels
from wherry.data.pixels import SUFFIXES
from wherry.data.table_typed import is_frame

_SCREENED_STRINGS = 100


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def is_paths(given: Any) -> bool:
    return isinstance(given, list | tuple | np.ndarray) and len(given) > 0 and is_path(given[0])


def is_strings(given: Any) -> bool:
    """Whether this is a list, a vector or a Series that begins with some strings."""
    is_vector = isinstance(given, list | tuple) or len(getattr(given, "shape", ())) == 1
    return is_vector and any(isinstance(value, str) for value in islice(given, _SCREENED_STRINGS))


def is_texts(given: Any) -> bool:
    """Whether these strings are free text: some have several words, and most name no file."""
    if not is_strings(given):
        return False
    head = [value for value in islice(given, _SCREENED_STRINGS) if isinstance(value, str)]
    phrases = [value for value in head if " " in value or not value.isascii()]
    n_files = sum(os.path.splitext(value)[1].lower() in SUFFIXES or os.path.isfile(value) for value in head)
    return bool(phrases) and n_files < len(head) / 2


def has_no_rows(given: Any) -> bool:
    return getattr(given, "shape", ())[:1] == (0,) or (isinstance(given, list) and not given)


def is_pair(given: Any) -> bool:
    """Whether this is (samples, labels), and not two rows, two paths or two sources."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    samples, labels = given
    if isinstance(samples, tuple) and is_pair(samples):
        return False
    if isinstance(given, list) and is_frame(samples) and getattr(labels, "shape", ())[1:] > (1,):
        return False
    has_rows = isinstance(samples, list | tuple) and all(np.ndim(row) > 0 for row in samples[:1])
    is_matrix = len(getattr(samples, "shape", ())) > 1
    if not (is_path(samples) or is_paths(samples) or is_texts(samples) or is_frame(samples) or is_matrix or has_rows):
        return False
    if isinstance(labels, list | tuple) and all(np.ndim(label) == 0 for label in labels[:2]):
        return not is_frame(labels)
    shape = getattr(labels, "shape", None)
    if isinstance(labels, pa.Array | pa.ChunkedArray):
        shape = (len(labels),)
    return labels is None or (shape is not None and shape[1:] in ((), (1,))) or from_one_hot(labels) is not None


def from_one_hot(labels: Any) -> np.ndarray | None:
    """The classes of a matrix with one 1 in each row: its columns' names or positions. None for anything else."""
    is_rows = isinstance(labels, list) and bool(labels) and isinstance(labels[0], list)
    shape: Any = (len(labels), len(labels[0])) if is_rows else getattr(labels, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return None
    try:
        return source_labels(labels, np.ones(shape[0], bool))
    except ValueError, TypeError:  # Not one-hot; or a frame whose missing values cannot be compared with 1.
        return None
