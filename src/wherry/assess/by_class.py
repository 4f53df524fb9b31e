"""Precision, recall and priors without labels: each row counts towards each class with its calibrated probability."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ClassEstimate:
    prior: float  # The class's share of the target.
    labelled_share: float  # The share of the target that got this label.
    precision: float | None  # None if no row got the label.
    recall: float | None  # None if no row can be of the class.


def class_estimates(probabilities: np.ndarray, codes: np.ndarray) -> list[ClassEstimate]:
    n_rows, n_classes = probabilities.shape
    members = probabilities.sum(0).tolist()
    labelled = np.bincount(codes, minlength=n_classes).tolist()
    correct = np.bincount(codes, probabilities[np.arange(n_rows), codes], n_classes).tolist()
    return [
        ClassEstimate(
            prior=members[code] / n_rows,
            labelled_share=labelled[code] / n_rows,
            precision=correct[code] / labelled[code] if labelled[code] else None,
            recall=correct[code] / members[code] if members[code] else None,
        )
        for code in range(n_classes)
    ]
