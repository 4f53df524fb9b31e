"""What methods on feature vectors share: a method only turns a task into a chain of stages."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.base.estimator import Adapter, FeatureLearner
from wherry.base.task import Task
from wherry.runtime.devices import products_on
from wherry.runtime.threads import one_thread_if
from wherry.shallow.chain import SMALL_TASK_ROWS, Chain, run_in_blocks
from wherry.shallow.stages import Stage, from_states, holds_rows, to_states
from wherry.storage.model_file import State


@dataclass(eq=False, repr=False, kw_only=True)
class ShallowAdapter(Adapter):
    """A method on feature vectors, whose fitted model is a chain of stages.

    Further parameters and fitted attributes are those of `Adapter`.

    Parameters
    ----------
    device : "auto", "cpu", "cuda" or "cuda:N"
        Where the kernels' products run. "auto" is the CPU.

    Attributes
    ----------
    preprocessing_ : list of stages
        From the input rows to the method's features.
    classifier_ : list of stages
        From those to the probabilities.
    """

    device: str = "auto"

    @abstractmethod
    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        """The stages from inputs to the method's features, and those from its features to probabilities."""

    def _fit(self, task: Task, seed: int) -> None:
        with products_on(self.device), one_thread_if(len(task.X) < SMALL_TASK_ROWS):
            self.preprocessing_, self.classifier_ = self._learn(task)

    def _probabilities(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return self.predictor().apply(self.classifier_, X, domain)

    @property
    def holds_rows(self) -> bool:
        return holds_rows([self.preprocessing_, self.classifier_])

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        return self.predictor().decide(probabilities)

    def vectors(self, X: Any) -> np.ndarray:
        return self.predictor().vectors(X)

    def predictor(self) -> Chain:
        return Chain(self.classes_, self.preprocessing_, self.classifier_, self.reduction_, self.device)

    def _fitted_state(self) -> State:
        return {"preprocessing": to_states(self.preprocessing_), "classifier": to_states(self.classifier_)}

    def _restore(self, state: State) -> None:
        self.preprocessing_ = from_states(state["preprocessing"])
        self.classifier_ = from_states(state["classifier"])


@dataclass(eq=False, repr=False, kw_only=True)
class FeatureAdapter(FeatureLearner, ShallowAdapter):
    """A shallow method whose `transform` gives what its classifier sees."""

    def _features(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return run_in_blocks(self.preprocessing_, X, domain)
