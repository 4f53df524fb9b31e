"""A label and a confidence for each sample."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from wherry.core.files import PathLike, replacing
from wherry.core.outputs import PREDICTIONS_HEADER, require_replaceable, write_csv
from wherry.workflow.inputs import Rows


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """One entry per sample, in input order. An unreadable image has the label None and NaN probabilities."""

    ids: np.ndarray
    classes: np.ndarray
    probabilities: np.ndarray  # One column per class.

    @staticmethod
    def of(rows: Rows, classes: np.ndarray, probabilities: np.ndarray) -> "Predictions":
        """From the probabilities of the readable rows alone."""
        if rows.faults:
            padded = np.full((len(rows.domain), len(classes)), np.nan)
            padded[rows.readable] = probabilities
            probabilities = padded
        return Predictions(rows.domain.row_ids, classes, probabilities)

    @property
    def confidence(self) -> np.ndarray:
        return np.asarray(self.probabilities.max(1))

    @property
    def labels(self) -> np.ndarray:
        labels, skipped = self.classes[self.probabilities.argmax(1)], np.isnan(self.probabilities[:, 0])
        return np.where(skipped, np.array(None), labels) if skipped.any() else labels

    def to_csv(self, path: PathLike) -> None:
        """Write `id,label,confidence`."""
        require_replaceable([path], is_csv=True)
        with replacing(path) as (draft,):
            write_csv(draft, PREDICTIONS_HEADER, self.lines())

    def lines(self) -> Iterator[Iterable[object]]:
        confidence = ("" if value != value else f"{value:.4f}" for value in self.confidence.tolist())
        return zip(self.ids.tolist(), self.labels.tolist(), confidence, strict=True)

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} samples, {len(self.classes):,} classes>"
