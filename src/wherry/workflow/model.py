"""A fitted method together with what it expects of its input."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wherry.core.errors import InputWarning, reading
from wherry.core.estimator import Adapter
from wherry.core.files import PathLike, replacing
from wherry.core.model_file import model_bytes, read_model
from wherry.core.table_settings import TableSettings
from wherry.data.reader import Reader
from wherry.data.table_roles import Layout
from wherry.registry import method_class
from wherry.workflow.inputs import Inputs
from wherry.workflow.outputs import require_replaceable
from wherry.workflow.predictions import Predictions


@dataclass(frozen=True, eq=False)
class Model:
    """Labels new samples from the target, given in any form that `wherry.label` takes."""

    estimator: Adapter
    inputs: Inputs

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator.classes_

    def label(self, samples: Any, *, tables: TableSettings | None = None, out: PathLike | None = None) -> Predictions:
        """Ids, labels and confidence; also written to the CSV file `out`, if given."""
        reader = Reader(self.inputs.table_settings(tables), self.inputs.layout)
        domain = reader.read(samples, "the input")
        require_replaceable([Path(out)] if out else [], reader.paths, is_csv=True)
        rows = self.inputs.rows(domain)
        predictions = Predictions.of(rows, self.classes_, self.estimator.predict_proba(rows.X))
        for note in [*reader.notes, *(f"Skipped {item['path']}: {item['reason']}." for item in rows.skipped)]:
            warnings.warn(note, InputWarning, stacklevel=2)
        if out:
            predictions.to_csv(out)
        return predictions

    def predict(self, samples: Any) -> np.ndarray:
        return self.label(samples).labels

    def predict_proba(self, samples: Any) -> np.ndarray:
        return self.label(samples).probabilities

    def save(self, path: PathLike) -> None:
        with replacing(Path(path)) as (draft,):
            draft.write_bytes(self.to_bytes())

    def to_bytes(self) -> bytes:
        return model_bytes({"inputs": self.inputs.to_state(), "method": self.estimator.to_state()})


def load(path: PathLike, *, device: str = "auto", backbone: Any = None) -> Model:
    """Open a model file, or the one in a folder that `label` wrote. No code in the file is ever run.

    `backbone` says where the backbone's weights are now, if their folder has moved; they must be the same weights.
    For a network that was trained on a module of your own, it is a module of the same build.
    """
    path = Path(path).expanduser()
    tree = read_model(path / "model.safetensors" if path.is_dir() else path)
    changes = {"device": device} | ({} if backbone is None else {"backbone": backbone})
    with reading(path, "a model", "It may come from a newer wherry: upgrade."):
        estimator = method_class(tree["method"]["name"]).from_state(tree["method"], changes)
        width = tree["method"]["n_features"]
        inputs = Inputs.from_state(tree["inputs"]) if "inputs" in tree else Inputs(width, keeps_images=width is None)
    if hasattr(estimator, "feature_names_in_"):  # Saved from an estimator that was fitted on a data frame.
        inputs.layout = Layout(list(estimator.feature_names_in_), [])
        del estimator.feature_names_in_
    inputs.device = device
    if inputs.images and backbone:
        inputs.images = replace(inputs.images, backbone=str(backbone))
    return Model(estimator, inputs)
