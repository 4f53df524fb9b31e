"""The files of a pretrained model, in a folder or on Hugging Face. Only JSON and safetensors are ever asked for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError
from safetensors import safe_open
from torch import Tensor


@dataclass(frozen=True)
class Repository:
    name: str

    def file(self, name: str) -> Path:
        """A file that was downloaded before is used as it is, with no call to the server."""
        if self._is_folder:
            return Path(self.name, name)
        return self._at_hand(name) or Path(hf_hub_download(self.name, name))

    def first_of(self, *names: str) -> str | None:
        """The first of these files that is at hand, or else the first that can be downloaded."""
        for name in names:
            if self._at_hand(name):
                return name
        if self._is_folder:
            return None
        for name in names:
            try:
                hf_hub_download(self.name, name)
            except LocalEntryNotFoundError:
                # No connection, or a mirror that refuses a file which it lacks.
                if name == names[-1]:
                    raise
            except EntryNotFoundError:
                continue
            else:
                return name
        return None

    def json(self, name: str) -> dict[str, Any]:
        return dict(json.loads(self.file(name).read_bytes()))

    def tensors(self, name: str, prefix: str) -> dict[str, Tensor]:
        """The tensors of a safetensors file whose names start with `prefix`, by the rest of their names."""
        with safe_open(self.file(name), "pt") as file:
            keys = [key for key in file.keys() if key.startswith(prefix)]  # noqa: SIM118
            return {key.removeprefix(prefix): file.get_tensor(key) for key in keys}

    @property
    def _is_folder(self) -> bool:
        return Path(self.name).is_dir()

    def _at_hand(self, name: str) -> Path | None:
        found: object
        if self._is_folder:
            found = Path(self.name, name)
        else:
            found = try_to_load_from_cache(self.name, name)
        if isinstance(found, str | Path) and Path(found).is_file():
            return Path(found)
        return None
