"""`label`: from sources and a target to labels, a summary and a model."""

import platform
import sys
import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from wherry.core.errors import InputError, InputWarning, listed
from wherry.core.estimator import Adapter
from wherry.core.files import PathLike
from wherry.core.image_settings import ImageSettings, check_device
from wherry.core.processes import is_first_process
from wherry.core.table_settings import TableSettings
from wherry.core.version import __version__
from wherry.data.classes import MISSING
from wherry.data.reader import Reader
from wherry.registry import DEFAULT_METHOD, build_method
from wherry.workflow.gathering import Gathered, gather
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.model import Model
from wherry.workflow.outputs import require_replaceable
from wherry.workflow.predictions import Predictions
from wherry.workflow.result import Result, result_paths


def label(
    sources: Any,
    target: Any = None,
    *,
    out: PathLike | None = None,
    method: str | Adapter = DEFAULT_METHOD,
    settings: Mapping[str, Any] | None = None,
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
        column, or a pair (samples, labels) whose samples are an array, a data frame or a list of image files.
    target
        The samples to label, in any of those forms. Labels that come with them only score the finished result.
    out
        A folder for the result's files. Without it nothing is written.
    method, settings
        A method's name or an estimator, and values for its settings.
    seed
        The method's `random_state`, which is 0 unless set.
    device
        auto, cpu, cuda or cuda:N, for networks.
    tables, images
        How tables are read, and how images become features.
    """
    check_device(device)
    shared = {
        "device": None if device == "auto" else device,
        "random_state": seed,
        **(asdict(images) if images else {}),
    }
    estimator = build_method(
        method, settings or {}, {name: value for name, value in shared.items() if value is not None}
    )
    outputs, reader, seconds = result_paths(out) if out else [], Reader(tables or TableSettings()), dict[str, float]()
    require_replaceable(outputs)
    with _timed("read", seconds):
        data = gather(sources, target, reader)
    require_replaceable(outputs, reader.paths)

    domains = [*data.sources, data.target]
    inputs = Inputs(tables=reader.settings, layout=reader.layout, device=device)
    inputs.settle(domains, estimator, images or ImageSettings())
    with _timed("features", seconds):
        *labelled, new = [inputs.rows(domain) for domain in domains]
    with _timed("fit", seconds):
        _fit(estimator, labelled, new, data.classes)
    with _timed("predict", seconds):
        found = Predictions.of(new, estimator.classes_, estimator.predict_proba(new.X))

    summary = _summary(estimator, data, labelled, new, inputs, reader) | _score(found, data) | {"seconds": seconds}
    result = Result(found.ids, found.classes, found.probabilities, Model(estimator, inputs), summary)
    for note in summary["notes"]:
        warnings.warn(note, InputWarning, stacklevel=2)
    if out and is_first_process():
        result.save(out)
    return result


@contextmanager
def _timed(name: str, seconds: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    seconds[name] = round(time.perf_counter() - start, 3)


def _fit(estimator: Adapter, sources: Sequence[Rows], target: Rows, classes: np.ndarray) -> None:
    parts = [source.X for source in sources]
    if len({part.shape[1:] for part in parts}) > 1:
        raise InputError(
            f"The sources' images differ in shape: {listed(part.shape[1:] for part in parts)}. Resize them."
        )
    stack = sparse.vstack if any(map(sparse.issparse, parts)) else np.concatenate
    codes = np.concatenate([source.domain.y[source.readable] for source in sources if source.domain.y is not None])
    domain = np.repeat(np.arange(len(parts)), [part.shape[0] for part in parts])
    estimator.fit(stack(parts) if len(parts) > 1 else parts[0], classes[codes], domain, X_target=target.X)


def _summary(
    estimator: Adapter, data: Gathered, sources: Sequence[Rows], target: Rows, inputs: Inputs, reader: Reader
) -> dict[str, Any]:
    skipped = [item for rows in (*sources, target) for item in rows.skipped]
    notes = [*reader.notes]
    if skipped:
        notes.append(f"Unreadable images, skipped: {listed((item['path'] for item in skipped), 3)}.")
    if reader.stray_files:
        notes.append(f"Files that are not images, skipped: {listed(reader.stray_files, 3)}.")
    libraries = [name for name in ("numpy", "scipy", "sklearn", "torch", "timm") if name in sys.modules]
    return {
        "wherry_version": __version__,
        "method": estimator.name,
        "settings": estimator.settings(),
        "seed": estimator.settings()["random_state"],
        "versions": {"wherry": __version__, "python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in libraries},
        "sources": [{"name": rows.domain.name, "rows": rows.X.shape[0]} for rows in sources],
        "target": {"name": target.domain.name, "rows": len(target.domain)},
        "classes": estimator.classes_.tolist(),
        "features": inputs.width,
        "images": inputs.to_state()["images"],
        "unlabelled_source_rows": data.unlabelled,
        "skipped": skipped + [{"path": str(path), "reason": "not an image"} for path in reader.stray_files],
        "notes": notes,
        "diagnostics": estimator.diagnostics(),
    }


def _score(found: Predictions, data: Gathered) -> dict[str, Any]:
    if data.answers is None or not (scored := (data.answers != MISSING) & ~np.isnan(found.confidence)).any():
        return {}
    answers = data.answers[scored]
    right = (answers >= 0) & (found.labels[scored] == data.classes[answers.clip(0)])
    return {"accuracy": float(right.mean()), "scored_rows": len(right)}
