"""A label and a confidence for each sample."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from wherry.base.predictor import Predictor
from wherry.storage.files import PathLike, replacing
from wherry.storage.outputs import PREDICTIONS_HEADER, require_replaceable, write_csv
from wherry.workflow.inputs import Rows


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """One entry per sample, in input order. An unreadable image has the label None, and NaN for its numbers.

    Attributes
    ----------
    ids : array
        From the id column; else each image's or text's path, or each row's position.
    classes : array
        The classes, in the order of the columns of `probabilities`.
    probabilities : array of shape (samples, classes)
        Each row sums to 1.
    codes : array
        Each label's position in `classes`; −1 for none.
    novelty : array
        From 0 to 1, and high for a sample that may be of a new class. NaN if the method has no such score.

    Examples
    --------
    >>> import wherry
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> predictions = wherry.label((X, y), X + 1).model.label(X[:6] + 1)
    >>> predictions.labels
    array([2, 0, 2, 1, 1, 1])
    >>> predictions.to_csv("labels.csv", details=True)
    """

    ids: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray
    codes: np.ndarray
    novelty: np.ndarray

    @staticmethod
    def of(rows: Rows, predictor: Predictor, *, with_novelty: bool = True) -> Predictions:
        probabilities = predictor.predict_proba(rows.X)
        codes = predictor.decide(probabilities)
        if with_novelty:
            novelty = predictor.novelty(rows.X)
        else:
            novelty = np.full(len(codes), np.nan)
        padded = [_padded(rows, probabilities, np.nan), _padded(rows, codes, -1), _padded(rows, novelty, np.nan)]
        return Predictions(rows.domain.row_ids, predictor.classes_, *padded)

    @staticmethod
    def joined(parts: Sequence[Predictions], classes: np.ndarray) -> Predictions:
        if not parts:
            return Predictions(np.empty(0, int), classes, np.empty((0, len(classes))), np.empty(0, int), np.empty(0))
        if len(parts) == 1:
            return parts[0]
        fields = ("ids", "probabilities", "codes", "novelty")
        whole = {name: np.concatenate([getattr(part, name) for part in parts]) for name in fields}
        return Predictions(classes=classes, **whole)

    @property
    def confidence(self) -> np.ndarray:
        """The probability of each sample's label."""
        return np.asarray(self.probabilities[np.arange(len(self)), self.codes])

    @property
    def labels(self) -> np.ndarray:
        """Each sample's class, spelt as in the sources."""
        labels = self.classes[self.codes]
        is_skipped = self.codes < 0
        if not is_skipped.any():
            return labels
        return np.where(is_skipped, np.array(None), labels)

    def to_csv(self, path: PathLike, *, details: bool = False) -> None:
        """Write `id,label,confidence`, and with `details` also `novelty` and a `p_CLASS` for each class."""
        require_replaceable([path], is_csv=True)
        with replacing(path) as (draft,):
            write_csv(draft, csv_header(self.classes, details), self.lines(details))

    def lines(self, details: bool = False) -> Iterator[Iterable[object]]:
        if details:
            numbers = [self.confidence, self.novelty, *self.probabilities.T]
        else:
            numbers = [self.confidence]
        return zip(self.ids.tolist(), self.labels.tolist(), *map(_cells, numbers), strict=True)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} samples, {len(self.classes):,} classes>"


def csv_header(classes: np.ndarray, details: bool) -> list[str]:
    further = []
    if details:
        further = ["novelty", *(f"p_{name}" for name in classes)]
    return [*PREDICTIONS_HEADER, *further]


def _cells(numbers: np.ndarray) -> Iterator[str]:
    return ("" if math.isnan(number) else f"{number:.4f}" for number in map(float, numbers))


def _padded(rows: Rows, values: np.ndarray, blank: float) -> np.ndarray:
    """From one value per readable sample to one per sample."""
    if not rows.errors:
        return values
    padded = np.full((len(rows.domain), *values.shape[1:]), blank, values.dtype)
    padded[rows.readable] = values
    return padded
