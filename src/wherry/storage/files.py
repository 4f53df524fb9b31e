"""Where wherry keeps things, and replacing its outputs without losing anyone's work."""

import filecmp
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from wherry.core.errors import InputError, InputWarning, listed
from wherry.storage.drafts import drafting, move_into_place
from wherry.storage.receipts import Standing, standing, write_receipt

PathLike = str | os.PathLike[str]


def cache_root() -> Path:
    return Path(os.environ.get("WHERRY_CACHE") or user_cache_path("wherry")).expanduser()


def cache_folder(name: str) -> Path:
    folder = cache_root() / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The cache {folder} cannot be made: {error.strerror}. Point WHERRY_CACHE elsewhere."
        ) from error
    return folder


def require_unedited(path: Path) -> Standing:
    """Refuse a file that holds a person's work, or may."""
    found = standing(path)
    if found is Standing.EDITED:
        raise InputError(
            f"{path} was changed since its run, and holds what wherry did not write. "
            "Move or delete it, or choose another --out."
        )
    if found is Standing.FOREIGN:
        raise InputError(f"{path} exists, and wherry did not write it. Move it, or choose another --out.")
    return found


@contextmanager
def replacing(*given: PathLike) -> Iterator[list[Path]]:
    """Give one draft per output, and move them all into place only once all are written.

    An existing file is replaced only if it is as wherry wrote it. One that may be is kept under another name.
    """
    paths = [Path(path).expanduser() for path in given]
    kept = []
    with drafting(paths) as drafts:
        yield drafts
        # Judged at the last moment, since a person may have edited a file while the run worked.
        standings = [require_unedited(path) for path in paths]
        for draft, path, found in zip(drafts, paths, standings, strict=True):
            if found is Standing.UNPROVEN and not filecmp.cmp(draft, path, shallow=False):
                kept.append(_keep_copy(path))
        for draft, path in zip(drafts, paths, strict=True):
            write_receipt(path, draft)
        for draft, path in zip(drafts, paths, strict=True):
            move_into_place(draft, path)
    if kept:
        message = f"Earlier output with no record of whether it was edited is kept as {listed(kept)}."
        warnings.warn(message, InputWarning, stacklevel=3)


def _keep_copy(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}.earlier-{number}") for number in count(1))
    copy = next(name for name in names if not os.path.lexists(name))
    with drafting([path]) as (draft,):
        shutil.copy2(path, draft)
        draft.replace(copy)
    return copy
