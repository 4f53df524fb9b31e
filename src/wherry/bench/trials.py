"""One method on one task, through `label`."""

import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import recall_score

from wherry.bench.columns import Column
from wherry.core.errors import InputWarning
from wherry.data.classes import encode, find_classes
from wherry.data.domain import Domain
from wherry.data.media import Media
from wherry.numerics.calibration import calibration_error
from wherry.numerics.classes import brier_score
from wherry.registry import build_method
from wherry.workflow.labelling import label

_RAREST_FRACTION = 0.05  # A skewed target keeps this much of its rarest class.


@dataclass(frozen=True, eq=False)
class Trial:
    sources: list[Domain]
    target: Domain
    test: Domain | None  # Scored in place of the target.
    later: Domain | None = None  # Rows of the target that the method does not see.

    def with_first_rows(self, count: int) -> Trial:
        is_kept = np.arange(len(self.target)) < count
        if is_kept.all():
            return self
        return replace(self, target=self.target.take(is_kept), later=self.target.take(~is_kept))

    def with_first_classes(self, count: int) -> Trial:
        kept = find_classes(self.sources, [])[:count]

        def cut(domain: Domain) -> Domain:
            if domain.y is None:
                return domain
            return domain.take(encode(domain.y, kept) >= 0)

        return Trial([cut(source) for source in self.sources], cut(self.target), self.test and cut(self.test))

    def skewed(self, seed: int) -> Trial:
        classes = find_classes([self.target], [])
        rng = np.random.default_rng([seed, len(self.target)])
        kept = rng.permutation(len(classes))[len(classes) // 3 :]

        def thin(domain: Domain) -> Domain:
            codes = encode(np.asarray(domain.y), classes)
            chosen = np.zeros(len(domain), bool)
            for code, fraction in zip(kept, np.geomspace(1, _RAREST_FRACTION, len(kept)), strict=True):
                rows = rng.permutation(np.flatnonzero(codes == code))
                chosen[rows[: max(1, round(fraction * len(rows)))]] = True
            return domain.take(chosen)

        return replace(self, target=thin(self.target), test=self.test and thin(self.test))

    def combined(self) -> Trial:
        parts = [source.X for source in self.sources]
        if sparse.issparse(parts[0]):
            width = max(part.shape[1] for part in parts)
            X = sparse.vstack([sparse.csr_array((p.data, p.indices, p.indptr), (p.shape[0], width)) for p in parts])
        else:
            X = np.concatenate(parts)
        y = np.concatenate([np.asarray(source.y) for source in self.sources])
        with_categories = [source.categories for source in self.sources if source.categories is not None]
        categories = None
        if with_categories:
            categories = np.vstack(with_categories)
        media = Media.joined([source.media for source in self.sources])
        pooled = replace(self.sources[0], name="combined", X=X, y=y, ids=None, categories=categories, media=media)
        return replace(self, sources=[pooled])

    def run(self, column: Column, seed: int) -> dict[str, Any]:
        estimator = build_method(column.estimator, {"random_state": seed}, {})
        if column.oracle_weights:
            baseline = replace(
                column, estimator=build_method("source-only-network", {}, estimator.get_params()), oracle_weights=False
            )
            alone = [replace(self, sources=[source]).run(baseline, seed)["accuracy"] for source in self.sources]
            estimator.set_params(source_weights=alone)
        start = time.perf_counter()
        with warnings.catch_warnings():
            warnings.simplefilter("once", InputWarning)
            result = label(self.sources, replace(self.target, y=None), method=estimator)
            scored = self.test or self.target
            if self.test:
                found = result.model.label(scored)
            else:
                found = result
        readable = ~np.isnan(found.confidence)
        y_true = encode(np.asarray(scored.y), found.classes)[readable]
        estimate = {key: value for key, value in result.summary.items() if key.startswith("estimated_accuracy")}
        record = estimate | measured(found.probabilities[readable], found.codes[readable], y_true)
        return record | {
            "has_doubts": bool(result.summary.get("doubts")),
            "seconds": round(time.perf_counter() - start, 2),
        }


def measured(probabilities: np.ndarray, labels: np.ndarray, y_true: np.ndarray) -> dict[str, Any]:
    is_correct = y_true == labels
    return {
        "accuracy": float(is_correct.mean()),
        "balanced_accuracy": float(recall_score(y_true, labels, labels=np.unique(y_true), average="macro")),
        "brier": brier_score(probabilities, y_true),
        "calibration_error": calibration_error(probabilities[np.arange(len(labels)), labels], is_correct),
    }
