"""Passing samples through a trained network, a batch at a time, under each domain's BatchNorm statistics."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn

from wherry.base.task import TARGET
from wherry.deep import statistics
from wherry.deep.batches import inference_batches
from wherry.deep.extractors import Blueprint
from wherry.deep.hardware import Hardware
from wherry.deep.network import Network
from wherry.runtime import progress
from wherry.runtime.devices import gpu_memory_explained

Head = Callable[[Network, Tensor], Tensor]  # From an extractor's features to the wanted output.


@dataclass(frozen=True, eq=False)
class TrainedNetwork:
    parts: nn.ModuleDict
    blueprint: Blueprint
    domain_statistics: list[statistics.Statistics]  # One set per source, then the target's.
    target_extractor: str

    def infer(self, X: np.ndarray, domain: np.ndarray, head: Head, hardware: Hardware) -> np.ndarray:
        """The head's output for each sample. The parts are copied, since each domain installs its own statistics."""
        dtype = torch.float32
        if self.blueprint.kind == "vector":
            dtype = torch.float64  # So that a vector's label does not depend on the rows that it is predicted with.
            if hardware.device.type == "mps":  # Apple's GPUs have no float64.
                hardware = replace(hardware, device=torch.device("cpu"))
        network = Network(hardware.place(copy.deepcopy(self.parts)).to(dtype), hardware)
        outputs = []
        explained = gpu_memory_explained("Use the device cpu.")
        with torch.no_grad(), explained, progress.track("Predicting", len(X)) as advance:
            for code in np.unique(domain):
                part = "extractor"
                if code == TARGET:
                    part = self.target_extractor
                statistics.install(network[part], self.domain_statistics[code])
                rows = np.flatnonzero(domain == code)
                for samples in inference_batches(X, rows, self.blueprint, hardware, dtype):
                    outputs.append(head(network, network.features(samples, part)).cpu().numpy())
                    advance(len(samples))
        by_domain = np.argsort(domain, kind="stable")
        return np.concatenate(outputs)[np.argsort(by_domain)]

    def for_target(self, head: Head) -> tuple[nn.Module, Callable[[Tensor], Tensor]]:
        """A copy of the parts, and the function by which they take a batch of the target to the head's output."""
        parts = copy.deepcopy(self.parts).eval()
        extractor = parts[self.target_extractor]
        statistics.install(extractor, self.domain_statistics[TARGET])
        network = Network(parts, Hardware.choose("cpu", "fp32", distributed=False))

        def forward(samples: Tensor) -> Tensor:
            inputs = self.blueprint.to_input(samples, torch.device("cpu"))
            return head(network, extractor(inputs).flatten(1))

        return parts, forward
