"""The processes that torchrun started: this one's place among them, and what they tell each other.

With one process, nothing here imports torch.
"""

import atexit
import os
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

from wherry.core.errors import WherryError

# The others wait while one process downloads or fits. One that dies ends the wait at once.
_LONGEST_WAIT = timedelta(days=7)


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def rank() -> int:
    return _place("RANK")


def rank_on_machine() -> int:
    return _place("LOCAL_RANK")


def _place(variable: str) -> int:
    if process_count() == 1:
        return 0
    return int(os.environ.get(variable, "0"))


def is_first_process() -> bool:
    """Whether this is the process that writes files and shows progress."""
    return rank() == 0


def join() -> None:
    """Meet the other processes, if there are any. From then on all must make the same calls."""
    if process_count() > 1:
        _distributed()


def have_joined() -> bool:
    return _distributed.cache_info().currsize > 0


@cache
def _distributed() -> Any:
    import torch
    from torch import distributed

    if not distributed.is_initialized():
        # NCCL refuses two processes on one GPU.
        has_own_gpu = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        backend = "gloo"
        if has_own_gpu and distributed.is_nccl_available():
            backend = "cpu:gloo,cuda:nccl"
        distributed.init_process_group(backend, timeout=_LONGEST_WAIT)
        atexit.register(distributed.destroy_process_group)
    return distributed


def gather[T](item: T) -> list[T]:
    """Every process's `item`, in rank order."""
    items = [item] * process_count()
    if process_count() > 1:
        _distributed().all_gather_object(items, item)
    return items


def on_first[T](work: Callable[[], T]) -> T:
    """Only the first process does the work. All get its result, or its error."""
    if not have_joined():
        return work()
    outcome: list[Any] = [None]
    if is_first_process():
        try:
            outcome = [work()]
        except WherryError as error:
            outcome = [error]
    _distributed().broadcast_object_list(outcome)
    if isinstance(outcome[0], WherryError):
        raise outcome[0]
    return outcome[0]


def once_per_machine(work: Callable[[], None]) -> None:
    """The first process goes ahead, so that machines which share a disk find the work done."""
    on_first(work)
    if have_joined():
        if rank_on_machine() == 0 and not is_first_process():
            work()
        gather(None)
