"""Unsupervised domain adaptation: labels for data from a new place, and a model for tomorrow's."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wherry.core.version import __version__ as __version__
from wherry.registry import METHODS as _METHODS

if TYPE_CHECKING:
    from wherry.core.errors import InputError as InputError
    from wherry.core.image_settings import ImageSettings as ImageSettings
    from wherry.core.table_settings import TableSettings as TableSettings
    from wherry.deep.methods.m3sda import M3SDA as M3SDA
    from wherry.deep.methods.m3sda import M3SDABeta as M3SDABeta
    from wherry.deep.methods.source_network import AdaBN as AdaBN
    from wherry.deep.methods.source_network import SourceOnlyNetwork as SourceOnlyNetwork
    from wherry.numerics.moments import cross_moment_divergence as cross_moment_divergence
    from wherry.numerics.moments import moment_distance as moment_distance
    from wherry.shallow.meda import MEDA as MEDA
    from wherry.shallow.source_only import SourceOnly as SourceOnly
    from wherry.workflow.embedding import embed as embed
    from wherry.workflow.labelling import label as label
    from wherry.workflow.model import Model as Model
    from wherry.workflow.model import load as load
    from wherry.workflow.predictions import Predictions as Predictions
    from wherry.workflow.result import Result as Result

# Imported on first use, so that `wherry --help` loads no numerics and MEDA no torch.
_HOMES = {
    "ImageSettings": "wherry.core.image_settings",
    "InputError": "wherry.core.errors",
    "Model": "wherry.workflow.model",
    "Predictions": "wherry.workflow.predictions",
    "Result": "wherry.workflow.result",
    "TableSettings": "wherry.core.table_settings",
    "cross_moment_divergence": "wherry.numerics.moments",
    "embed": "wherry.workflow.embedding",
    "label": "wherry.workflow.labelling",
    "load": "wherry.workflow.model",
    "moment_distance": "wherry.numerics.moments",
} | {name: module for module, name in (home.split(":") for home in _METHODS.values())}
# `from wherry import *` has to work without torch.
__all__ = [name for name, module in _HOMES.items() if ".deep." not in module]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wherry' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
