"""What a training run's settings come to where the user leaves them open: batch size, steps and learning rates."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from wherry.base.task import Task
from wherry.core.errors import InputError
from wherry.deep.augmentation import Augmentation

_MAX_STEPS = 10_000
_MIN_BATCH_SIZE = 2  # Per process, as BatchNorm needs.
_EXTRACTOR_RATES = {"vector": 3e-4, "digits": 2e-4, "timm": 1e-4, "own": 2e-4}  # By the kind of blueprint.
_MIN_NEW_PARTS_RATE = 1e-3


@dataclass(frozen=True)
class Schedule:
    batch_size_per_process: int
    passes: int  # Over a source of average size.
    min_steps: int
    augmentation: Augmentation

    def batch_size(self, given: int | None, n_processes: int) -> int:
        size = given or self.batch_size_per_process * n_processes
        if size % n_processes or size < _MIN_BATCH_SIZE * n_processes:
            raise InputError(
                f"batch_size is {size}; it must give each of {n_processes} processes {_MIN_BATCH_SIZE} or more, evenly."
            )
        return size

    def n_steps(self, task: Task, batch_size: int) -> int:
        steps = math.ceil(self.passes * len(task.y) / task.n_sources / batch_size)
        return min(max(self.min_steps, steps), _MAX_STEPS)


FINE_TUNING = Schedule(batch_size_per_process=16, passes=3, min_steps=100, augmentation="full")
FROM_SCRATCH = Schedule(batch_size_per_process=64, passes=10, min_steps=300, augmentation="light")


def learning_rates(parts: Iterable[str], given: float | None, blueprint_kind: str) -> dict[str, float]:
    """Each part's peak rate. The parts after an extractor start at random, so they learn at least as fast."""
    extractor_rate = given or _EXTRACTOR_RATES[blueprint_kind]
    rates = {}
    for name in parts:
        if "extractor" in name:
            rates[name] = extractor_rate
        else:
            rates[name] = max(extractor_rate, _MIN_NEW_PARTS_RATE)
    return rates
