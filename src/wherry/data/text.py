"""From a file's bytes to its text: UTF-8, or what a byte-order mark or the user says."""

import bz2
import codecs
import gzip
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from wherry.core.errors import InputError, reading
from wherry.runtime.limits import require_memory

UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# UTF-32's mark begins with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Text is held as bytes, as text, as cells and as numbers.
_MEMORY_PER_BYTE = 6


def read_text(path: Path, encoding: str | None) -> str:
    with _opened(path, encoding) as file:
        require_memory(_MEMORY_PER_BYTE * file.seek(0, io.SEEK_END), f"Reading {path}", "Save it as Parquet or npy.")
        file.seek(0)
        return file.read()


def text_blocks(path: Path, encoding: str | None, size: int, min_lines: int) -> Iterator[str]:
    """Blocks of whole lines, of at least `size` characters and `min_lines` lines, that end outside quotes."""
    with _opened(path, encoding) as file:
        block = file.read(size)
        while block:
            lines = [block]
            quotes = block.count('"')
            missing_lines = min_lines - (block.count("\n") or block.count("\r"))
            for line in file:
                lines.append(line)
                quotes += line.count('"')
                if quotes % 2 == 0 and len(lines) > missing_lines:
                    break
            block = file.read(size)
            if len(block) < size:  # A few last rows would not show their decimal mark.
                lines.append(block)
                block = ""
            yield "".join(lines)


@contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    unpack = UNPACKERS.get(path.suffix.lower(), open)
    with reading(path, "text"), unpack(path, "rb") as content:
        start = content.read(4)
        content.seek(0)
        encoding = next((name for mark, name in _MARKS.items() if start.startswith(mark)), encoding or "utf-8")
        try:
            with unpack(path, "rt", encoding=encoding, newline="") as file:
                yield file
        except UnicodeDecodeError as error:
            lines = enumerate(io.TextIOWrapper(content, encoding, errors="replace"), 1)
            line = next(number for number, text in lines if "\ufffd" in text)
            raise InputError(
                f"{path}, line {line} is not text in {encoding}. Save the file as UTF-8, or name its encoding. "
                "From Excel in Western Europe or the Americas, that is likely --encoding cp1252; "
                "others are cp1250, cp1251, shift_jis, gbk and mac_roman."
            ) from error
