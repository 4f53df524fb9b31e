"""The model file: a tree of named states, with its arrays as safetensors and the rest as JSON. It holds no code."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from wherry.core.errors import InputError, reading
from wherry.core.version import __version__
from wherry.storage import format_1
from wherry.storage.files import PathLike, replacing
from wherry.storage.outputs import require_replaceable

State = dict[str, Any]

FORMAT_VERSION = 2
MIN_GROUP = 10  # A default model holds only aggregates of at least so many rows.
_ARRAY = "$array"
_HINT = "Use a model.safetensors that wherry wrote, or copy it again."


def model_bytes(tree: State) -> bytes:
    arrays: dict[str, np.ndarray] = {}
    names: dict[int, str] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise TypeError(f"A state holds arrays and JSON values, not {type(value).__name__}.")
        name = names.get(id(value))
        if name is not None:  # Candidates share arrays, which are stored once.
            return {_ARRAY: name}
        name = names[id(value)] = str(len(arrays))
        arrays[name] = np.require(value, requirements="C")  # safetensors saves other layouts silently wrong.
        return {_ARRAY: name}

    text = json.dumps({"wherry_version": __version__, **tree}, default=set_aside)
    return save(arrays, {"wherry_format": str(FORMAT_VERSION), "tree": text, "sha256": _checksum(text, arrays)})


def write_model(path: PathLike, tree: State) -> None:
    require_replaceable([path])
    with replacing(path) as (draft,):
        draft.write_bytes(model_bytes(tree))


def read_model(path: Path) -> State:
    """The file's tree in today's format, whichever format the file has."""
    if not path.is_file():
        raise InputError(f"There is no model file {path}. {_HINT}")
    with reading(path, "a model file", _HINT), safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
        if "wherry_format" not in metadata:
            raise InputError(f"{path} is a safetensors file, but its header is not that of a wherry model. {_HINT}")
        version = int(metadata["wherry_format"])
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has model format {version}; this wherry reads up to {FORMAT_VERSION}. Upgrade it."
            )
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        if _checksum(metadata["tree"], arrays) != metadata["sha256"]:
            raise InputError(f"{path} is damaged: its content does not match the checksum in its header. {_HINT}")
        tree: State = json.loads(
            metadata["tree"], object_hook=lambda node: arrays[node[_ARRAY]] if _ARRAY in node else node
        )
        if version != 1:
            return tree
        return format_1.upgrade(tree)


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
