"""Where wherry keeps things, and writing that leaves either the old file or the whole new one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from wherry.core.errors import InputError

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


@contextmanager
def replacing(*given: PathLike) -> Iterator[list[Path]]:
    """Give one scratch path per path, and move them all into place only once all are written."""
    paths = [Path(path).expanduser() for path in given]
    drafts = [path.with_name(f".{uuid.uuid4().hex}{path.suffix}") for path in paths]
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{paths[0]} cannot be written: {error.strerror or error}. Choose another place or free some space."
        ) from error
    finally:
        for draft in drafts:
            if os.path.exists(draft):
                draft.unlink()
