"""Which device and precision to use, and this process's place among those that torchrun started."""

import os
import warnings
from contextlib import AbstractContextManager
from dataclasses import dataclass

import torch

from wherry.core.errors import InputError, InputWarning
from wherry.runtime import processes
from wherry.runtime.devices import torch_device

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
# The major compute capabilities that brought bf16 and fp16 tensor cores.
_AMPERE = 8
_VOLTA = 7


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    rank: int = 0
    processes: int = 1

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto", *, distributed: bool = True) -> Hardware:
        """Settle `auto`. With `distributed`, join the other processes if torchrun started this one."""
        if precision != "auto" and precision not in PRECISIONS:
            raise InputError(f"precision is {precision!r}; it must be auto, {', '.join(PRECISIONS)}.")
        chosen = _device(device)
        dtype = PRECISIONS.get(precision) or _fastest_dtype(chosen)
        if not distributed:
            return cls(chosen, dtype)
        processes.join()
        return cls(chosen, dtype, processes.rank(), processes.process_count())

    @property
    def decoders(self) -> int:
        """Threads that decode images. On a CPU they compete with the network, which costs far more."""
        cores = os.cpu_count() or 1
        if self.device.type == "cpu":
            return max(1, torch.get_num_threads() // 4)
        return min(16, cores)

    def autocast(self) -> AbstractContextManager[None]:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def gather[T](self, item: T) -> list[T]:
        """Every process's `item`, in rank order."""
        if self.processes == 1:
            return [item]
        return processes.gather(item)

    def place[Module: torch.nn.Module](self, network: Module) -> Module:
        return network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def share_weights(self, network: torch.nn.Module) -> None:
        """A user's module may have been initialised differently in each process."""
        if self.processes > 1:
            weights = processes.on_first(lambda: {name: value.cpu() for name, value in network.state_dict().items()})
            network.load_state_dict(weights)


def _device(name: str) -> torch.device:
    if name == "mps":
        if not torch.backends.mps.is_available():
            raise InputError("device is 'mps', but torch sees no Apple GPU. Use the device cpu.")
        return torch.device("mps")
    if name == "auto":
        return _best_device()
    if name.startswith("cuda") and processes.process_count() > 1 and torch.cuda.is_available():
        name = f"cuda:{processes.rank_on_machine() % torch.cuda.device_count()}"
        torch.cuda.set_device(name)
    return torch_device(name) or torch.device("cpu")


def _best_device() -> torch.device:
    if torch.cuda.is_available():
        try:
            return _device("cuda")
        except InputError as error:
            warnings.warn(f"The CPU is used. {error}", InputWarning, stacklevel=2)
    return torch.device("cpu")


def _fastest_dtype(device: torch.device) -> torch.dtype:
    """Reduced precision only where the hardware has instructions for it: emulation is far slower than fp32."""
    if device.type == "cuda":
        major = torch.cuda.get_device_capability(device)[0]
        if major >= _AMPERE:
            return torch.bfloat16
        if major == _VOLTA:
            return torch.float16
        return torch.float32
    if device.type == "mps":
        return torch.float32
    capabilities = torch.cpu.get_capabilities()
    if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"):
        return torch.bfloat16
    return torch.float32
