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
    def __init__(self, parts: nn.ModuleDict, hardware: Hardware, fixed_norms: Collection[nn.Module] = ()) -> None:
        """`fixed_norms` are the BatchNorm layers that keep their statistics, in training and for every domain."""
        self.parts = parts
        self.hardware = hardware
        self.fixed_norms = fixed_norms

    def train(self) -> None:
        self.parts.train()
        for layer in self.fixed_norms:
            layer.eval()

    def __getitem__(self, name: str) -> nn.Module:
        return self.parts[name]

    def features(self, samples: Tensor, part: str = "extractor") -> Tensor:
        return self.features_of([samples], part)[0]

    def pooled_features(self, domains: list[Tensor]) -> Tensor:
        return self.features_of([domains])[0]

    def features_of(self, groups: Sequence[Tensor | list[Tensor]], part: str = "extractor") -> list[Tensor]:
        """Each group's features in float32, under BatchNorm statistics of its own. A list of domains is pooled.

        They are the whole batch's, also when each process holds only a shard of its samples.
        Every process then computes the same loss, so no loss needs to know of processes.
        """
        extractor = self.parts[part]
        joined = []
        n_domains = []
        for group in groups:
            if isinstance(group, list):
                joined.append(torch.cat(group))
                n_domains.append(len(group))
            else:
                joined.append(group)
                n_domains.append(1)
        with self.hardware.autocast():
            if isinstance(extractor, Layers):
                shards = extractor.each(joined)
            else:
                shards = [extractor(x) for x in joined]
        return [self._gathered(shard, count) for shard, count in zip(shards, n_domains, strict=True)]

    @contextmanager
    def inputs_of_last_batch_norm(self) -> Iterator[list[Tensor]]:
        """Collects, for each pass made within, what reaches the BatchNorm that the extractor ends in, if it does."""
        layers = [layer for layer in self["extractor"].modules() if _has_state(layer)]
        inputs_seen: list[Tensor] = []
        if not layers or not isinstance(layers[-1], nn.BatchNorm1d):
            yield inputs_seen
            return
        with layers[-1].register_forward_pre_hook(lambda _, inputs: inputs_seen.append(self._gathered(inputs[0], 1))):
            yield inputs_seen

    def _gathered(self, shard: Tensor, n_domains: int) -> Tensor:
        """All processes' rows, in the order of their labels."""
        shard = shard.flatten(1).to(torch.promote_types(shard.dtype, torch.float32))
        if self.hardware.processes == 1:
            return shard
        all_rows: Tensor = _Gathered.apply(shard, self.hardware)
        by_process = all_rows.unflatten(0, (self.hardware.processes, n_domains, -1))
        return by_process.transpose(0, 1).flatten(0, 2)


def batch_norms(extractor: nn.Module) -> list[nn.Module]:
    """The layers with running statistics, from the input on."""
    return [layer for layer in extractor.modules() if getattr(layer, "track_running_stats", False)]


def _has_state(layer: nn.Module) -> bool:
    return bool([*layer.parameters(recurse=False), *layer.buffers(recurse=False)])


class _Gathered(torch.autograd.Function):
    """An all-gather whose backward pass sends nothing: each process computes the same loss, so it has all gradients."""

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, shard: Tensor, hardware: Hardware) -> Tensor:
        context.hardware = hardware  # type: ignore[attr-defined]
        shards = [torch.empty_like(shard, memory_format=torch.contiguous_format) for _ in range(hardware.processes)]
        distributed.all_gather(shards, shard.contiguous())
        return torch.cat(shards)

    @staticmethod
    def backward(context: torch.autograd.function.FunctionCtx, gradient: Tensor) -> tuple[Tensor, None]:
        hardware = context.hardware  # type: ignore[attr-defined]
        # The trainer averages gradients over the processes, while the shards' gradients add up.
        return gradient.chunk(hardware.processes)[hardware.rank] * hardware.processes, None


def to_arrays(tensors: dict[str, Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
