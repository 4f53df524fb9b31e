"""Domains from image folders and from `path label` lists."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from wherry.core.errors import InputError
from wherry.data.domain import Domain
from wherry.data.pixels import SUFFIXES

SUFFIX_PATTERN = "|".join(re.escape(suffix) for suffix in sorted(SUFFIXES))
# The path ends at its extension, so both it and the label may hold spaces.
LIST_LINE = re.compile(
    rf"(?im)^[ \t]*\"?(?P<path>[^\r\n]+?(?:{SUFFIX_PATTERN}))\"?(?:[ \t,;]+(?P<label>[^\r\n]*?))?[ \t\r]*$"
)
_SYSTEM_NAMES = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir"})


def list_folder(folder: Path) -> tuple[list[tuple[str, ...]], list[Path]]:
    """The images at any depth, as the parts of their paths below the folder; and the other files."""
    files = sorted(_visible_files(folder, ()), key=lambda parts: [_natural(part) for part in parts])
    images = [parts for parts in files if _is_image(parts[-1])]
    return images, [folder.joinpath(*parts) for parts in files if not _is_image(parts[-1])]


def folder_domain(folder: Path, images: list[tuple[str, ...]]) -> Domain:
    """Each image is labelled by its first subfolder."""
    if not images:
        suffixes = ", ".join(sorted(SUFFIXES))
        raise InputError(f"The folder {folder} holds no images, which end in {suffixes}, and no .txt files.")
    return Domain(
        str(folder),
        np.array([os.path.join(folder, *parts) for parts in images]),
        np.array([parts[0] if len(parts) > 1 else None for parts in images], object),
        np.array(["/".join(parts) for parts in images]),
    )


def find_root(names: Sequence[str], listing: Path) -> Path | None:
    """Where listed images are: in the list's folder, the one above, the working one, or one beside the list."""
    folder = listing.parent
    roots = [folder, listing.absolute().parent.parent, Path(), folder / listing.stem, folder / "images"]
    names = [name.replace("\\", "/") for name in names[:100]]
    return next((root for root in roots if any(os.path.isfile(root / name) for name in names)), None)


def _is_image(name: str) -> bool:
    return os.path.splitext(name)[1].lower() in SUFFIXES


def _visible_files(folder: Path, above: tuple[Path, ...]) -> list[tuple[str, ...]]:
    """Follows links, as people link classes into a data set, but not into a folder that it is already in."""
    real = folder.resolve()
    if real in above:
        return []
    try:
        entries = [
            entry for entry in os.scandir(folder) if entry.name[0] != "." and entry.name.lower() not in _SYSTEM_NAMES
        ]
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be listed: {error.strerror}.") from error
    files: list[tuple[str, ...]] = []
    for entry in entries:
        if entry.is_dir():
            files += [(entry.name, *rest) for rest in _visible_files(Path(entry), (*above, real))]
        else:
            files.append((entry.name,))
    return files


def _natural(name: str) -> tuple[list[str | int], str]:
    """2.jpg before 10.jpg, as file managers show them."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.casefold()))], name


def single_image(path: Path) -> Domain:
    return Domain(str(path), np.array([str(path)]), None, np.array([path.name]))


def parse_list(text: str, path: Path, root: Path | None = None) -> Domain:
    """Without `root`, paths count from where `find_root` finds them."""
    entries = []
    for number, line in enumerate(text.splitlines(), 1):
        match = LIST_LINE.fullmatch(line)
        if match:
            entries.append((match["path"], match["label"] and match["label"].strip('"')))
        elif entries and line.strip() and not line.lstrip().startswith("#"):  # Lines above the first image are titles.
            raise InputError(f"{path}, line {number} is {line[:80]!r}. Write an image's path, then its label if any.")
    names = [name.replace("\\", "/") for name, _ in entries]
    root = root or find_root(names, path)
    if root is None:
        raise InputError(f"{path} lists {names[0]}, which is not in {path.absolute().parent}. Put the list there.")
    paths = np.array([os.path.join(root, name) for name in names])
    return Domain(
        str(path), paths, np.array([label for _, label in entries], object), np.array([e[0] for e in entries])
    )
