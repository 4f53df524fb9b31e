"""BatchNorm's running statistics, measured anew for each domain."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn

from wherry.deep.network import Network, to_arrays

Statistics = dict[str, np.ndarray]

# A domain of few rows leans on the others' statistics, as if they were this many rows (Schneider et al. 2020).
_BORROWED_ROWS = 16


@torch.no_grad()
def measure(network: Network, part: str, batches: Iterable[Tensor]) -> Statistics:
    extractor = network[part].eval()
    layers = [layer for layer in extractor.modules() if getattr(layer, "track_running_stats", False)]
    for layer in layers:
        layer.train().reset_running_stats()  # type: ignore[operator]
        layer.momentum = None  # type: ignore[assignment]
    for samples in batches if layers else ():
        network.features(samples if len(samples) > 1 else torch.cat([samples, samples]), part)
    extractor.eval()
    return to_arrays({name: buffer.clone() for name, buffer in extractor.named_buffers() if "running_" in name})


def blend(own: Statistics, n_rows: int, others: list[Statistics]) -> Statistics:
    share = np.float32(n_rows / (n_rows + _BORROWED_ROWS))
    return {name: share * own[name] + (1 - share) * np.mean([other[name] for other in others], 0) for name in own}


def install(extractor: nn.Module, statistics: Statistics) -> None:
    for name, values in statistics.items():
        extractor.get_buffer(name).copy_(torch.tensor(values))
