"""The content of summary.json."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.stats import binomtest

from wherry.core.estimator import Adapter
from wherry.core.version import __version__
from wherry.core.wording import for_reader
from wherry.data.classes import MISSING
from wherry.data.reader import Reader
from wherry.workflow.gathering import Gathered
from wherry.workflow.inputs import Inputs, Rows

_VERDICT = ("estimated_accuracy", "estimated_accuracy_interval", "doubts")


def summarise(
    estimator: Adapter, data: Gathered, sources: Sequence[Rows], target: Rows, inputs: Inputs, reader: Reader
) -> dict[str, Any]:
    skipped = [item for rows in (*sources, target) for item in rows.skipped]
    notes = [*reader.notes, *(note for rows in (*sources, target) for note in rows.notes)]
    if estimator.reduction_ is not None:
        notes.append(f"The sparse features were reduced to {estimator.reduction_['directions'].shape[1]} directions.")
    libraries = [name for name in ("numpy", "scipy", "sklearn", "torch", "timm") if name in sys.modules]
    diagnostics = estimator.diagnostics()
    values = diagnostics.pop("sources", [{}] * len(sources))
    verdict = {name: diagnostics.pop(name) for name in _VERDICT if name in diagnostics}
    checks = [asdict(replace(check, message=for_reader(check.message))) for check in data.checks]
    if checks:
        verdict["doubts"] = [*(check["message"] for check in checks), *verdict.get("doubts", [])]
    kinds = inputs.schema.kinds if inputs.schema else {}
    return {
        "wherry_version": __version__,
        "method": estimator.name,
        "settings": estimator.settings(),
        "seed": estimator.settings()["random_state"],
        "versions": {"wherry": __version__, "python": platform.python_version()}
        | {name: sys.modules[name].__version__ for name in libraries},
        "sources": [
            {"name": rows.domain.name, "rows": rows.X.shape[0]} | value
            for rows, value in zip(sources, values, strict=True)
        ],
        "target": {"name": target.domain.name, "rows": len(target.domain)},
        "classes": estimator.classes_.tolist(),
        "features": inputs.width,
        "columns": {name: kind.value for name, kind in kinds.items()},
        "images": inputs.to_state()["images"],
        "unlabelled_source_rows": data.unlabelled,
        "skipped": skipped + [{"path": str(path), "reason": "not an image"} for path in reader.stray_files],
        "notes": list(map(for_reader, notes)),
        "checks": [*checks, *diagnostics.pop("checks", [])],
        "diagnostics": diagnostics,
    } | verdict


def score(probabilities: np.ndarray, answers: np.ndarray | None) -> dict[str, Any]:
    """The accuracy on the rows that came with a label, and Wilson's 95% interval."""
    if answers is None or not (count := int(np.sum(answers != MISSING))):
        return {}
    right = int(np.sum(probabilities.argmax(1) == answers))
    interval = binomtest(right, count).proportion_ci(method="wilson")
    return {"accuracy": right / count, "accuracy_interval": list(map(float, interval)), "scored_rows": count}
