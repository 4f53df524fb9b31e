"""What a model keeps of its target, to compare new samples with. It holds aggregates, and no rows."""

from dataclasses import asdict, dataclass

import msgspec

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import ColumnProfiles
from wherry.assess.profile import RowProfile
from wherry.base.predictor import Predictor
from wherry.storage.model_file import State
from wherry.workflow.inputs import Inputs, Rows
from wherry.workflow.sampling import sample_vectors


@dataclass(frozen=True, eq=False)
class Baseline:
    profile: RowProfile | None = None  # Of whole rows.
    columns: ColumnProfiles | None = None

    @classmethod
    def of(cls, estimator: Predictor, inputs: Inputs, target: Rows) -> Baseline:
        profile = RowProfile.of(sample_vectors(estimator, target.X), is_saved=True)
        cells = Cells.of(target.domain)
        if cells is None:
            return cls(profile)
        return cls(profile, ColumnProfiles.of(cells, inputs.schema))

    def to_state(self) -> State:
        return {"profile": self.profile and asdict(self.profile), "columns": msgspec.to_builtins(self.columns)}

    @classmethod
    def from_state(cls, state: State | None) -> Baseline:
        if state is None:  # An estimator's own `save` writes none.
            return cls()
        profile = state["profile"] and RowProfile(**state["profile"])
        return cls(profile, state["columns"] and msgspec.convert(state["columns"], ColumnProfiles))
