"""Results kept as they finish, so that a run into the same folder goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from wherry.core.files import replacing
from wherry.core.outputs import require_replaceable
from wherry.core.processes import is_first_process
from wherry.core.version import __version__

Record = dict[str, Any]


class Journal:
    def __init__(self, folder: Path | None) -> None:
        self._path, self._records = folder and folder / "results.jsonl", dict[str, Record]()
        if self._path:
            require_replaceable([self._path])
            for line in self._path.read_text().splitlines() if self._path.exists() else ():
                with suppress(ValueError, KeyError):
                    self._records[json.loads(line)["key"]] = json.loads(line)

    def recall(self, question: Record, answer: Callable[[], Record]) -> Record:
        """`question` holds everything that decides the result."""
        question = {"wherry_version": __version__, **question}
        key = hashlib.sha256(json.dumps(question, sort_keys=True).encode()).hexdigest()[:16]
        if key not in self._records:
            self._records[key] = question | answer() | {"key": key}
            if self._path and is_first_process():
                with replacing(self._path) as (draft,):
                    draft.write_text("".join(json.dumps(record) + "\n" for record in self._records.values()))
        return self._records[key]
