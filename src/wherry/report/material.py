"""What a report is made from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

POINTS = 250  # Of each domain, in the report's pictures.


@dataclass(frozen=True, eq=False)
class Sample:
    """Some of a domain's samples, in random order."""

    name: str
    rows: np.ndarray  # Their positions in the domain.
    vectors: np.ndarray  # The input features or, for a network trained on images, its own.
    probabilities: np.ndarray


@dataclass(frozen=True, eq=False)
class Material:
    summary: dict[str, Any]
    sources: list[Sample]
    target: Sample
    source_counts: np.ndarray  # Of each class.
    learnt_features: bool
    # The rest has one entry per readable sample of the target.
    ids: np.ndarray
    probabilities: np.ndarray
    codes: np.ndarray  # Of the labels.
    images: np.ndarray | None  # Paths or pixels.
    answers: np.ndarray | None  # The classes that came with the target; negative for none.
