"""Results kept as they finish, so that a run into the same folder goes on where it stopped."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from wherry.core.errors import InputError, reading
from wherry.core.version import __version__
from wherry.runtime.processes import is_first_process, on_first
from wherry.storage.drafts import unwritable
from wherry.storage.outputs import require_writable_folder

Record = dict[str, Any]


class Journal:
    """Its file is only ever added to, so whatever a person has changed in it stays."""

    def __init__(self, folder: Path | None) -> None:
        if folder is None:
            self._path = None
        else:
            self._path = folder / "results.jsonl"
        self._records: dict[str, Record] = {}
        if self._path:
            # Processes that disagreed on what is done would train on different tasks together.
            self._records = on_first(partial(_read, self._path))

    def get_or_run(self, conditions: Record, run: Callable[[], Record]) -> Record:
        """`conditions` holds everything that decides the result."""
        conditions = {"wherry_version": __version__, **conditions}
        key = hashlib.sha256(json.dumps(conditions, sort_keys=True).encode()).hexdigest()[:16]
        if key not in self._records:
            self._records[key] = conditions | run() | {"key": key}
            if self._path and is_first_process():
                _append(self._path, self._records[key])
        return self._records[key]


@cache
def code_digest() -> str:
    """Of wherry's source, so that results of other code are not taken for this code's."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


def _read(path: Path) -> dict[str, Record]:
    """The records by key. Other lines, such as a person's notes or one that a kill cut short, are passed over."""
    require_writable_folder(path)
    if not path.exists():
        return {}
    with reading(path, "a benchmark's results", "Move it, or choose another --out."):
        lines = path.read_bytes().splitlines()
    records = {}
    for line in lines:
        with suppress(ValueError):
            record = json.loads(line)
            if isinstance(record, dict) and {"wherry_version", "key"} <= record.keys():
                records[record["key"]] = record
    if lines and not records:
        raise InputError(f"{path} exists, and wherry did not write it. Move it, or choose another --out.")
    return records


def _append(path: Path, record: Record) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
            file.write(json.dumps(record).encode() + b"\n")
    except OSError as error:
        raise unwritable(path, error) from error
