"""The choices of a benchmark run. They need no numerics, so `--help` can list them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wherry.core.errors import InputError

_MAX_LABELS = 1000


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
    labels
        Also give auto, and three baselines, this many target labels. Repeat it for a learning curve.
    target_rows
        Keep only so many of each target's first rows. With labels, the rest are scored as new rows.
    """

    pairing: Literal["all-pairs", "leave-one-out", "source-combine", "single-best"] | None = None
    target: Sequence[str] = ()
    seeds: int = 1
    skew: bool = False
    sweep: str | None = None
    classes: Sequence[int] = ()
    ablation: bool = False
    labels: Sequence[int] = ()
    target_rows: int | None = None

    def __post_init__(self) -> None:
        if self.seeds < 1 or min(self.classes, default=2) < 2:
            raise InputError("--seeds must be at least 1, and --classes at least 2.")
        if not all(1 <= count <= _MAX_LABELS for count in self.labels):
            raise InputError(f"A benchmark's number of labels must be from 1 to {_MAX_LABELS:,}.")
        if self.target_rows is not None and self.target_rows < 2:
            raise InputError("--target-rows must be at least 2.")
        if self.sweep is not None and "=" not in self.sweep:
            raise InputError(f"--sweep {self.sweep} has no values. Write --sweep NAME=VALUE,VALUE.")
