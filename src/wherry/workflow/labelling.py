"""`label`: from sources and a target to labels, a summary and a model."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from wherry.base.estimator import Adapter
from wherry.core.errors import CheckWarning, InputError, InputWarning, listed
from wherry.core.image_settings import ImageSettings, check_device
from wherry.core.table_settings import TableSettings
from wherry.data.classes import recode
from wherry.data.domain import Domain
from wherry.data.reader import Reader
from wherry.registry import DEFAULT_METHOD, build_method
from wherry.report.material import Material
from wherry.runtime.blocks import Stacked
from wherry.runtime.processes import is_first_process, on_first
from wherry.storage.files import PathLike
from wherry.storage.outputs import require_replaceable
from wherry.workflow.baseline import Baseline
from wherry.workflow.class_names import class_vectors
from wherry.workflow.gathering import Gathered, gather
from wherry.workflow.given_labels import LabelRequest
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.labelling_loop import Loop, require_auto, require_count
from wherry.workflow.model import Model
from wherry.workflow.predictions import Predictions
from wherry.workflow.report_material import report_material
from wherry.workflow.result import Result, result_paths
from wherry.workflow.summary import estimate_classes, score, summarise
from wherry.workflow.to_label import Worksheet


def label(
    sources: Any,
    target: Any = None,
    *,
    out: PathLike | None = None,
    method: str | Adapter = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
    metric: str | None = None,
    class_shares: Mapping[Any, float] | None = None,
    target_labels: Any = None,
    new_classes: Sequence[Any] = (),
    ask: int | None = None,
    details: bool = False,
    seed: int | None = None,
    device: str = "auto",
    tables: TableSettings | None = None,
    images: ImageSettings | None = None,
) -> Result:
    """Label the target with what the sources teach.

    Parameters
    ----------
    sources
        A list of domains, a dict of them by name, or just one. A domain is a path, a data frame with a label
        column, or a pair (samples, labels) whose samples are an array, a data frame, or a list of image files or of
        texts.
    target
        The samples to label, in any of those forms. Labels that come with them only score the finished result.
    out
        A folder for the result's files. Without it nothing is written.
    method, settings
        A method's name or an estimator, and values for its settings.
    metric
        What `auto` chooses the labels for: "accuracy", which it does unless told, or "balanced-accuracy".
    class_shares
        For `auto`: the target's share of some or all classes, from 0 to 1, if you know them.
    target_labels
        For `auto`: labels of some target samples to learn from. A path, a mapping from id to label, or a list of those.
    new_classes
        Labels among those that are classes of their own, though they look like a slip for another class.
    ask
        For `auto`: so many samples to label next go to to_label.csv in `out`, as with `Result.ask`.
    details
        Whether predictions.csv also gets each sample's novelty score and its probability of each class.
    seed
        The method's `random_state`, which is 0 unless set.
    device
        auto, cpu, cuda, cuda:N or mps. auto uses a CUDA GPU, and for networks only.
    tables, images
        How tables are read, and how images become features.

    Returns
    -------
    Result
        The target's labels, the model for new samples, and the summary.

    Raises
    ------
    InputError
        If an input or a setting cannot be used, or a file in `out` would be lost.

    Examples
    --------
    >>> import wherry
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> result = wherry.label((X, y), X + 1, out="run")
    >>> result.labels[:6]
    array([2, 0, 2, 1, 1, 1])
    >>> result.estimated_accuracy > 0.9
    True
    """
    check_device(device)
    if not isinstance(tables, TableSettings | None) or not isinstance(images, ImageSettings | None):
        raise InputError("tables must be a wherry.TableSettings, and images a wherry.ImageSettings.")
    shared = {
        "device": None if device == "auto" else device,
        "random_state": seed,
        **(asdict(images) if images else {}),
    }
    decision = {"metric": metric, "class_shares": class_shares and dict(class_shares)}
    estimator = build_method(method, {**(settings or {}), **_given(decision)}, _given(shared))
    request = None
    if target_labels is not None:
        require_auto(estimator, "--labels")
        if isinstance(new_classes, str):
            new_classes = [new_classes]
        request = LabelRequest(target_labels, new_classes, target)
    if ask is not None:
        require_auto(estimator, "--ask")
        require_count(ask)
        if not out:
            raise InputError("`ask` writes to_label.csv, so it needs --out. For the ids alone, call the result's ask.")
    outputs = []
    if out:
        outputs = result_paths(out)
    if out:
        estimator.require_saveable()
    require_replaceable(outputs)
    reader = Reader(tables or TableSettings())
    seconds: dict[str, float] = {}
    with _timed("read", seconds):
        data = gather(sources, target, reader, request)
    require_replaceable(outputs, reader.paths)
    worksheet = Worksheet.of(data.target, data.given, reader)
    if ask and out:
        worksheet.index.askable()
        worksheet.require_nothing_lost(out)

    adapt = partial(_adapt, data=data, reader=reader, images=images or ImageSettings(), device=device, seconds=seconds)
    estimator, inputs, labelled, new = adapt(estimator)
    harmful = _harmful(estimator, data)
    if inputs.media and harmful:  # The scores of the texts or images have learnt from them too.
        estimator, inputs, labelled, new = adapt(estimator, harmful=harmful)
    with _timed("fit", seconds):
        loop = Loop(estimator, new, data.given, worksheet)
        estimator = loop.estimator()
    with _timed("predict", seconds):
        found = Predictions.of(new, estimator)
        model = Model(estimator, inputs, Baseline.of(estimator, inputs, new))

    data = replace(data, checks=[*data.checks, *loop.checks()])
    predicted = found.codes[new.readable]
    if data.given:
        classes = data.given.classes
    else:
        classes = data.classes
    y_true = None
    if data.y_true is not None:
        y_true = recode(data.y_true[new.readable], classes, estimator.classes_)
    summary = summarise(estimator, data, labelled, new, inputs, reader) | score(predicted, y_true)
    if "estimated_accuracy" in summary:
        summary |= estimate_classes(found)
    summary |= loop.summary()
    summary["seconds"] = seconds
    found = loop.with_given(found)
    material = partial(_material, estimator, inputs, labelled, new, summary, found, y_true)
    result = Result(**vars(found), model=model, summary=summary, _material=material, _loop=loop, _out=out)
    for note in summary["notes"]:
        warnings.warn(note, InputWarning, stacklevel=2)
    for check in data.checks:
        warnings.warn(check.message, CheckWarning, stacklevel=2)
    if out and is_first_process():
        result.save(out, details=details)
        if ask:
            result.ask(ask)
    return result


def _adapt(
    estimator: Adapter,
    *,
    data: Gathered,
    reader: Reader,
    images: ImageSettings,
    device: str,
    seconds: dict[str, float],
    harmful: Sequence[Domain] = (),
) -> tuple[Adapter, Inputs, list[Rows], Rows]:
    """The fitted estimator, the way to its rows, and those of the sources and the target."""
    domains = [*data.sources, data.target]
    inputs = Inputs(tables=reader.settings, schema=reader.schema, device=device)
    with _timed("features", seconds):
        inputs.settle(domains, estimator, images, harmful)
        *labelled, new = [inputs.rows(domain) for domain in domains]
        if estimator.wants_class_vectors and not images.no_class_names:
            estimator.set_params(class_vectors=class_vectors(data.sources, data.classes, inputs, reader.notes))
    with _timed("fit", seconds):
        fit = partial(_fit, estimator, labelled, new, data.classes, inputs)
        if estimator.trains_in_every_process:
            estimator = fit()
        else:
            estimator = on_first(fit)
    return estimator, inputs, labelled, new


def _harmful(estimator: Adapter, data: Gathered) -> list[Domain]:
    verdicts = []
    if estimator.assessment:
        verdicts = estimator.assessment.sources
    return [source for source, verdict in zip(data.sources, verdicts, strict=False) if verdict.harm]


def _material(*arguments: Any) -> Material:
    """The sources have no rows of the new classes, which come last."""
    material = report_material(*arguments)
    n_new = len(material.summary["classes"]) - len(material.source_counts)
    return replace(material, source_counts=np.pad(material.source_counts, (0, n_new)))


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@contextmanager
def _timed(name: str, seconds: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = round(seconds.get(name, 0) + time.perf_counter() - start, 3)


def _joined(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if any(map(sparse.issparse, parts)):
        return sparse.vstack(parts)
    if parts[0].ndim == 2:
        return Stacked(parts)
    return np.concatenate(parts)


def _fit(estimator: Adapter, sources: Sequence[Rows], target: Rows, classes: np.ndarray, inputs: Inputs) -> Adapter:
    parts = [source.X for source in sources]
    if len({part.shape[1:] for part in parts}) > 1:
        raise InputError(
            f"The sources' images differ in shape: {listed(part.shape[1:] for part in parts)}. Resize them."
        )
    codes = np.concatenate([source.labels for source in sources])
    domain = np.repeat(np.arange(len(parts)), [part.shape[0] for part in parts])
    described = {}
    if inputs.columns:
        described = {"columns": inputs.columns}
    return estimator.fit(_joined(parts), classes[codes], domain, X_target=target.X, **described)
