"""A method as its model file holds it.

An estimator needs scikit-learn, whose import takes longer than labelling most tables does. So a saved method on
features predicts from its chain of stages, and becomes an estimator only when someone asks for that.
"""

from contextlib import suppress
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wherry.base.predictor import Predictor
from wherry.core.errors import InputError
from wherry.registry import METHODS, is_method, method_class
from wherry.shallow.chain import Chain
from wherry.storage.model_file import State

if TYPE_CHECKING:
    from wherry.base.estimator import Adapter

# They define the kinds of stages that a model file may hold, and must import nothing that only a fit needs.
STAGE_MODULES = (
    "wherry.shallow.stages",
    "wherry.tabular.cleaning",
    "wherry.tabular.dense",
    "wherry.tabular.forest",
    "wherry.tabular.scaling",
    "wherry.tabular.trees",
    "wherry.auto.head_stage",
    "wherry.auto.novelty_stages",
    "wherry.few_labels.stages",
)


class SavedMethod:
    """`changes` replace settings that the file holds, such as the device."""

    def __init__(self, state: State, changes: dict[str, Any]) -> None:
        if not is_method(state["name"]):
            raise InputError(
                f"This model was made by the method {state['name']!r}, which is unknown here. If it is your own, give "
                "its class to wherry.register_method before wherry.load. If it is from a newer wherry, upgrade."
            )
        self._state = state
        self._changes = changes
        for module in STAGE_MODULES:
            import_module(module)
        self._predictor = self._chain() or self.estimator

    def _chain(self) -> Chain | None:
        """None for a network, for a user's method, and where only the method's module defines a stage."""
        if self._state["name"] in METHODS:
            with suppress(KeyError):
                return Chain.from_state(self._state, self._changes["device"])
        return None

    @cached_property
    def estimator(self) -> Adapter:
        return method_class(self._state["name"]).from_state(self._state, self._changes)

    def predictor(self) -> Predictor:
        # Whoever has taken the estimator may have changed it.
        if "estimator" in vars(self):
            return self.estimator.predictor()
        return self._predictor
