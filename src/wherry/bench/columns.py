"""The columns of a benchmark's table: each method, under each variation that the protocol asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from wherry.base.estimator import Adapter
from wherry.bench.protocol import Protocol
from wherry.core.errors import InputError
from wherry.core.settings import setting_name, setting_types
from wherry.registry import build_method, method_class

ASKED = "asked for"
RANDOM = "at random"
ALONE = "labels alone"
POOLED_LOGISTIC = "pooled logistic"
POOLED_TREES = "pooled LightGBM"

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
    setting_names = [set(map(setting_name, setting_types(kind))) for kind in kinds]
    columns = []
    for kind, own_names in zip(kinds, setting_names, strict=True):
        method = kind()
        if as_published and "scaling" in kind.label_defaults:
            method.set_params(scaling="none")  # The suite has applied the paper's own preprocessing.
        foreign = set().union(*setting_names) - own_names
        own_settings = {name: value for name, value in settings.items() if setting_name(name) not in foreign}
        for variation, n_classes in product(_variations(kind.name, protocol, foreign), protocol.classes or [0]):
            given = own_settings | variation
            oracles = [name for name in given if setting_name(name) == "source_weights" and given[name] == "oracle"]
            words = [kind.name, *(f"{name}={value}" for name, value in variation.items())]
            if n_classes:
                words.append(f"{n_classes} classes")
            if oracles or protocol.pairing == "single-best":
                words.append("(oracle)")
            estimator = build_method(method, given | dict.fromkeys(oracles, "equal"), shared)
            columns.append(Column(" ".join(words), estimator, n_classes, bool(oracles)))
    if not protocol.labels:
        return columns
    return _with_labels(columns, sorted(set(protocol.labels)))


def _variations(method: str, protocol: Protocol, foreign: set[str]) -> list[dict[str, str]]:
    """The changes of settings that an ablation and a sweep ask for. `foreign` settings are only other methods'."""
    ablations: list[dict[str, str]] = [{}]
    if protocol.ablation:
        ablations += _WITHOUT_EACH_PART.get(method, [])
    sweep: list[dict[str, str]] = [{}]
    swept, _, values = (protocol.sweep or "").partition("=")
    if swept and setting_name(swept) not in foreign:
        sweep = [{swept: value} for value in values.split(",")]
    return [ablation | value for ablation, value in product(ablations, sweep)]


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
