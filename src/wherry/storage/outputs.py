"""Checking a run's outputs before it starts, and writing CSV."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from wherry.core.errors import InputError
from wherry.storage.drafts import unwritable
from wherry.storage.files import PathLike, require_unedited
from wherry.storage.receipts import holds_model

PREDICTIONS_HEADER = ("id", "label", "confidence")
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".npz", ".mat", ".json", ".jsonl", ".html")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


def require_replaceable(outputs: Iterable[PathLike], inputs: Sequence[Path] = (), *, is_csv: bool = False) -> None:
    """Refuse, before any work is done, to write over an input, someone else's file, or an output that was edited."""
    for path in (Path(output).expanduser() for output in outputs):
        if is_csv and path.suffix.lower() in _NOT_TEXT:
            raise InputError(f"{path} would hold CSV text. Give it the suffix .csv.")
        require_writable_folder(path)
        if not os.path.exists(path):
            continue
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another --out.")
        status = path.stat()
        _require_unedited_once(path, is_csv, (status.st_ino, status.st_size, status.st_ctime_ns))


def require_writable_folder(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"{path} cannot be written: {folder} is not a folder open to writing. Choose another --out.")


@lru_cache
def _require_unedited_once(path: Path, is_csv: bool, version: tuple[int, ...]) -> None:
    """A streamed prediction asks again for each block, and must not read the whole file each time."""
    try:
        require_unedited(path)
        if is_csv and holds_model(path):
            raise InputError(f"{path} is a model, and would be overwritten with labels. Choose another --out.")
    except OSError as error:
        raise unwritable(path, error) from error


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    # File names that are not valid text keep their bytes.
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula, behind an apostrophe. Numbers stay as they are."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ")[:1] in tuple("=+-@\t\r\n") and not _NUMBER.fullmatch(cell)
    if is_formula and cell not in ("+", "-"):
        return f"'{cell}"
    return cell
