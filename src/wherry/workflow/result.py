"""What `label` gives back, and its files."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wherry.core.files import PathLike, replacing
from wherry.core.model_file import model_bytes
from wherry.core.outputs import require_replaceable, write_csv
from wherry.core.progress import step
from wherry.report.material import Material
from wherry.workflow.model import Model
from wherry.workflow.predictions import Predictions, csv_header


def result_paths(folder: PathLike) -> list[Path]:
    return [Path(folder, name) for name in ("predictions.csv", "summary.json", "model.safetensors", "report.html")]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Predictions):
    """The target's labels, the model for new samples, and the summary that goes to summary.json."""

    model: Model
    summary: dict[str, Any]
    _material: Callable[[], Material]

    @property
    def accuracy(self) -> float | None:
        """The share of right labels among the target rows that came with one."""
        return self.summary.get("accuracy")

    @property
    def estimated_accuracy(self) -> float | None:
        """The share of right labels that `auto` expects, judged without target labels."""
        return self.summary.get("estimated_accuracy")

    def report(self) -> str:
        """The text of report.html."""
        from wherry.report.page import render

        with step("Writing the report"):
            return render(self._material())

    def save(self, folder: PathLike, *, details: bool = False) -> None:
        """Write all files, or none. `details` is as for `to_csv`."""
        state = self.model.to_state()
        require_replaceable(paths := result_paths(folder))
        page = self.report()
        with replacing(*paths) as (predictions, summary, model, report):
            write_csv(predictions, csv_header(self.classes, details), self.lines(details))
            summary.write_text(json.dumps(self.summary, indent=2, allow_nan=False) + "\n", "utf-8")
            model.write_bytes(model_bytes(state))
            report.write_text(page, "utf-8", "replace")
