"""What `label` gives back, and its files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wherry.core.files import PathLike, replacing
from wherry.workflow.model import Model
from wherry.workflow.outputs import require_replaceable
from wherry.workflow.predictions import Predictions


def result_paths(folder: PathLike) -> list[Path]:
    return [Path(folder).expanduser() / name for name in ("predictions.csv", "summary.json", "model.safetensors")]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Predictions):
    """The target's labels, the model for new samples, and the summary that goes to summary.json."""

    model: Model
    summary: dict[str, Any]

    @property
    def accuracy(self) -> float | None:
        """The share of right labels among the target rows that came with one."""
        return self.summary.get("accuracy")

    def save(self, folder: PathLike) -> None:
        """Write all files, or none."""
        require_replaceable(paths := result_paths(folder))
        with replacing(*paths) as (predictions, summary, model):
            self._write_csv(predictions)
            summary.write_text(json.dumps(self.summary, indent=2, allow_nan=False) + "\n", "utf-8")
            model.write_bytes(self.model.to_bytes())
