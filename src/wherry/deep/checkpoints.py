"""A run's state in the cache, under a name that only the same data and settings give. No pickle."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from wherry.base.task import Task
from wherry.core.errors import InputError
from wherry.runtime.processes import is_first_process
from wherry.storage.drafts import drafting, move_into_place
from wherry.storage.files import cache_root
from wherry.storage.model_file import State, model_bytes, read_model


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    seconds: float  # Between saves.

    @classmethod
    def of(cls, task: Task, settings: dict[str, Any], seconds: float) -> Checkpoint:
        digest = hashlib.sha256(json.dumps(settings).encode())
        for array in (task.X, task.y, task.domain):
            digest.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        if task.X.dtype.kind == "U":  # Paths of images, whose files may have changed.
            for path in filter(os.path.exists, task.X):
                status = os.stat(path)
                digest.update(f"{status.st_size} {status.st_mtime_ns}".encode())
        return cls(cache_root() / "checkpoints" / f"{digest.hexdigest()[:32]}.safetensors", seconds)

    def load(self) -> State | None:
        try:
            return read_model(self.path)
        except InputError:  # None yet, or a damaged one: either way the run starts from its first step.
            return None

    def save(self, state: State) -> None:
        if is_first_process():
            with drafting([self.path]) as (draft,):
                draft.write_bytes(model_bytes(state))
                move_into_place(draft, self.path)

    def remove(self) -> None:
        if is_first_process() and self.path.exists():
            self.path.unlink(missing_ok=True)
