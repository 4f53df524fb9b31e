"""Accuracy beside the other measures of a run, as means over each suite's tasks and then over a group's suites."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from wherry.bench.journal import Record
from wherry.bench.runner import Scores
from wherry.storage.files import replacing
from wherry.storage.outputs import write_csv

MEASURES_FILE = "measures.csv"
_MEAN = "mean"
# Each measure's factor and digits. Shares are in percent.
_FORMATS = {
    "accuracy": (100, 1),
    "balanced_accuracy": (100, 1),
    "brier": (1, 3),
    "calibration_error": (1, 3),
    "estimate_error": (100, 1),
    "interval_holds": (100, 0),
    "interval_width": (100, 1),
    "seconds": (1, 2),
}
_HEADER = ["group", "suite", "method", *_FORMATS]

Groups = Mapping[str, Sequence[Scores]]


def group_means(groups: Groups) -> list[list[str]]:
    rows = [_HEADER, *(row for row in _rows(groups) if row[1] == _MEAN)]
    return [[group, *rest] for group, _, *rest in rows]


def write_measures(groups: Groups, folder: Path) -> None:
    with replacing(folder / MEASURES_FILE) as (draft,):
        write_csv(draft, _HEADER, _rows(groups))


def _rows(groups: Groups) -> Iterator[list[str]]:
    for group, suites in groups.items():
        for method in suites[0].records:
            means = [np.mean([_measures(record) for record in scores.records[method]], 0) for scores in suites]
            for scores, mean in zip(suites, means, strict=True):
                yield [group, scores.suite, method, *_cells(mean)]
            yield [group, _MEAN, method, *_cells(np.mean(means, 0))]


def _measures(record: Record) -> list[float]:
    """NaN for those that need an estimate, if the method gives none."""
    measures = dict(record)
    if "estimated_accuracy" in record:
        low, high = record["estimated_accuracy_interval"]
        measures["estimate_error"] = abs(record["estimated_accuracy"] - record["accuracy"])
        measures["interval_holds"] = low <= record["accuracy"] <= high
        measures["interval_width"] = high - low
    return [float(measures.get(name, np.nan)) for name in _FORMATS]


def _cells(values: np.ndarray) -> Iterator[str]:
    for value, (factor, digits) in zip(values, _FORMATS.values(), strict=True):
        yield "" if np.isnan(value) else f"{factor * value:.{digits}f}"
