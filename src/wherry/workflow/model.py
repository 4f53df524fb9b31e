"""A fitted method together with what it expects of its input."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wherry.assess.profile import Profile
from wherry.core.errors import DriftWarning, InputWarning, reading
from wherry.core.estimator import Adapter
from wherry.core.files import PathLike, replacing
from wherry.core.model_file import State, read_model, write_model
from wherry.core.outputs import require_replaceable, write_csv
from wherry.core.table_settings import TableSettings
from wherry.data.given import has_no_rows
from wherry.data.reader import Reader
from wherry.data.schema import Kind, Schema
from wherry.registry import method_class
from wherry.tabular.base import TableAdapter
from wherry.workflow.inputs import Inputs
from wherry.workflow.predictions import Predictions, csv_header
from wherry.workflow.sampling import sample_vectors


@dataclass(frozen=True, eq=False)
class Model:
    """Labels new samples from the target, given in any form that `wherry.label` takes."""

    estimator: Adapter
    inputs: Inputs
    profile: Profile | None = None  # Of the target that it was adapted to.

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator.classes_

    def label(self, samples: Any, *, tables: TableSettings | None = None) -> Predictions:
        """Ids, labels and confidence. It warns if the samples are unlike the target that the model was adapted to."""
        return Predictions.joined(list(self._blocks(samples, tables, [])), self.classes_)

    def label_into(
        self, out: PathLike, samples: Any, *, tables: TableSettings | None = None, details: bool = False
    ) -> int:
        """As `label`, but straight into a CSV file, so that any number of rows fits in memory. Gives that number."""
        count = 0

        def lines() -> Iterator[Iterable[object]]:
            nonlocal count
            for block in self._blocks(samples, tables, [out]):
                count += len(block)
                yield from block.lines(details)

        require_replaceable([out], is_csv=True)
        with replacing(out) as (draft,):
            write_csv(draft, csv_header(self.classes_, details), lines())
        return count

    def _blocks(self, samples: Any, tables: TableSettings | None, outputs: list[PathLike]) -> Iterator[Predictions]:
        if has_no_rows(samples):
            return
        reader = Reader(self.inputs.table_settings(tables), self.inputs.schema)
        drift = None
        for domain in reader.blocks(samples, "the input"):
            require_replaceable(outputs, reader.paths, is_csv=True)
            rows = self.inputs.rows(domain)
            yield Predictions.of(rows, self.estimator)
            notes = [*reader.notes, *rows.notes]
            reader.notes.clear()
            for note in notes:
                warnings.warn(note, InputWarning, stacklevel=3)
            if self.profile and not drift and (drift := self.profile.drift(sample_vectors(self.estimator, rows.X))):
                message = f"The samples of {domain.name} no longer look like the target that the model was adapted to"
                warnings.warn(
                    f"{message}: {drift}. Run label again with them as the target.", DriftWarning, stacklevel=3
                )

    def predict(self, samples: Any) -> np.ndarray:
        return self.label(samples).labels

    def predict_proba(self, samples: Any) -> np.ndarray:
        return self.label(samples).probabilities

    def save(self, path: PathLike) -> None:
        write_model(path, self.to_state())

    def to_state(self) -> State:
        profile = self.profile and asdict(self.profile)
        return {"inputs": self.inputs.to_state(), "method": self.estimator.to_state(), "profile": profile}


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
        inputs.schema = Schema(dict.fromkeys(estimator.feature_names_in_, Kind.NUMBER))
        del estimator.feature_names_in_
    if isinstance(estimator, TableAdapter) and estimator.schema_:
        inputs.schema = estimator.schema_
        inputs.vocabulary = estimator.vocabulary_
        estimator.schema_ = None  # From here on, the model reads the tables.
    inputs.device = device
    if inputs.images and backbone:
        inputs.images = replace(inputs.images, backbone=str(backbone))
    return Model(estimator, inputs, Profile(**tree["profile"]) if tree.get("profile") else None)
