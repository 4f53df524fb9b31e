"""Whether a file is still as wherry wrote it.

Each output has a receipt: a hidden file beside it with the SHA-256 of its content. Receipts travel with their folder.
A file without one, as from wherry 0.1.0 or copied alone, may be recognised by its form. That cannot show that nobody
has edited it, so such a file is kept under another name, and never replaced.
"""

import csv
import hashlib
import json
import re
import zipfile
from collections.abc import Callable
from enum import Enum, auto
from pathlib import Path

from safetensors import SafetensorError, safe_open

from wherry.storage.drafts import drafting, move_into_place

_CONFIDENCE = re.compile(r"([01]\.\d{4})?")
_SUMMARY_KEYS = {"wherry_version", "method", "settings", "versions", "sources", "target", "classes"}
_REPORT_OPENING = '<!doctype html>\n<html lang="en" data-wherry_version="'
_BENCH_TABLE_OPENINGS = {
    "table.csv": "Task,",
    "table.md": "| Task |",
    "table.tex": "\\begin{tabular}",
    "measures.csv": "group,suite,method,",
}


class Standing(Enum):
    REPLACEABLE = auto()  # Absent, empty, or as wherry wrote it.
    EDITED = auto()  # wherry wrote a file of this name, with other content.
    UNPROVEN = auto()  # It has the form of an output, but no receipt.
    FOREIGN = auto()


def standing(path: Path) -> Standing:
    if not path.exists():
        return Standing.REPLACEABLE
    if not path.is_file():
        return Standing.FOREIGN
    if path.stat().st_size == 0:
        return Standing.REPLACEABLE
    receipt = _receipt_of(path)
    if receipt.exists():
        is_as_written = _digest(path).encode() in receipt.read_bytes().split()
        if is_as_written:
            return Standing.REPLACEABLE
        return Standing.EDITED
    forms = (_is_predictions, _is_summary, _is_report, _is_model, _is_embedding, _is_bench_table)
    if any(_passes(form, path) for form in forms):
        return Standing.UNPROVEN
    return Standing.FOREIGN


def write_receipt(path: Path, draft: Path) -> None:
    """Call before `draft` replaces `path`. The receipt vouches for both, so that a run may be killed in between."""
    digests = [_digest(file) for file in (draft, path) if file.exists()]
    receipt = _receipt_of(path)
    with drafting([receipt]) as (new,):
        new.write_text("".join(f"{digest}\n" for digest in digests))
        move_into_place(new, receipt)


def holds_model(path: Path) -> bool:
    return _passes(_is_model, path)


def _receipt_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.wherry")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _passes(form: Callable[[Path], bool], path: Path) -> bool:
    try:
        return form(path)
    except ValueError, csv.Error, SafetensorError, zipfile.BadZipFile:
        return False


def _opens_with(path: Path, opening: str) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(opening)) == opening


def _is_predictions(path: Path) -> bool:
    if not _opens_with(path, "id,label,confidence\n"):
        return False
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        rows = csv.reader(file)
        next(rows)
        return all(len(row) == 3 and _CONFIDENCE.fullmatch(row[2]) for row in rows)


def _is_summary(path: Path) -> bool:
    return _opens_with(path, "{") and json.loads(path.read_bytes()).keys() >= _SUMMARY_KEYS


def _is_report(path: Path) -> bool:
    return _opens_with(path, _REPORT_OPENING)


def _is_model(path: Path) -> bool:
    with safe_open(path, "numpy") as file:
        return {"wherry_format", "tree", "sha256"} <= set(file.metadata() or ())


def _is_embedding(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return {"wherry_version.npy", "X.npy", "ids.npy"} <= set(archive.namelist())


def _is_bench_table(path: Path) -> bool:
    opening = _BENCH_TABLE_OPENINGS.get(path.name)
    return opening is not None and path.with_name("results.jsonl").exists() and _opens_with(path, opening)
