"""What `label` gives back, and its files."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wherry.core.errors import InputWarning
from wherry.report.material import Material
from wherry.runtime.processes import is_first_process
from wherry.runtime.progress import track
from wherry.storage.files import PathLike, replacing
from wherry.storage.model_file import model_bytes
from wherry.storage.outputs import require_replaceable, write_csv
from wherry.workflow.labelling_loop import Loop, require_count
from wherry.workflow.model import Model
from wherry.workflow.predictions import Predictions, csv_header


def result_paths(folder: PathLike) -> list[Path]:
    return [Path(folder, name) for name in ("predictions.csv", "summary.json", "model.safetensors", "report.html")]


@dataclass(frozen=True, eq=False, repr=False)
class Result(Predictions):
    """The target's labels, the model for new samples, and the summary that goes to summary.json.

    `wherry.label` gives one. It also has all that `Predictions` has.

    Attributes
    ----------
    model : Model
        Labels new samples from the target.
    summary : dict
        The content of summary.json.

    Examples
    --------
    >>> import wherry
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> result = wherry.label((X, y), (X + 1, y))  # The target's labels only score the result.
    >>> result.accuracy
    1.0
    >>> len(result.ask(5))
    5
    >>> result.save("run")
    """

    model: Model
    summary: dict[str, Any]
    _material: Callable[[], Material]
    _loop: Loop
    _out: PathLike | None

    @property
    def accuracy(self) -> float | None:
        """The share of right labels among the target rows that came with one, and were not learnt from."""
        return self.summary.get("accuracy")

    @property
    def estimated_accuracy(self) -> float | None:
        """The share of right labels that `auto` expects among the samples whose label was not given."""
        return self.summary.get("estimated_accuracy")

    def ask(self, count: int, *, out: PathLike | None = None) -> np.ndarray:
        """The ids of the samples whose labels would help most, the most useful first; fewer, if too few are left.

        They are also written to to_label.csv, in the folder `out` or else in the one that `label` was given.
        """
        require_count(count)
        rows = self._loop.ask(count, self.novelty)
        folder = out or self._out
        if len(rows) < count:
            warnings.warn(f"Only {len(rows):,} samples are left to ask for.", InputWarning, stacklevel=2)
        if folder and is_first_process():
            self._loop.worksheet.write(folder, rows)
        return np.asarray(self.ids[rows])

    def report(self) -> str:
        """The text of report.html."""
        from wherry.report.page import render

        with track("Writing the report"):
            return render(self._material())

    def save(self, folder: PathLike, *, details: bool = False) -> None:
        """Write all files, or none. `details` is as for `to_csv`."""
        state = self.model.to_state()
        paths = result_paths(folder)
        require_replaceable(paths)
        page = self.report()
        with replacing(*paths) as (predictions, summary, model, report):
            write_csv(predictions, csv_header(self.classes, details), self.lines(details))
            summary.write_text(json.dumps(self.summary, indent=2, allow_nan=False) + "\n", "utf-8")
            model.write_bytes(model_bytes(state))
            report.write_text(page, "utf-8", "replace")
