"""Each method on each task of a suite, through `label`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wherry.bench.store import Store
from wherry.bench.suites import Pairing, Suite, find_suite
from wherry.core.errors import InputError
from wherry.core.estimator import Adapter
from wherry.core.image_settings import ImageSettings
from wherry.core.progress import step
from wherry.core.settings import setting_name, setting_types
from wherry.data.domain import Domain
from wherry.registry import build_method, method_class
from wherry.workflow.inputs import Inputs
from wherry.workflow.labelling import label


@dataclass(frozen=True)
class Scores:
    suite: Suite
    tasks: list[str]
    accuracies: dict[str, list[float]]  # By method, in percent, one per task.


def run_suite(
    name: str,
    data: Path | None,
    methods: Sequence[str],
    settings: Mapping[str, Any] | None = None,
    *,
    device: str = "auto",
    images: ImageSettings | None = None,
) -> Scores:
    suite = find_suite(name)
    estimators = _estimators(methods, settings or {}, suite)
    if data is None:
        raise InputError("Name the folder of the data sets with --data or WHERRY_DATA.")
    domains = _embedded(suite.domains(Store(data)), Inputs(images=images or ImageSettings(), device=device))
    accuracies: dict[str, list[float]] = {estimator.name: [] for estimator in estimators}
    with step(f"Running {name}", len(estimators) * len(suite.tasks)) as advance:
        for estimator in estimators:
            for sources, target in suite.tasks:
                result = label(
                    [domains[source] for source in sources], domains[target], method=estimator, device=device
                )
                accuracies[estimator.name].append(100 * result.summary["accuracy"])
                advance(1)
    return Scores(suite, [_task_name(task) for task in suite.tasks], accuracies)


def _estimators(methods: Sequence[str], settings: Mapping[str, Any], suite: Suite) -> list[Adapter]:
    """A setting goes to each method that has it; one that none has is an error."""
    kinds = [method_class(method) for method in dict.fromkeys(methods)]
    names = [set(map(setting_name, setting_types(kind))) for kind in kinds]
    estimators = []
    for kind, own in zip(kinds, names, strict=True):
        others = set().union(*names) - own
        given = {name: value for name, value in settings.items() if setting_name(name) not in others}
        estimators.append(build_method(kind() if suite.as_published else kind.name, given, {}))
    return estimators


def _embedded(domains: dict[str, Domain], inputs: Inputs) -> dict[str, Domain]:
    rows = {name: inputs.rows(domain) for name, domain in domains.items() if domain.is_images}
    return domains | {name: replace(found.domain.take(found.readable), X=found.X) for name, found in rows.items()}


def _task_name(task: Pairing) -> str:
    sources, target = task
    return f"{'+'.join(sources) if len(sources) < 3 else 'others'} > {target}"
