"""What methods on feature vectors share: a method only turns a task into a chain of stages."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.utils import gen_batches

from wherry.core.estimator import Adapter, FeatureLearner
from wherry.core.model_file import State
from wherry.core.prefetch import prefetch
from wherry.core.progress import step
from wherry.core.task import Task
from wherry.numerics.devices import products_on
from wherry.numerics.threads import blas_threads, one_thread_if
from wherry.shallow.stages import Stage, from_states, run, to_states

_SMALL_TASK_ROWS = 3000
_NARROW, _MOST_THREADS = 512, 8


@dataclass(eq=False, repr=False, kw_only=True)
class ShallowAdapter(Adapter):
    device: str = "auto"

    @abstractmethod
    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        """The stages from inputs to the method's features, and those from its features to probabilities."""

    def _fit(self, task: Task, seed: int) -> None:
        with products_on(self.device), one_thread_if(len(task.X) < _SMALL_TASK_ROWS):
            self.preprocessing_, self.classifier_ = self._learn(task)

    def _probabilities(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        with products_on(self.device):
            return run_in_blocks([*self.preprocessing_, *self.classifier_], X, domain)

    def _fitted_state(self) -> State:
        return {"preprocessing": to_states(self.preprocessing_), "classifier": to_states(self.classifier_)}

    def _restore(self, state: State) -> None:
        self.preprocessing_, self.classifier_ = from_states(state["preprocessing"]), from_states(state["classifier"])


@dataclass(eq=False, repr=False, kw_only=True)
class FeatureAdapter(FeatureLearner, ShallowAdapter):
    """A shallow method whose `transform` gives what its classifier sees."""

    def _features(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return run_in_blocks(self.preprocessing_, X, domain)


def run_in_blocks(stages: Sequence[Stage], X: np.ndarray, domain: np.ndarray) -> np.ndarray:
    """In float64, so that a row's label does not depend on the rows that it is predicted with."""
    # On narrow rows most of the time goes into NumPy's single-threaded steps, so each thread takes blocks of its own.
    threads = min(blas_threads(), _MOST_THREADS) if X.shape[1] <= _NARROW else 1
    blocks = list(gen_batches(len(X), 1024))
    done = prefetch(lambda rows: run(stages, X[rows].astype(np.float64), domain[rows]), blocks, threads, threads)
    with one_thread_if(threads > 1 or len(X) < _SMALL_TASK_ROWS), step("Predicting", len(X)) as advance:
        for rows, block in zip(blocks, done, strict=True):
            if not rows.start:
                found = np.empty((len(X), block.shape[1]))
            found[rows] = block
            advance(len(block))
    return found
