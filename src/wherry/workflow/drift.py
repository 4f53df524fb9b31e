"""The outcome of a drift check, and what `predict` does about it."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from wherry.core.errors import DriftError, DriftWarning
from wherry.core.files import PathLike, replacing
from wherry.core.outputs import require_replaceable

OnDrift = Literal["warn", "fail"]


@dataclass(frozen=True)
class Drift:
    drifted: bool
    message: str


@dataclass(frozen=True)
class DriftResponse:
    checks: PathLike | None = None
    on_drift: OnDrift = "warn"

    def require_replaceable(self, inputs: Sequence[Path]) -> None:
        if self.checks is not None:
            require_replaceable([self.checks], inputs)

    def apply(self, drift: Drift) -> None:
        if self.checks is not None:
            with replacing(self.checks) as (draft,):
                draft.write_text(json.dumps(asdict(drift), indent=2) + "\n", "utf-8")
        if drift.drifted and self.on_drift == "fail":
            raise DriftError(drift.message)
        if drift.drifted:
            warnings.warn(drift.message, DriftWarning, stacklevel=3)
