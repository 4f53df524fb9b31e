"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import ColumnProfiles
from wherry.assess.column_shift import ColumnShift

POINTS = 250  # Of each domain, in the report's pictures.


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a domain's samples, in random order."""

    name: str
    rows: np.ndarray  # Their positions in the domain.
    vectors: np.ndarray  # The input features or, for a network trained on images, its own.
    images: np.ndarray | None  # The paths or pixels that such a network took.
    aligned: np.ndarray | None  # The first rows in the method's features, if it made those without labels.


@dataclass(frozen=True, eq=False)
class ColumnComparison:
    """The target's columns against those of the pooled sources."""

    reference: ColumnProfiles  # Of the sources. No other value of theirs may be shown.
    sources: Cells  # A sample, to be counted.
    shifts: list[ColumnShift]


@dataclass(frozen=True, eq=False)
class Material:
    summary: dict[str, Any]
    sources: list[Sample]
    target: Sample
    source_counts: np.ndarray  # Of each class.
    columns: ColumnComparison | None
    column_names: list[str]
    # The rest has one entry per readable sample of the target.
    ids: np.ndarray
    cells: Cells | None
    probabilities: np.ndarray
    codes: np.ndarray  # Of the labels.
    novelty: np.ndarray  # NaN if the method has none.
    images: np.ndarray | None  # Paths or pixels.
    texts: dict[str, np.ndarray]  # The columns of free text that the model reads.
    y_true: np.ndarray | None  # The classes that came with the target; negative for none.

    @property
    def confidence(self) -> np.ndarray:
        return np.asarray(self.probabilities[np.arange(len(self.codes)), self.codes])
