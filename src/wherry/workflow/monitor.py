"""Comparing new samples with a model's target, a block at a time."""

from dataclasses import dataclass

from wherry.core.estimator import Adapter
from wherry.workflow.baseline import Baseline
from wherry.workflow.drift import Drift
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.sampling import sample_vectors


@dataclass(eq=False)
class Monitor:
    baseline: Baseline
    estimator: Adapter
    inputs: Inputs
    _message: str = ""

    def add(self, rows: Rows) -> None:
        if self.baseline.profile is None or self._message:
            return
        change = self.baseline.profile.drift(sample_vectors(self.estimator, rows.X))
        if change:
            self._message = (
                f"The samples of {rows.domain.name} no longer look like the target that the model was adapted to: "
                f"{change}. Run label again with them as the target."
            )

    def finish(self) -> Drift:
        return Drift(bool(self._message), self._message)
