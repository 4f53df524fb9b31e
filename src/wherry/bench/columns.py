"""The columns of a benchmark's table: each method, under each variation that the protocol asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from wherry.bench.protocol import Protocol
from wherry.core.errors import InputError
from wherry.core.estimator import Adapter
from wherry.core.settings import setting_name, setting_types
from wherry.registry import build_method, method_class

ASKED, RANDOM = "asked for", "at random"
ALONE, POOLED_LOGISTIC, POOLED_TREES = "labels alone", "pooled logistic", "pooled LightGBM"

_WITHOUT_MOMENTS = [{"source_target": "false"}, {"source_source": "false"}, {"moment_weight": "0"}]
_WITHOUT_EACH_PART = {
    "meda": [{"manifold": "false"}, {"alignment_weight": "0"}, {"graph_weight": "0"}],
    "m3sda": _WITHOUT_MOMENTS,
    "m3sda-beta": _WITHOUT_MOMENTS,
}


@dataclass(frozen=True, eq=False)
class Column:
    title: str
    estimator: Adapter
    n_classes: int  # 0 for all.
    oracle_weights: bool  # Sources are weighted by their accuracy on the target's labels, as in the M3SDA paper.
    use_of_labels: str = ""  # One of the five names above, in a learning curve.
    n_labels: int = 0
    method_title: str = ""  # That of the column without labels.


def plan_columns(
    methods: Sequence[str],
    settings: Mapping[str, Any],
    shared: Mapping[str, Any],
    protocol: Protocol,
    as_published: bool,
) -> list[Column]:
    """A setting goes to each method that has it; one that none has is an error."""
    kinds = list(dict.fromkeys(map(method_class, methods)))
    names = [set(map(setting_name, setting_types(kind))) for kind in kinds]
    swept, _, values = (protocol.sweep or "").partition("=")
    columns = []
    for kind, own in zip(kinds, names, strict=True):
        method = kind()
        if as_published and "scaling" in kind.label_defaults:
            method.set_params(scaling="none")  # The suite has applied the paper's own preprocessing.
        foreign = set().union(*names) - own
        sweep = (
            [{swept: value} for value in values.split(",")] if swept and setting_name(swept) not in foreign else [{}]
        )
        parts = [{}, *_WITHOUT_EACH_PART.get(kind.name, [])] if protocol.ablation else [{}]
        for part, value, n_classes in product(parts, sweep, protocol.classes or [0]):
            given = {name: v for name, v in settings.items() if setting_name(name) not in foreign} | part | value
            oracles = [name for name, v in given.items() if setting_name(name) == "source_weights" and v == "oracle"]
            words = [kind.name, *(f"{name}={v}" for name, v in (part | value).items())]
            words += [f"{n_classes} classes"] * bool(n_classes)
            words += ["(oracle)"] * bool(oracles or protocol.pairing == "single-best")
            estimator = build_method(method, given | dict.fromkeys(oracles, "equal"), shared)
            columns.append(Column(" ".join(words), estimator, n_classes, bool(oracles)))
    return _with_labels(columns, sorted(set(protocol.labels))) if protocol.labels else columns


def _with_labels(columns: list[Column], counts: list[int]) -> list[Column]:
    """Other methods than `auto` stay as they are, without labels."""
    autos = [replace(column, method_title=column.title) for column in columns if column.estimator.name == "auto"]
    if not autos:
        raise InputError("A learning curve needs the method auto. Add --method auto.")
    planned = [column for column in columns if column.estimator.name != "auto"]
    for auto in autos:
        planned.append(replace(auto, use_of_labels=RANDOM))
        for use, count in product((ASKED, RANDOM), counts):
            planned.append(replace(auto, title=f"{auto.title}, {count} {use}", use_of_labels=use, n_labels=count))
    for use, count in product((ALONE, POOLED_LOGISTIC, POOLED_TREES), counts):
        planned.append(replace(autos[0], title=f"{use}, {count}", use_of_labels=use, n_labels=count))
    return planned
