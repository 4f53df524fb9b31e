"""From a file's bytes to its text."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from charset_normalizer import from_bytes

from wherry.core.errors import InputError, reading

# A free choice among all code pages misreads short Western files.
_RECOGNISED = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_MEND = "Name its encoding with --encoding, or save it as UTF-8."


def read_text(path: Path, encoding: str | None) -> str:
    with reading(path, "text", _MEND):
        content = path.read_bytes()
        return content.decode(encoding or _encoding(content, path)).removeprefix("\ufeff")


def text_blocks(path: Path, encoding: str | None, size: int) -> Iterator[str]:
    """Blocks of whole lines, at least `size` characters long, that end outside quotes."""
    with reading(path, "text", _MEND):
        with path.open("rb") as start:
            head = start.read(size)
        # Whole lines, so that no character is cut in two. Wide encodings hold zero bytes, and are cut evenly.
        head = head if b"\0" in head else head[: head.rfind(b"\n") + 1] or head
        with path.open(encoding=encoding or _encoding(head, path), newline="") as file:
            block = file.read(size).removeprefix("\ufeff")
            while block:
                lines, quotes = [block], block.count('"')
                for line in chain(file, [""]):
                    lines.append(line)
                    if not (quotes := quotes + line.count('"')) % 2:
                        break
                if len(block := file.read(size)) < size:  # A few last rows would not show their decimal mark.
                    lines, block = [*lines, block], ""
                yield "".join(lines)


def _encoding(content: bytes, path: Path) -> str:
    if (found := from_bytes(content, cp_isolation=_RECOGNISED, threshold=1).best()) is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {_MEND}")
    return found.encoding
