"""A method's named parts, and the way that samples pass through them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wherry.deep.hardware import Hardware


class Update(NamedTuple):
    """What a method's `step` yields: lower `loss` by changing `parts`, or all of them."""

    name: str
    loss: Tensor
    parts: Collection[str] | None = None


class Network:
    def __init__(self, parts: nn.ModuleDict, hardware: Hardware) -> None:
        self.parts, self.hardware = parts, hardware

    def __getitem__(self, name: str) -> nn.Module:
        return self.parts[name]

    def features(self, samples: Tensor, part: str = "extractor") -> Tensor:
        """The whole batch's features, in float32, also when each process holds only a share of its samples.

        Every process then computes the same loss, so no loss needs to know of processes.
        """
        with self.hardware.autocast():
            features = self.parts[part](samples)
        features = features.flatten(1).to(torch.promote_types(features.dtype, torch.float32))
        return features if self.hardware.processes == 1 else _Gathered.apply(features, self.hardware)

    def pooled_features(self, domains: list[Tensor], part: str = "extractor") -> Tensor:
        """As `features` of the domains joined into one, with the rows in the order of their labels."""
        features = self.features(torch.cat(domains), part)
        by_process = features.unflatten(0, (self.hardware.processes, len(domains), -1))
        return by_process.transpose(0, 1).flatten(0, 2)


class _Gathered(torch.autograd.Function):
    """Accelerate's own gather passes no gradient."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, share: Tensor, hardware: Hardware) -> Tensor:
        from accelerate.utils import gather

        context.hardware = hardware  # type: ignore[attr-defined]
        return gather(share.contiguous())

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[Tensor, None]:
        hardware = context.hardware  # type: ignore[attr-defined]
        # The trainer averages gradients over the processes, while the shares' gradients add up.
        return gradient.chunk(hardware.processes)[hardware.rank] * hardware.processes, None


def to_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
