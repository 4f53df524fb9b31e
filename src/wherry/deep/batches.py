"""Batches of samples. A training batch is a function of its step's number, so a run can resume or be shared out."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import starmap

import numpy as np
import torch
from torch import Tensor

from wherry.base.task import TARGET, Task
from wherry.deep.augmentation import Augmentation
from wherry.deep.extractors import Blueprint
from wherry.deep.hardware import Hardware
from wherry.runtime.prefetch import prefetch

_INFERENCE_SIZES = {"vector": 4096, "digits": 256}  # By the kind of blueprint. Other networks take the next two.
_CPU_INFERENCE_SIZE = 32
_GPU_INFERENCE_SIZE = 128


@dataclass(frozen=True)
class Batch:
    """Samples are this process's shard. Labels are the whole batch's, as the features will be."""

    sources: list[Tensor]
    labels: list[Tensor]
    targets: list[Tensor]  # The same samples, under each of their augmentations.
    number: int
    progress: float  # From 0 at the first step towards 1.

    @property
    def target(self) -> Tensor:
        return self.targets[0]


@dataclass(frozen=True, eq=False)
class Batches:
    task: Task
    blueprint: Blueprint
    hardware: Hardware
    size: int  # Per domain, over all processes.
    n_steps: int
    augmentation: Augmentation
    seed: int
    target_views: int

    def starting_at(self, first_step: int) -> Iterator[Batch]:
        task = self.task
        hardware = self.hardware
        members = [np.flatnonzero(task.domain == source) for source in range(task.n_sources)]
        # With nothing to adapt to, the sources stand in for the target.
        if task.has_target:
            target = np.flatnonzero(task.domain == TARGET)
        else:
            target = np.arange(len(task.y))
        members += [target] * self.target_views

        @lru_cache(4 * len(members))
        def shuffled(domain: int, epoch: int) -> np.ndarray:
            return np.random.default_rng([self.seed, min(domain, task.n_sources), epoch]).permutation(members[domain])

        def draw(step: int, domain: int) -> tuple[np.ndarray, Tensor]:
            # Epochs run into each other, so every batch is full, however small the domain.
            epochs, positions = np.divmod(np.arange(self.size) + step * self.size, len(members[domain]))
            parts = [shuffled(domain, epoch)[positions[epochs == epoch]] for epoch in np.unique(epochs)]
            rows = np.concatenate(parts)
            local = np.split(np.arange(self.size), hardware.processes)[hardware.rank]
            seeds = np.c_[np.tile([self.seed, step, domain], (len(local), 1)), local]
            return rows, self.blueprint.read(task.X[rows[local]], self.augmentation, seeds)

        jobs = ((step, domain) for step in range(first_step, self.n_steps) for domain in range(len(members)))
        drawn: Iterator[tuple[np.ndarray, Tensor]] = starmap(draw, jobs)
        if self.blueprint.format is not None:
            drawn = prefetch(lambda job: draw(*job), jobs, hardware.decoders, len(members) + hardware.decoders)
        for step in range(first_step, self.n_steps):
            rows, samples = zip(*(next(drawn) for _ in members), strict=True)
            inputs = [self.blueprint.to_input(part, hardware.device) for part in samples]
            labels = [torch.from_numpy(task.y[part]).to(hardware.device) for part in rows[: task.n_sources]]
            yield Batch(inputs[: task.n_sources], labels, inputs[task.n_sources :], step, step / self.n_steps)


def inference_batches(
    X: np.ndarray, rows: np.ndarray, blueprint: Blueprint, hardware: Hardware, dtype: torch.dtype = torch.float32
) -> Iterator[Tensor]:
    """These rows in order, without augmentation."""
    if hardware.device.type == "cpu":
        backbone_size = _CPU_INFERENCE_SIZE
    else:
        backbone_size = _GPU_INFERENCE_SIZE
    size = _INFERENCE_SIZES.get(blueprint.kind, backbone_size)
    blocks = np.array_split(rows, math.ceil(len(rows) / size))
    for samples in prefetch(lambda block: blueprint.read(X[block]), blocks, hardware.decoders, hardware.decoders):
        yield blueprint.to_input(samples, hardware.device, dtype)
