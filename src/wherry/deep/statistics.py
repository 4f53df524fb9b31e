"""BatchNorm's running statistics, measured anew for each domain."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from wherry.base.task import TARGET, Task
from wherry.deep.batches import inference_batches
from wherry.deep.extractors import Blueprint
from wherry.deep.network import Network, batch_norms, to_arrays

Statistics = dict[str, np.ndarray]

_SAMPLE_ROWS = 1024  # Of each domain.
# A domain of few rows leans on the others' statistics, as if they were this many rows (Schneider et al. 2020).
_BORROWED_ROWS = 16


@dataclass(frozen=True, eq=False)
class Meter:
    """Measures a trained network's statistics on samples of a task's domains."""

    task: Task
    network: Network
    blueprint: Blueprint

    def all_domains(self) -> Statistics:
        """The domains take turns, so that each batch holds equally many of each, as in training."""
        domain = self.task.domain
        members = [np.resize(np.flatnonzero(domain == code), _SAMPLE_ROWS) for code in np.unique(domain)]
        return self._of(np.column_stack(members).ravel())

    def sources(self, *, pooled: bool) -> list[Statistics]:
        domain = self.task.domain
        if pooled:
            return [self._of(np.flatnonzero(domain != TARGET))] * self.task.n_sources
        return [self._of(np.flatnonzero(domain == source)) for source in range(self.task.n_sources)]

    def target(self, part: str) -> Statistics:
        return self._of(np.flatnonzero(self.task.domain == TARGET), part)

    def _of(self, rows: np.ndarray, part: str = "extractor") -> Statistics:
        batches = inference_batches(self.task.X, rows[:_SAMPLE_ROWS], self.blueprint, self.network.hardware)
        return _measure(self.network, part, batches)


@torch.no_grad()
def _measure(network: Network, part: str, batches: Iterable[Tensor]) -> Statistics:
    extractor = network[part].eval()
    layers = [layer for layer in batch_norms(extractor) if layer not in network.fixed_norms]
    for layer in layers:
        layer.train().reset_running_stats()  # type: ignore[operator]
        layer.momentum = None  # type: ignore[assignment]
    if layers:
        for samples in batches:
            if len(samples) == 1:  # BatchNorm refuses a batch of one.
                samples = torch.cat([samples, samples])
            network.features(samples, part)
    extractor.eval()
    return to_arrays({name: buffer.clone() for name, buffer in extractor.named_buffers() if "running_" in name})


def blend(own: Statistics, n_rows: int, others: list[Statistics]) -> Statistics:
    weight = np.float32(n_rows / (n_rows + _BORROWED_ROWS))
    return {name: weight * own[name] + (1 - weight) * np.mean([other[name] for other in others], 0) for name in own}


def install(extractor: nn.Module, statistics: Statistics) -> None:
    for name, values in statistics.items():
        extractor.get_buffer(name).copy_(torch.tensor(values))
