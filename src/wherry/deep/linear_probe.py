"""A start for classifiers on a pretrained backbone: logistic regression on its features (Kumar et al. 2022).

From random weights, the classifiers need much of a short run to catch up, and their errors distort the features.
"""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from wherry.deep.batches import Batch, Batches
from wherry.runtime import processes, progress
from wherry.shallow.logistic import logistic_path
from wherry.shallow.stages import Linear

_MIN_ROWS = 1536
_ROWS_PER_CLASS = 32
_C = 5.0  # For centred rows of mean squared length 1.


@torch.no_grad()
def start_from_probe(classifiers: nn.Module, batches: Batches, source_features: Callable[[Batch], Tensor]) -> None:
    """Add the probe to each of the classifiers that lie side by side in this dense layer.

    They keep their random weights too, so that they still differ.
    """
    X, y = _first_rows(batches, source_features)
    if not np.isfinite(X).all():  # The trainer reports it, with what to change.
        return
    n_classes = batches.task.n_classes
    centre = X.mean(0)
    probe = processes.on_first(lambda: _fit_probe(X - centre, y, n_classes))

    weight = classifiers.get_parameter("weight")
    bias = classifiers.get_parameter("bias")
    n_classifiers = len(bias) // n_classes
    weight.add_(weight.new_tensor(probe.weights.T).repeat(n_classifiers, 1))
    bias.copy_(bias.new_tensor(probe.bias).repeat(n_classifiers))
    # The features' mean is far from 0, and would otherwise favour some classes at random.
    bias.sub_(weight @ weight.new_tensor(centre))


def _first_rows(batches: Batches, source_features: Callable[[Batch], Tensor]) -> tuple[np.ndarray, np.ndarray]:
    """The sources' features and labels, in the batches with which training begins."""
    n_rows = max(_MIN_ROWS, _ROWS_PER_CLASS * batches.task.n_classes)
    rows_per_batch = batches.size * batches.task.n_sources
    n_batches = min(math.ceil(n_rows / rows_per_batch), batches.n_steps)
    features = []
    labels = []
    with progress.track("Fitting a linear probe", n_batches) as advance:
        for batch in islice(batches.starting_at(0), n_batches):
            features.append(source_features(batch).cpu())
            labels.append(torch.cat(batch.labels).cpu())
            advance(1)
    return torch.cat(features).numpy(), torch.cat(labels).numpy()


def _fit_probe(centred: np.ndarray, y: np.ndarray, n_classes: int) -> Linear:
    length = math.sqrt(np.square(centred, dtype=float).sum(1).mean()) or 1.0
    (logits,) = logistic_path(centred / length, y, n_classes, [_C], rough=True)
    bias = np.asarray(logits.bias)
    # A class that these rows happen to lack starts as the rarest one does, so that training can still learn it.
    lowest_bias = bias[np.unique(y)].min()
    return Linear(logits.weights / length, np.maximum(bias, lowest_bias))
