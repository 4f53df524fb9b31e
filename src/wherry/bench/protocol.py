"""The choices of a benchmark run. They need no numerics, so `--help` can list them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wherry.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """What to run on a suite.

    Parameters
    ----------
    pairing
        Which domains meet, if not as the suite has it. single-best chooses with target labels, so it is an oracle.
    target
        Run only the tasks with this target. Repeatable.
    seeds
        Run the seeds from 0 up to this, and give the mean and the standard deviation.
    skew
        Remove a random third of the target's classes, and thin the rest geometrically from 100% to 5%.
    sweep
        NAME=VALUE,VALUE,... runs once for each value of a setting.
    classes
        Keep only this many classes, the first ones. Repeat it for a sweep.
    ablation
        Also run MEDA and M3SDA without each of their parts.
    """

    pairing: Literal["all-pairs", "leave-one-out", "source-combine", "single-best"] | None = None
    target: Sequence[str] = ()
    seeds: int = 1
    skew: bool = False
    sweep: str | None = None
    classes: Sequence[int] = ()
    ablation: bool = False

    def __post_init__(self) -> None:
        if self.seeds < 1 or min(self.classes, default=2) < 2:
            raise InputError("--seeds must be at least 1, and --classes at least 2.")
        if self.sweep is not None and "=" not in self.sweep:
            raise InputError(f"--sweep {self.sweep} has no values. Write --sweep NAME=VALUE,VALUE.")
