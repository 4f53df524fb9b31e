"""Heavy products run wherever the caller says: in NumPy, or through the same array code on a GPU."""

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
    """The GPU of that name, or None for NumPy. `auto` is NumPy: importing torch costs more than most fits."""
    check_device(name)
    kind, _, index = name.partition(":")
    if kind != "cuda":
        return None
    if not find_spec("torch"):
        raise MissingExtraError('A GPU needs torch. Install it from wherry\'s folder with: pip install ".[deep]"')
    import torch

    if int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device is {name!r}, but torch sees {torch.cuda.device_count()} GPUs. Use the device cpu.")
    return torch.device(name)


@contextmanager
def products_on(name: str) -> Iterator[None]:
    token = _device.set(torch_device(name))
    try:
        yield
    finally:
        _device.reset(token)


def offload(function: Callable[..., Any], *arrays: np.ndarray) -> np.ndarray:
    """`function(*arrays)`, computed on the chosen device."""
    if (device := _device.get()) is None:
        return np.asarray(function(*arrays))
    import torch

    return np.asarray(function(*(torch.tensor(np.ascontiguousarray(a), device=device) for a in arrays)).cpu())
