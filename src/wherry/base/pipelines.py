"""Refuse the uses of a scikit-learn Pipeline that would silently give a wrong result or leak the target's labels.

A step's arguments look the same in a sound pipeline as in these, and scikit-learn tells a step nothing of its
neighbours. So the pipelines that are being fitted are found on the call stack.
"""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from wherry.core.errors import InputError

_FITTING_METHODS = ("fit", "fit_transform", "fit_predict")


@dataclass(frozen=True, eq=False)
class _PipelineFit:
    """A running call of `pipeline.fit(X, y, **params)`."""

    pipeline: Pipeline
    X: Any
    params: dict[str, Any]

    @property
    def steps(self) -> dict[str, Any]:
        return {name: step for name, step in self.pipeline.steps if step not in (None, "passthrough")}

    def passes_domains_to(self, name: str) -> bool:
        if "sample_domain" in self.params:  # Metadata routing hands it to every step that takes it.
            return True
        return any(key.startswith(f"{name}__") and key.endswith("__sample_domain") for key in self.params)


def require_transformed_target(X: Any, X_target: Any) -> None:
    """Refuse an `X_target` that has skipped steps which `X` went through."""
    for call in _pipeline_fits():
        is_as_given = any(value is X_target for value in call.params.values())
        if not is_as_given or "X_target" in (call.pipeline.transform_input or ()):
            continue
        # A step that works in place hands on the same X, so the first step's kind counts too.
        first = next(iter(call.steps.values()))
        if X is not call.X or not (isinstance(first, Pipeline) or has_fit_parameter(first, "X_target")):
            raise InputError(
                "The pipeline's earlier steps transform X but not X_target, so the two would not match. "
                "Call sklearn.set_config(enable_metadata_routing=True), make the pipeline with "
                "transform_input=['X_target'], and fit it with X_target=... "
                "Or put the target's rows in X, and mark them with a negative sample_domain."
            )


def require_unseen_target_labels() -> None:
    """Where `X` holds target rows, refuse a pipeline in which any step would learn from their `y`."""
    for call in _pipeline_fits():
        if not any(map(call.passes_domains_to, call.steps)):
            continue
        for name, step in call.steps.items():
            for learner in _supervised_parts(step):
                if not has_fit_parameter(learner, "sample_domain") or not call.passes_domains_to(name):
                    raise InputError(
                        f"{type(learner).__name__}, in the pipeline's step {name!r}, would learn from y on the "
                        "target's rows. Give the pipeline only the sources as X and y, and the target as X_target."
                    )


def _supervised_parts(step: Any) -> Iterator[Any]:
    """The step if it learns from y, and else those within it that do."""
    if not isinstance(step, BaseEstimator):
        return
    # Univariate selectors, such as SelectKBest, use y although their tags don't require it.
    if get_tags(step).target_tags.required or hasattr(step, "score_func"):
        yield step
        return
    for part in step.get_params().values():
        yield from _supervised_parts(part)


def _pipeline_fits() -> Iterator[_PipelineFit]:
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name in _FITTING_METHODS:
            arguments = frame.f_locals
            if isinstance(arguments.get("self"), Pipeline):
                yield _PipelineFit(arguments["self"], arguments.get("X"), arguments.get("params", {}))
        frame = frame.f_back
