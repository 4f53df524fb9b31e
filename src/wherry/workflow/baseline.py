"""What a model keeps of its target, to compare new samples with."""

from dataclasses import asdict, dataclass

from wherry.assess.profile import Profile
from wherry.core.estimator import Adapter
from wherry.core.model_file import State
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.sampling import sample_vectors


@dataclass(frozen=True, eq=False)
class Baseline:
    profile: Profile | None = None  # Of whole rows.

    @classmethod
    def of(cls, estimator: Adapter, inputs: Inputs, target: Rows) -> "Baseline":
        return cls(Profile.of(sample_vectors(estimator, target.X)))

    def to_state(self) -> State:
        return {"profile": self.profile and asdict(self.profile), "columns": None}

    @classmethod
    def from_state(cls, state: State | None) -> "Baseline":
        """An estimator's own `save` writes no baseline."""
        return cls(Profile(**state["profile"]) if state and state["profile"] else None)
