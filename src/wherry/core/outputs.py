"""Writing results without destroying anything that wherry did not write."""

import csv
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from wherry.core.errors import InputError
from wherry.core.files import PathLike

PREDICTIONS_HEADER = ("id", "label", "confidence")
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".npy", ".npz", ".mat", ".json", ".html")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)


def require_replaceable(outputs: Iterable[PathLike], inputs: Sequence[Path] = (), *, is_csv: bool = False) -> None:
    """Refuse, before any work is done, to write over an input or over someone else's file."""
    for path in (Path(output).expanduser() for output in outputs):
        if is_csv and path.suffix.lower() in _NOT_TEXT:
            raise InputError(f"{path} would hold CSV text. Give it the suffix .csv.")
        folder = next(parent for parent in path.absolute().parents if os.path.exists(parent))
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(
                f"{path} cannot be written: {folder} is not a folder open to writing. Choose another --out."
            )
        if not os.path.exists(path):
            continue
        if any(other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another --out.")
        if not path.is_file() or not _is_ours(path, is_csv or path.suffix == ".csv"):
            raise InputError(f"{path} exists, and wherry did not write it. Move it, or choose another --out.")


def _is_ours(path: Path, is_csv: bool) -> bool:
    """Predictions open with their header, and every other output with a key that starts with `wherry_`."""
    with path.open("rb") as file:
        start = file.read(512)
    marked = start.startswith(",".join(PREDICTIONS_HEADER).encode() + b"\n") if is_csv else b"wherry_" in start
    return marked or not start


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    # File names that are not valid text keep their bytes.
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula, behind an apostrophe. Numbers stay as they are."""
    is_formula = isinstance(cell, str) and cell.lstrip(" ")[:1] in tuple("=+-@\t\r\n") and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula and cell not in ("+", "-") else cell
