"""Unsupervised domain adaptation: labels for data from a new place, and a model for tomorrow's."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wherry.core.version import __version__ as __version__
from wherry.registry import METHODS as _METHODS

if TYPE_CHECKING:
    from wherry.auto.estimator import AutoAdapt as AutoAdapt
    from wherry.core.errors import CheckWarning as CheckWarning
    from wherry.core.errors import DriftError as DriftError
    from wherry.core.errors import DriftWarning as DriftWarning
    from wherry.core.errors import InputError as InputError
    from wherry.core.errors import InputWarning as InputWarning
    from wherry.core.errors import RowsWarning as RowsWarning
    from wherry.core.image_settings import ImageSettings as ImageSettings
    from wherry.core.table_settings import TableSettings as TableSettings
    from wherry.deep.methods.adda import ADDA as ADDA
    from wherry.deep.methods.dan import DAN as DAN
    from wherry.deep.methods.dann import DANN as DANN
    from wherry.deep.methods.dctn import DCTN as DCTN
    from wherry.deep.methods.ddc import DDC as DDC
    from wherry.deep.methods.deep_coral import DeepCORAL as DeepCORAL
    from wherry.deep.methods.jan import JAN as JAN
    from wherry.deep.methods.m3sda import M3SDA as M3SDA
    from wherry.deep.methods.m3sda import M3SDABeta as M3SDABeta
    from wherry.deep.methods.mcd import MCD as MCD
    from wherry.deep.methods.rtn import RTN as RTN
    from wherry.deep.methods.se import SE as SE
    from wherry.deep.methods.source_network import AdaBN as AdaBN
    from wherry.deep.methods.source_network import SourceOnlyNetwork as SourceOnlyNetwork
    from wherry.numerics.moments import cross_moment_divergence as cross_moment_divergence
    from wherry.numerics.moments import moment_distance as moment_distance
    from wherry.registry import register_method as register_method
    from wherry.shallow.methods.artl import ARTL as ARTL
    from wherry.shallow.methods.coral import CORAL as CORAL
    from wherry.shallow.methods.gfk import GFK as GFK
    from wherry.shallow.methods.jda import JDA as JDA
    from wherry.shallow.methods.jgsa import JGSA as JGSA
    from wherry.shallow.methods.meda import MEDA as MEDA
    from wherry.shallow.methods.plain import PCA as PCA
    from wherry.shallow.methods.plain import SVM as SVM
    from wherry.shallow.methods.plain import NearestNeighbour as NearestNeighbour
    from wherry.shallow.methods.sa import SA as SA
    from wherry.shallow.methods.sca import SCA as SCA
    from wherry.shallow.methods.source_only import SourceOnly as SourceOnly
    from wherry.shallow.methods.tca import TCA as TCA
    from wherry.shallow.methods.tjm import TJM as TJM
    from wherry.tabular.boosted_trees import BoostedTrees as BoostedTrees
    from wherry.workflow.embedding import embed as embed
    from wherry.workflow.labelling import label as label
    from wherry.workflow.model import Model as Model
    from wherry.workflow.model import load as load
    from wherry.workflow.predictions import Predictions as Predictions
    from wherry.workflow.result import Result as Result

# Imported on first use, so that `wherry --help` loads no numerics and MEDA no torch.
_HOMES = {
    "ImageSettings": "wherry.core.image_settings",
    "CheckWarning": "wherry.core.errors",
    "DriftError": "wherry.core.errors",
    "DriftWarning": "wherry.core.errors",
    "InputWarning": "wherry.core.errors",
    "RowsWarning": "wherry.core.errors",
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
    "register_method": "wherry.registry",
} | {name: module for module, name in (home.split(":") for home in _METHODS.values())}
# `from wherry import *` has to work without torch.
__all__ = [name for name, module in _HOMES.items() if ".deep." not in module]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'wherry' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
