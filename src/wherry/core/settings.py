"""A method's settings are its dataclass fields; their annotations say what is valid."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from wherry.core.errors import InputError

Count = Annotated[int, msgspec.Meta(ge=1)]
Weight = Annotated[float, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


@cache
def setting_types(method: type) -> dict[str, Any]:
    hints = get_type_hints(method, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(method)}


def check_settings(estimator: object) -> None:
    for name, kind in setting_types(type(estimator)).items():  # type: ignore[arg-type]
        _first_valid(name, [plain(getattr(estimator, name))], kind)


def setting_name(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def parse_settings(method: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as the constructor takes them. Text, as typed after `--set`, is read as the field's type."""
    types = setting_types(method)
    parsed = {}
    by_key = {setting_name(name): name for name in types}
    for typed_name, value in given.items():
        name = by_key.get(setting_name(typed_name), typed_name)
        if name not in types:
            raise InputError(
                f"{method.__name__} has no setting {typed_name!r}. Its settings: {', '.join(sorted(types))}."
            )
        if isinstance(value, str):
            parsed[name] = _first_valid(name, _readings(value), types[name])
        else:
            parsed[name] = value
    return parsed


def plain(value: Any) -> Any:
    """A setting without NumPy's types, such as a grid search passes."""
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if not isinstance(value, np.generic | np.ndarray):
        return value
    return value.tolist()


def _readings(text: str) -> list[Any]:
    word = text.strip().lower()
    readings: list[Any] = [text, word]
    if word in ("none", "auto"):
        readings.append(None)
    for source in (word, f"[{word}]"):
        with suppress(ValueError):
            readings.append(json.loads(source))
    with suppress(ValueError):
        readings.append(float(word))
    return readings


def _first_valid(name: str, readings: Iterable[Any], kind: Any) -> Any:
    readings = list(readings)
    for reading in readings:
        with suppress(msgspec.ValidationError):
            value = msgspec.convert(reading, kind)
            if not isinstance(value, float) or math.isfinite(value):
                return value
    raise InputError(f"The setting {name} is {readings[0]!r}; it must be {_in_words(kind)}.")


def _in_words(kind: Any) -> str:
    origin = get_origin(kind)
    parts = get_args(kind)
    if origin is Annotated:
        bounds = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
        limits = []
        for key, word in bounds.items():
            limit = getattr(parts[1], key)
            if limit is not None:
                limits.append(f"{word} {limit}")
        return f"{_in_words(parts[0])}, {' and '.join(limits)}"
    if origin is Literal:
        return " or ".join(map(repr, parts))
    if origin is dict:
        return f"a dict, each value {_in_words(parts[1])}"
    if origin is list and parts[0] is Any:
        return "a list"
    if origin is list:
        return f"a list, each item {_in_words(parts[0])}"
    if parts:
        return ", or ".join(map(_in_words, parts))
    return {int: "a whole number", float: "a number", bool: "true or false", str: "text"}.get(kind, "None")
