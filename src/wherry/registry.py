"""Methods by the names that `--method` and the model file use. Each is imported only when asked for."""

import re
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wherry.core.errors import InputError
from wherry.core.image_settings import Default

if TYPE_CHECKING:
    from wherry.base.estimator import Adapter

DEFAULT_METHOD = "auto"
METHODS = {
    "auto": "wherry.auto.estimator:AutoAdapt",
    "meda": "wherry.shallow.methods.meda:MEDA",
    "source-only": "wherry.shallow.methods.source_only:SourceOnly",
    "boosted-trees": "wherry.tabular.boosted_trees:BoostedTrees",
    "m3sda": "wherry.deep.methods.m3sda:M3SDA",
    "m3sda-beta": "wherry.deep.methods.m3sda:M3SDABeta",
    "source-only-network": "wherry.deep.methods.source_network:SourceOnlyNetwork",
    "adabn": "wherry.deep.methods.source_network:AdaBN",
    "1-nn": "wherry.shallow.methods.plain:NearestNeighbour",
    "svm": "wherry.shallow.methods.plain:SVM",
    "pca": "wherry.shallow.methods.plain:PCA",
    "tca": "wherry.shallow.methods.tca:TCA",
    "gfk": "wherry.shallow.methods.gfk:GFK",
    "sa": "wherry.shallow.methods.sa:SA",
    "jda": "wherry.shallow.methods.jda:JDA",
    "tjm": "wherry.shallow.methods.tjm:TJM",
    "artl": "wherry.shallow.methods.artl:ARTL",
    "coral": "wherry.shallow.methods.coral:CORAL",
    "sca": "wherry.shallow.methods.sca:SCA",
    "jgsa": "wherry.shallow.methods.jgsa:JGSA",
    "ddc": "wherry.deep.methods.ddc:DDC",
    "dan": "wherry.deep.methods.dan:DAN",
    "dann": "wherry.deep.methods.dann:DANN",
    "deep-coral": "wherry.deep.methods.deep_coral:DeepCORAL",
    "rtn": "wherry.deep.methods.rtn:RTN",
    "jan": "wherry.deep.methods.jan:JAN",
    "adda": "wherry.deep.methods.adda:ADDA",
    "se": "wherry.deep.methods.se:SE",
    "mcd": "wherry.deep.methods.mcd:MCD",
    "dctn": "wherry.deep.methods.dctn:DCTN",
}

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_registered: dict[str, type[Adapter]] = {}


def register_method[Method: type[Adapter]](method: Method) -> Method:
    """Let `label` and `load` find a method of your own by its `name`, in this process. It is also a class decorator.

    A later class of the same name replaces the earlier one, as when a notebook's cell runs again.

    Parameters
    ----------
    method
        A subclass of one of wherry's estimators, with a `name` of its own in lower case and hyphens.

    Examples
    --------
    >>> import wherry
    >>> from sklearn.datasets import make_blobs
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> @wherry.register_method
    ... class OwnSVM(wherry.SVM):
    ...     name = "own-svm"
    >>> wherry.label((X, y), X + 1, method="own-svm").summary["method"]
    'own-svm'
    """
    from wherry.base.estimator import Adapter

    if not isinstance(method, type) or not issubclass(method, Adapter):
        raise InputError(f"register_method takes a subclass of one of wherry's estimators, not {method!r}.")
    name = vars(method).get("name")
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise InputError(f"{method.__name__} needs a `name` of its own, in lower case and hyphens, as 'mean-shift'.")
    if name in METHODS:
        raise InputError(f"wherry has a method {name!r}. Give {method.__name__} another `name`.")
    _registered[name] = method
    return method


def is_method(name: str) -> bool:
    return name in METHODS or name in _registered


def method_class(name: str) -> type[Adapter]:
    key = name.strip().lower().replace("_", "-")
    if not is_method(key):
        raise InputError(f"There is no method {name!r}. The methods: {', '.join([*METHODS, *_registered])}.")
    if key in _registered:
        return _registered[key]
    module, _, attribute = METHODS[key].partition(":")
    return getattr(import_module(module), attribute)


def build_method(method: str | Adapter, settings: Mapping[str, Any], shared: Mapping[str, Any]) -> Adapter:
    """A new estimator. `shared` holds options of the whole run, such as the device; a method takes those it has."""
    from sklearn.base import clone

    from wherry.core.settings import check_settings, parse_settings, setting_types

    estimator = clone(method_class(method)() if isinstance(method, str) else method)
    types = setting_types(type(estimator))  # type: ignore[arg-type]
    chosen = {name: value for name, value in shared.items() if not isinstance(value, Default)}
    taken = {name: value for name, value in chosen.items() if name in types}
    estimator.set_params(**(taken | parse_settings(type(estimator), settings)))
    for name, value in estimator.label_defaults.items():
        if getattr(estimator, name) is None:
            setattr(estimator, name, value)
    check_settings(estimator)
    return estimator
