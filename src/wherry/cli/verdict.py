"""A run's outcome in a few lines."""

from pathlib import Path
from typing import Any


def verdict(summary: dict[str, Any], out: Path) -> str:
    target = summary["target"]
    lines = [f"Labelled {target['rows']:,} samples of {target['name']} with {summary['method']}."]
    if "accuracy" in summary:
        lines.append(f"Accuracy on the {summary['scored_rows']:,} that came with a label: {summary['accuracy']:.1%}")
    return "\n".join([*lines, f"Wrote predictions.csv, summary.json and model.safetensors to {out}"])
