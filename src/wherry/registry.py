"""Methods by the names that `--method` and the model file use. Each is imported only when asked for."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wherry.core.errors import InputError

if TYPE_CHECKING:
    from wherry.core.estimator import Adapter

DEFAULT_METHOD = "meda"
METHODS = {
    "meda": "wherry.shallow.meda:MEDA",
    "source-only": "wherry.shallow.source_only:SourceOnly",
    "m3sda": "wherry.deep.methods.m3sda:M3SDA",
    "m3sda-beta": "wherry.deep.methods.m3sda:M3SDABeta",
    "source-only-network": "wherry.deep.methods.source_network:SourceOnlyNetwork",
    "adabn": "wherry.deep.methods.source_network:AdaBN",
}


def method_class(name: str) -> "type[Adapter]":
    home = METHODS.get(name.strip().lower().replace("_", "-"))
    if home is None:
        raise InputError(f"There is no method {name!r}. The methods: {', '.join(METHODS)}.")
    module, _, attribute = home.partition(":")
    return getattr(import_module(module), attribute)


def build_method(method: "str | Adapter", settings: Mapping[str, Any], shared: Mapping[str, Any]) -> "Adapter":
    """A new estimator. `shared` holds options of the whole run, such as the device; a method takes those it has."""
    from sklearn.base import clone

    from wherry.core.settings import check_settings, parse_settings, setting_types

    if isinstance(method, str):
        kind = method_class(method)
        estimator = kind(**kind.label_defaults)
    else:
        estimator = clone(method)
    taken = {name: value for name, value in shared.items() if name in setting_types(type(estimator))}
    estimator.set_params(**(taken | parse_settings(type(estimator), settings)))
    check_settings(estimator)
    return estimator
