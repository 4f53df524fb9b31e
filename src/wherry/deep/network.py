"""A method's named parts, and the way that samples pass through them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, distributed, nn

from wherry.deep.hardware import Hardware


class Update(NamedTuple):
    """What a method's `step` yields: lower `loss` by changing `parts`, or all of them."""

    name: str
    loss: Tensor
    parts: Collection[str] | None = None


class Layers(nn.Sequential):
    def each(self, groups: list[Tensor]) -> list[Tensor]:
        """As a pass per group, but a dense layer takes all at once: its time goes into reading its weights."""
        for layer in self:
            if isinstance(layer, nn.Linear) and len(groups) > 1:
                groups = list(layer(torch.cat(groups)).split([len(x) for x in groups]))
            else:
                groups = [layer(x) for x in groups]
        return groups


class Network:
    def __init__(self, parts: nn.ModuleDict, hardware: Hardware) -> None:
        self.parts, self.hardware = parts, hardware

    def __getitem__(self, name: str) -> nn.Module:
        return self.parts[name]

    def features(self, samples: Tensor, part: str = "extractor") -> Tensor:
        return self.features_of([samples], part)[0]

    def pooled_features(self, domains: list[Tensor]) -> Tensor:
        return self.features_of([domains])[0]

    def features_of(self, groups: Sequence[Tensor | list[Tensor]], part: str = "extractor") -> list[Tensor]:
        """Each group's features in float32, under BatchNorm statistics of its own. A list of domains is pooled.

        They are the whole batch's, also when each process holds only a share of its samples.
        Every process then computes the same loss, so no loss needs to know of processes.
        """
        extractor = self.parts[part]
        joined = [torch.cat(group) if isinstance(group, list) else group for group in groups]
        with self.hardware.autocast():
            shares = extractor.each(joined) if isinstance(extractor, Layers) else [extractor(x) for x in joined]
        return [
            self._whole(share, len(group) if isinstance(group, list) else 1)
            for share, group in zip(shares, groups, strict=True)
        ]

    @contextmanager
    def inputs_of_last_batch_norm(self) -> Iterator[list[Tensor]]:
        """Collects, for each pass made within, what reaches the BatchNorm that the extractor ends in, if it does."""
        layers = [layer for layer in self["extractor"].modules() if _has_state(layer)]
        found: list[Tensor] = []
        if not layers or not isinstance(layers[-1], nn.BatchNorm1d):
            yield found
            return
        with layers[-1].register_forward_pre_hook(lambda _, inputs: found.append(self._whole(inputs[0], 1))):
            yield found

    def _whole(self, share: Tensor, n_domains: int) -> Tensor:
        """All processes' rows, in the order of their labels."""
        share = share.flatten(1).to(torch.promote_types(share.dtype, torch.float32))
        if self.hardware.processes == 1:
            return share
        by_process: Tensor = _Gathered.apply(share, self.hardware).unflatten(
            0, (self.hardware.processes, n_domains, -1)
        )
        return by_process.transpose(0, 1).flatten(0, 2)


def _has_state(layer: nn.Module) -> bool:
    return bool([*layer.parameters(recurse=False), *layer.buffers(recurse=False)])


class _Gathered(torch.autograd.Function):
    """All processes compute the same loss, so a share's gradient is at hand, where torch's own gather would send it."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, share: Tensor, hardware: Hardware) -> Tensor:
        context.hardware = hardware  # type: ignore[attr-defined]
        shares = [torch.empty_like(share, memory_format=torch.contiguous_format) for _ in range(hardware.processes)]
        distributed.all_gather(shares, share.contiguous())
        return torch.cat(shares)

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[Tensor, None]:
        hardware = context.hardware  # type: ignore[attr-defined]
        # The trainer averages gradients over the processes, while the shares' gradients add up.
        return gradient.chunk(hardware.processes)[hardware.rank] * hardware.processes, None


def to_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
