"""From a file's bytes to its text."""

from pathlib import Path

from charset_normalizer import from_path

from wherry.core.errors import InputError, reading

# A free choice among all code pages misreads short Western files.
_RECOGNISED = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]


def read_text(path: Path, encoding: str | None) -> str:
    mend = "Name its encoding with --encoding, or save it as UTF-8."
    with reading(path, "text", mend):
        text = path.read_text(encoding) if encoding else from_path(path, cp_isolation=_RECOGNISED, threshold=1).best()
    if text is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {mend}")
    return str(text).removeprefix("\ufeff")
