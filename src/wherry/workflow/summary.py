"""The content of summary.json."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy.stats import binomtest

from wherry.assess.by_class import class_estimates
from wherry.base.estimator import Adapter
from wherry.core.findings import Assessment, Finding
from wherry.core.version import __version__
from wherry.core.wording import for_reader
from wherry.data.classes import MISSING
from wherry.data.reader import Reader
from wherry.report.sentences import APPROACHES, HARMS, sentence
from wherry.workflow.gathering import Gathered
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.predictions import Predictions

_HELPFUL_AGREEMENT = 0.75  # Of the best source's.


def summarise(
    estimator: Adapter, data: Gathered, sources: Sequence[Rows], target: Rows, inputs: Inputs, reader: Reader
) -> dict[str, Any]:
    skipped = [item for rows in (*sources, target) for item in rows.skipped]
    notes = [*reader.notes, *inputs.notes, *(note for rows in (*sources, target) for note in rows.notes)]
    if estimator.reduction_ is not None:
        notes.append(f"The sparse features were reduced to {estimator.reduction_['directions'].shape[1]} directions.")
    libraries = [name for name in ("numpy", "scipy", "sklearn", "lightgbm", "torch", "timm") if name in sys.modules]
    diagnostics = estimator.diagnostics()
    values = diagnostics.pop("sources", [{}] * len(sources))
    checks = [asdict(replace(check, message=for_reader(check.message))) for check in data.checks]
    verdict: dict[str, Any] = {}
    assessment = estimator.assessment
    if assessment:
        values = _source_values(assessment)
        diagnostics |= _diagnostics(assessment)
        notes += map(sentence, assessment.notes)
        checks += map(_check, assessment.doubts)
        verdict = _estimate(assessment)
    if checks or assessment:
        verdict["doubts"] = [check["message"] for check in checks]
    kinds = {}
    if inputs.schema:
        kinds = inputs.schema.kinds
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
        "text_encoder": _text_encoder(inputs),
        "unlabelled_source_rows": data.unlabelled,
        "skipped": skipped + [{"path": str(path), "reason": "not an image"} for path in reader.stray_files],
        "notes": list(map(for_reader, notes)),
        "checks": checks,
        "diagnostics": diagnostics,
    } | verdict


def _text_encoder(inputs: Inputs) -> dict[str, Any] | None:
    if inputs.media is None or inputs.media.text_encoder is None:
        return None
    return {"name": inputs.media.text_encoder, "checksum": inputs.media.checksum}


def _check(finding: Finding) -> dict[str, Any]:
    return {"kind": finding.kind, "columns": finding.columns, "message": for_reader(sentence(finding))}


def _estimate(assessment: Assessment) -> dict[str, Any]:
    estimate = assessment.estimate
    if estimate is None:
        return {}
    return {
        "estimated_accuracy": estimate.accuracy,
        "estimated_accuracy_interval": [estimate.low, estimate.high],
        "estimated_unadapted_accuracy": estimate.unadapted_accuracy,
        "estimated_new_class_share": estimate.new_class_share,
    }


def _diagnostics(assessment: Assessment) -> dict[str, Any]:
    return {
        "source_accuracy": assessment.source_accuracy,
        "changed_share": assessment.changed_share,
        "approach": APPROACHES[assessment.approach],
        "votes": assessment.votes,
    }


def _source_values(assessment: Assessment) -> list[dict[str, Any]]:
    best = max(source.agreement or 0 for source in assessment.sources)
    values: list[dict[str, Any]] = []
    for source in assessment.sources:
        if source.harm:
            values.append({"value": "harms", "left_out": HARMS[source.harm]})
        elif source.agreement is None:
            values.append({})
        else:
            if source.agreement >= _HELPFUL_AGREEMENT * best:
                value = "helps"
            else:
                value = "adds little"
            values.append({"value": value, "agreement": source.agreement})
    return values


def estimate_classes(predictions: Predictions) -> dict[str, Any]:
    """What calibrated probabilities imply for each class, and for always naming the commonest one."""
    is_labelled = predictions.codes >= 0
    found = class_estimates(predictions.probabilities[is_labelled], predictions.codes[is_labelled])
    names = predictions.classes.tolist()
    commonest = max(range(len(names)), key=lambda code: found[code].prior)
    return {
        "estimated_classes": [{"class": name} | asdict(own) for name, own in zip(names, found, strict=True)],
        "estimated_commonest_class": {"class": names[commonest], "accuracy": found[commonest].prior},
    }


def score(predicted: np.ndarray, y_true: np.ndarray | None) -> dict[str, Any]:
    """The accuracy on the rows that came with a label, and Wilson's 95% interval."""
    if y_true is None:
        return {}
    count = int(np.sum(y_true != MISSING))
    if not count:
        return {}
    n_correct = int(np.sum(predicted == y_true))
    interval = binomtest(n_correct, count).proportion_ci(method="wilson")
    return {"accuracy": n_correct / count, "accuracy_interval": list(map(float, interval)), "scored_rows": count}
