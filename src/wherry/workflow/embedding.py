"""`embed`: frozen features of images, for use here or elsewhere."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wherry.core.errors import InputError, InputWarning
from wherry.core.image_settings import ImageSettings
from wherry.core.version import __version__
from wherry.data.arrays import CLASS_NAMES, CLASS_VECTORS, RECIPE
from wherry.data.reader import Reader
from wherry.runtime.processes import is_first_process
from wherry.storage.files import PathLike, replacing
from wherry.storage.outputs import require_replaceable
from wherry.workflow.class_names import with_class_vectors
from wherry.workflow.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Embedding:
    """The frozen features of the images that could be read.

    Attributes
    ----------
    X : array of shape (images, features)
        The features.
    y : array or None
        The labels, if the images have any.
    ids : array
        Each image's path within its folder, or as it was listed.
    skipped : list of dicts
        The `path` and the `reason` of each image that could not be read.
    """

    X: np.ndarray
    y: np.ndarray | None
    ids: np.ndarray
    skipped: list[dict[str, str]]


def embed(
    images: Any, *, out: PathLike | None = None, settings: ImageSettings | None = None, device: str = "auto"
) -> Embedding:
    """Compute the frozen features of images. It needs the extra `deep`, and downloads the backbone on first use.

    Parameters
    ----------
    images
        A folder, a list file, or a list of image files.
    out
        An npz file to write, which `label` reads as a source or a target.
    settings
        The backbone, and how images reach it.
    device
        auto, cpu, cuda, cuda:N or mps. auto uses a CUDA GPU if there is one.

    Returns
    -------
    Embedding
        The features, labels and ids.

    Examples
    --------
    >>> import wherry
    >>> from PIL import Image
    >>> for colour in ("red", "blue"):
    ...     Image.new("RGB", (64, 64), colour).save(f"{colour}.png")
    >>> len(wherry.embed(["red.png", "blue.png"], out="features.npz").X)
    2
    """
    if out and Path(out).suffix.lower() != ".npz":
        raise InputError(f"{out} must end in .npz, so that it can be read again as such.")
    reader = Reader()
    domain = reader.read(images, "the images")
    if not domain.is_images:
        raise InputError(f"{domain.name} holds features already. Give an image folder, or a list of images.")
    require_replaceable([out] if out else [], reader.paths)
    inputs = Inputs(images=settings or ImageSettings(), device=device)
    rows = inputs.rows(domain)
    kept = domain.take(rows.readable)
    if out:
        kept = with_class_vectors(kept, inputs, reader.notes)
    labels = []
    if kept.y is not None:
        labels = ["" if label is None else str(label) for label in kept.y]
    found = Embedding(rows.X, np.array(labels) if any(labels) else None, kept.row_ids, rows.skipped)
    for note in (*reader.notes, *rows.notes):
        warnings.warn(note, InputWarning, stacklevel=2)
    if out and is_first_process():
        arrays: dict[str, Any] = {"wherry_version": __version__, "X": found.X, "y": found.y, "ids": found.ids}
        arrays[RECIPE] = rows.domain.recipe
        if kept.class_vectors:
            arrays[CLASS_NAMES] = list(kept.class_vectors)
            arrays[CLASS_VECTORS] = list(kept.class_vectors.values())
        with replacing(out) as (draft,), draft.open("wb") as file:
            np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
    return found
