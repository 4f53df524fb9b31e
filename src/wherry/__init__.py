"""Unsupervised domain adaptation: labels for data from a new place, and a model for tomorrow's."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wherry.core.errors import InputError as InputError
    from wherry.core.image_settings import ImageSettings as ImageSettings
    from wherry.core.table_settings import TableSettings as TableSettings
    from wherry.shallow.meda import MEDA as MEDA
    from wherry.shallow.source_only import SourceOnly as SourceOnly
    from wherry.workflow.embedding import embed as embed
    from wherry.workflow.labelling import label as label
    from wherry.workflow.model import Model as Model
    from wherry.workflow.model import load as load
    from wherry.workflow.predictions import Predictions as Predictions
    from wherry.workflow.result import Result as Result

__version__ = "0.1.0"

# Imported on first use, so that `wherry --help` loads no numerics and MEDA no torch.
_HOMES = {
    "ImageSettings": "core.image_settings",
    "InputError": "core.errors",
    "MEDA": "shallow.meda",
    "Model": "workflow.model",
    "Predictions": "workflow.predictions",
    "Result": "workflow.result",
    "SourceOnly": "shallow.source_only",
    "TableSettings": "core.table_settings",
    "embed": "workflow.embedding",
    "label": "workflow.labelling",
    "load": "workflow.model",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wherry' has no attribute {name!r}")
    return getattr(import_module(f"wherry.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
