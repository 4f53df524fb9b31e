"""The report's figures on accuracy: against simpler ways to label, by class, and against the target's own labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.report import charts
from wherry.report.material import Material

_MAX_MATRIX_CLASSES = 15  # With more, the confusion matrix is a picture.


@dataclass(frozen=True)
class Bar:
    title: str
    accuracy: float
    interval: list[float] | None = None
    is_result: bool = False


def estimated_bars(summary: dict[str, Any]) -> list[Bar]:
    if "estimated_accuracy" not in summary:
        return []
    bars = [Bar("These labels", summary["estimated_accuracy"], summary["estimated_accuracy_interval"], is_result=True)]
    if summary.get("estimated_unadapted_accuracy") is not None:
        bars.append(Bar("Without adaptation", summary["estimated_unadapted_accuracy"]))
    commonest = summary["estimated_commonest_class"]
    return [*bars, Bar(f"Always naming {commonest['class']}", commonest["accuracy"])]


def measured_bars(material: Material) -> list[Bar]:
    summary = material.summary
    if material.y_true is None or "accuracy" not in summary:
        return []
    counts = np.bincount(material.y_true[material.y_true >= 0], minlength=1)
    return [
        Bar("These labels", summary["accuracy"], summary["accuracy_interval"], is_result=True),
        Bar(f"Always naming {summary['classes'][counts.argmax()]}", counts.max() / summary["scored_rows"]),
    ]


def by_class(material: Material) -> list[dict[str, Any]]:
    """Those whose share has changed most come first."""
    names = material.summary["classes"]
    estimates = material.summary.get("estimated_classes") or [None] * len(names)
    source = material.source_counts / material.source_counts.sum()
    target = np.bincount(material.codes, minlength=len(names)) / len(material.codes)
    return [
        {"name": names[code], "source": source[code], "target": target[code], "estimate": estimates[code]}
        for code in np.argsort(-np.abs(source - target), kind="stable")
    ]


def confusion(material: Material) -> dict[str, Any] | None:
    if material.y_true is None or not np.any(material.y_true >= 0):
        return None
    is_known = material.y_true >= 0
    names = material.summary["classes"]
    counts = np.zeros((len(names), len(names)), np.int32)
    np.add.at(counts, (material.y_true[is_known], material.codes[is_known]), 1)
    mistakes = counts - np.diag(counts.diagonal())
    with np.errstate(invalid="ignore"):
        recall = counts.diagonal() / counts.sum(1)
        precision = counts.diagonal() / counts.sum(0)
    classes = [
        {
            "name": names[code],
            "rows": counts[code].sum(),
            "recall": recall[code],
            "precision": precision[code],
            "mistaken": names[mistakes[code].argmax()] if mistakes[code].any() else "",
        }
        for code in np.argsort(recall, kind="stable")
    ]
    if len(names) <= _MAX_MATRIX_CLASSES:
        return {"classes": classes, "counts": counts.tolist(), "image": None}
    return {"classes": classes, "counts": None, "image": charts.heat_map(counts)}
