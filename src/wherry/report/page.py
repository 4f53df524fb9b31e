"""report.html: one page that needs no network and runs no script."""

from importlib.resources import files
from itertools import combinations
from typing import Any

import jinja2
import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils.extmath import randomized_svd

from wherry.assess.profile import strangeness_to_all
from wherry.assess.shift import a_distance
from wherry.numerics.moments import moment_distance
from wherry.report import charts, verdict
from wherry.report.material import Material

_LISTED = 12
_DIRECTIONS = 128
_MOST_PAIRED_SOURCES = 6


def render(material: Material) -> str:
    summary, samples = material.summary, [*material.sources, material.target]
    scaler = StandardScaler().fit(np.vstack([sample.vectors for sample in samples]))
    vectors = [scaler.transform(sample.vectors) for sample in samples]
    labels = material.codes
    confidence = material.probabilities[np.arange(len(labels)), labels]
    strangeness = strangeness_to_all([source.vectors for source in material.sources], material.target.vectors)
    strangest = np.argsort(-strangeness)[: min(_LISTED, np.sum(strangeness > 1))]

    is_few = len(names := summary["classes"]) <= charts.MOST_NAMED_CLASSES

    def card(row: int) -> dict[str, Any]:
        image = None if material.images is None else charts.thumbnail(material.images[row])
        others = [code for code in np.argsort(-material.probabilities[row], kind="stable") if code != labels[row]]
        best = names[labels[row]]
        second = names[others[0]]
        return {"id": material.ids[row], "label": best, "second": second, "confidence": confidence[row], "image": image}

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["percent"] = lambda share, digits=0: "–" if share != share else f"{share:.{digits}%}"
    return environment.from_string(files("wherry.report").joinpath("page.html").read_text("utf-8")).render(
        summary=summary,
        outcome=verdict.outcome(summary),
        checks=verdict.checks(summary),
        names=[sample.name for sample in samples],
        learnt_features=material.learnt_features,
        before=charts.scatter(vectors),
        after=[charts.between_classes(sample.probabilities) for sample in samples],
        places=list(zip(names, charts.class_places(len(names)), strict=True)) if is_few else [],
        distances=_distances(vectors),
        classes=_classes(material, labels),
        confusion=_confusion(material, labels),
        uncertain=[card(row) for row in np.argsort(confidence, kind="stable")[:_LISTED]],
        strange=[card(row) for row in material.target.rows[strangest]],
        strange_share=np.mean(strangeness > 1),
        strange_of=len(strangeness),
        curves=charts.curves(summary["diagnostics"]),
    )


def _distances(domains: list[np.ndarray]) -> list[dict[str, Any]]:
    """From each source to the target, and between the sources if they are few."""
    narrow, n_sources = domains, len(domains) - 1
    if domains[0].shape[1] > _DIRECTIONS:
        directions = randomized_svd(np.vstack(domains), _DIRECTIONS, n_iter=1, random_state=0)[2]
        narrow = [X @ directions.T for X in domains]
    pairs = [(source, n_sources) for source in range(n_sources)]
    pairs += combinations(range(n_sources), 2) if n_sources <= _MOST_PAIRED_SOURCES else []
    return [
        {
            "pair": (i, j),
            "a": a_distance(narrow[i], narrow[j]),
            "moments": moment_distance(domains[i], domains[j]) / np.sqrt(domains[i].shape[1]),
        }
        for i, j in pairs
    ]


def _classes(material: Material, labels: np.ndarray) -> list[dict[str, Any]]:
    """Those whose share has changed most come first."""
    names = material.summary["classes"]
    source = material.source_counts / material.source_counts.sum()
    target = np.bincount(labels, minlength=len(names)) / len(labels)
    return [{"name": names[c], "source": source[c], "target": target[c]} for c in np.argsort(-abs(source - target))]


def _confusion(material: Material, labels: np.ndarray) -> dict[str, Any] | None:
    if material.answers is None or not (known := material.answers >= 0).any():
        return None
    names = material.summary["classes"]
    counts = np.zeros((len(names), len(names)), np.int32)
    np.add.at(counts, (material.answers[known], labels[known]), 1)
    mistakes = counts - np.diag(counts.diagonal())
    with np.errstate(invalid="ignore"):
        recall, precision = counts.diagonal() / counts.sum(1), counts.diagonal() / counts.sum(0)
    classes = [
        {"name": names[c], "rows": counts[c].sum(), "recall": recall[c], "precision": precision[c]}
        | {"mistaken": names[mistakes[c].argmax()] if mistakes[c].any() else ""}
        for c in np.argsort(recall, kind="stable")
    ]
    is_small = len(names) <= charts.MOST_NAMED_CLASSES
    return {"classes": classes, "counts": is_small and counts.tolist(), "image": is_small or charts.heat_map(counts)}
