"""A fitted method together with what it expects of its input."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wherry.base.sparse_reduction import dense_rows
from wherry.core.errors import InputWarning, reading
from wherry.core.table_settings import TableSettings
from wherry.data.given import has_no_rows
from wherry.data.reader import Reader
from wherry.data.schema import Kind, Schema
from wherry.data.table_codes import Vocabulary
from wherry.storage.files import PathLike, replacing
from wherry.storage.model_file import State, read_model, write_model
from wherry.storage.outputs import require_replaceable, write_csv
from wherry.workflow.baseline import Baseline
from wherry.workflow.drift import Drift, DriftResponse, OnDrift
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.monitor import Monitor
from wherry.workflow.predictions import Predictions, csv_header
from wherry.workflow.saved_method import SavedMethod

if TYPE_CHECKING:
    from wherry.base.estimator import Adapter


@dataclass(frozen=True, eq=False)
class Model:
    """Labels new samples from the target, given in any form that `wherry.label` takes.

    `wherry.load` and `Result.model` give one. Where a method takes `tables`, that says how a file of new samples is
    read, such as its encoding. The kinds of the columns are the model's.

    Examples
    --------
    >>> import wherry
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> model = wherry.label((X, y), X + 1).model
    >>> model.label(X[:6] + 1)
    <Predictions: 6 samples, 3 classes>
    >>> model.label_into("labels.csv", X + 1)
    120
    >>> model.check(X + 100).drifted
    True
    """

    _method: Adapter | SavedMethod
    inputs: Inputs
    baseline: Baseline = field(default_factory=Baseline)  # Of the target that it was adapted to.

    @property
    def estimator(self) -> Adapter:
        """The fitted method, as a scikit-learn classifier."""
        if isinstance(self._method, SavedMethod):
            return self._method.estimator
        return self._method

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the columns of `predict_proba`."""
        return self._method.predictor().classes_

    def label(self, samples: Any, *, tables: TableSettings | None = None) -> Predictions:
        """Ids, labels and confidence. It warns if the samples are unlike the target that the model was adapted to."""
        return self._label(samples, tables, with_novelty=True)

    def _label(self, samples: Any, tables: TableSettings | None, *, with_novelty: bool) -> Predictions:
        predictor = self._method.predictor()
        monitor = Monitor(self.baseline, predictor, self.inputs)
        blocks = self._blocks(samples, tables, monitor)
        parts = [Predictions.of(rows, predictor, with_novelty=with_novelty) for rows in blocks]
        DriftResponse().apply(monitor.finish())
        return Predictions.joined(parts, predictor.classes_)

    def label_into(
        self,
        out: PathLike,
        samples: Any,
        *,
        tables: TableSettings | None = None,
        details: bool = False,
        checks: PathLike | None = None,
        on_drift: OnDrift = "warn",
    ) -> int:
        """As `label`, but straight into a CSV file, so that any number of rows fits in memory. Gives that number.

        `checks` is a JSON file for what `check` finds. With `on_drift="fail"`, drift raises a `DriftError` once the
        files are written.
        """
        count = 0
        predictor = self._method.predictor()
        monitor = Monitor(self.baseline, predictor, self.inputs)
        response = DriftResponse(checks, on_drift)

        def require_outputs(inputs: Sequence[Path]) -> None:
            require_replaceable([out], inputs, is_csv=True)
            response.require_replaceable(inputs)

        def lines() -> Iterator[Iterable[object]]:
            nonlocal count
            for rows in self._blocks(samples, tables, monitor, require_outputs):
                block = Predictions.of(rows, predictor, with_novelty=details)
                count += len(block)
                yield from block.lines(details)

        require_outputs([])
        with replacing(out) as (draft,):
            write_csv(draft, csv_header(self.classes_, details), lines())
        response.apply(monitor.finish())
        return count

    def check(self, samples: Any, *, tables: TableSettings | None = None) -> Drift:
        """How the samples differ from the target that the model was adapted to, column by column. It labels none."""
        monitor = Monitor(self.baseline, self._method.predictor(), self.inputs)
        for _ in self._blocks(samples, tables, monitor):
            pass
        return monitor.finish()

    def _blocks(
        self,
        samples: Any,
        tables: TableSettings | None,
        monitor: Monitor,
        require_outputs: Callable[[Sequence[Path]], None] | None = None,
    ) -> Iterator[Rows]:
        """The samples a block at a time. `monitor` sees each block, and `require_outputs` the files being read."""
        if has_no_rows(samples):
            return
        if self.inputs.media and tables:
            self.inputs.media.locate(tables.text_encoder)
        reader = Reader(self.inputs.table_settings(tables), self.inputs.schema)
        for domain in reader.blocks(samples, "the input"):
            if require_outputs:
                require_outputs(reader.paths)
            rows = self.inputs.rows(domain)
            yield rows
            monitor.add(rows)
            notes = [*reader.notes, *rows.notes]
            reader.notes.clear()
            for note in notes:
                warnings.warn(note, InputWarning, stacklevel=3)

    def predict(self, samples: Any) -> np.ndarray:
        """Each sample's label."""
        return self._label(samples, None, with_novelty=False).labels

    def predict_proba(self, samples: Any) -> np.ndarray:
        """Each sample's probability of each of `classes_`."""
        return self._label(samples, None, with_novelty=False).probabilities

    def features(self, samples: Any, *, tables: TableSettings | None = None) -> np.ndarray:
        """Each readable sample as the method takes it. For texts and images, that is the input of an exported head."""
        monitor = Monitor(self.baseline, self._method.predictor(), self.inputs)
        blocks = [rows.X for rows in self._blocks(samples, tables, monitor)]
        DriftResponse().apply(monitor.finish())
        if not blocks:
            return np.empty((0, self.inputs.width or 0))
        return np.concatenate([dense_rows(block, None) for block in blocks])

    def save(self, path: PathLike) -> None:
        """Write a model file that `wherry.load` and `wherry predict` open."""
        write_model(path, self.to_state())

    def export(self, path: PathLike, *, float64: bool = False) -> None:
        """Write one ONNX file that takes the columns, and gives `label` and `probabilities`.

        Its numbers are float32, unless `float64` is set.
        """
        from wherry.workflow.exporting import export

        export(self.estimator, self.inputs, self.baseline, Path(path), float64=float64)
        self.estimator.warn_of_rows()

    def to_state(self) -> State:
        return {
            "inputs": self.inputs.to_state(),
            "method": self.estimator.to_state(),
            "baseline": self.baseline.to_state(),
        }


def load(path: PathLike, *, device: str = "auto", backbone: Any = None) -> Model:
    """Open a saved model. No code in the file is ever run.

    Parameters
    ----------
    path
        A model file, or a folder that `label` wrote.
    device
        auto, cpu, cuda, cuda:N or mps. auto uses a CUDA GPU, and for networks only.
    backbone
        The folder of the backbone's weights, if it has moved; they must be the same weights. For a network that was
        trained on a module of your own, a module of the same build.

    Returns
    -------
    Model
        It labels new samples as the saved one did.

    Raises
    ------
    InputError
        If the file is no model, is damaged, or comes from a newer wherry.

    Examples
    --------
    >>> import wherry
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> wherry.label((X, y), X + 1).save("run")
    >>> wherry.load("run").predict(X[:6] + 1)
    array([2, 0, 2, 1, 1, 1])
    """
    path = Path(path).expanduser()
    tree = read_model(path / "model.safetensors" if path.is_dir() else path)
    changes: dict[str, Any] = {"device": device}
    if backbone is not None:
        changes["backbone"] = backbone
    with reading(path, "a model", "It may come from a newer wherry: upgrade."):
        width = tree["method"]["n_features"]
        if "inputs" in tree:
            inputs = Inputs.from_state(tree["inputs"])
        else:
            inputs = Inputs(width, keeps_images=width is None)
        _take_over_columns(tree["method"], inputs)
        method = SavedMethod(tree["method"], changes)
    inputs.device = device
    if inputs.images and backbone:
        inputs.images = replace(inputs.images, backbone=str(backbone))
    return Model(method, inputs, Baseline.from_state(tree.get("baseline")))


def _take_over_columns(method: State, inputs: Inputs) -> None:
    """An estimator that was fitted on a data frame knows its columns. From here on, the model reads the tables too."""
    if method["feature_names"] is not None:
        inputs.schema = Schema(dict.fromkeys(method["feature_names"], Kind.NUMBER))
    fitted = method["fitted"]
    if fitted.get("schema"):
        inputs.schema = Schema.from_state(fitted["schema"])
        inputs.vocabulary = Vocabulary(**fitted["vocabulary"])
