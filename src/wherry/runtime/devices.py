"""Heavy products run wherever the caller says: in NumPy, or through the same array code on a GPU."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any

import numpy as np

from wherry.core.errors import InputError, MissingExtraError
from wherry.core.image_settings import check_device

_device: ContextVar[Any] = ContextVar("device", default=None)


def torch_device(name: str) -> Any:
    """The CUDA GPU of that name, or None for NumPy. `auto` is NumPy: importing torch costs more than most fits."""
    check_device(name)
    kind, _, index = name.partition(":")
    if kind != "cuda":
        return None
    if not find_spec("torch"):
        raise MissingExtraError('A GPU needs torch. Install it from wherry\'s folder with: pip install ".[deep]"')
    import torch

    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {name!r}, but torch sees {torch.cuda.device_count()} GPUs. Use the device cpu.")
    device = torch.device(name)
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        raise InputError(
            f"torch {torch.__version__} cannot run on the GPU {name} ({cause}). "
            "Install a build of torch for this GPU, or use the device cpu."
        ) from error
    return device


@contextmanager
def gpu_memory_explained(hint: str) -> Iterator[None]:
    import torch

    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"The GPU ran out of memory. {hint}") from error


@contextmanager
def products_on(name: str) -> Iterator[None]:
    token = _device.set(torch_device(name))
    try:
        yield
    finally:
        _device.reset(token)


def offload(function: Callable[..., Any], *arrays: np.ndarray) -> np.ndarray:
    """`function(*arrays)`, computed on the chosen device."""
    device = _device.get()
    if device is None:
        return np.asarray(function(*arrays))
    import torch

    with gpu_memory_explained("Use the device cpu."):
        tensors = [torch.tensor(np.ascontiguousarray(array), device=device) for array in arrays]
        return np.asarray(function(*tensors).cpu())
