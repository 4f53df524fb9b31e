"""Hidden scratch files beside their destination, so that a write leaves either the old file or the whole new one."""

import os
import re
import shutil
import socket
import stat
import time
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from wherry.core.errors import InputError

_PREFIX = ".wherry-draft-"
_NAME = re.compile(re.escape(_PREFIX) + r"(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{32}(\.[^.]*)?")
# Whether a process on another machine still runs cannot be asked, so its drafts are left alone for this long.
_ABANDONED_AFTER_SECONDS = 24 * 3600


@contextmanager
def drafting(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Give one draft per path. Those that are not moved into place are removed."""
    drafts: list[Path] = []
    try:
        for folder in {path.parent for path in paths}:
            folder.mkdir(parents=True, exist_ok=True)
            _clear_abandoned(folder)
        for path in paths:
            drafts.append(_new_draft(path))
        yield drafts
    except OSError as error:
        raise unwritable(paths[0], error) from error
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Replace `path`, whose permissions and group stay."""
    if path.exists():
        group = path.stat().st_gid
        if draft.stat().st_gid != group:
            with suppress(PermissionError):  # Only a group's members may give a file to it.
                shutil.chown(draft, group=group)
        shutil.copymode(path, draft)
    draft.replace(path)


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be written: {error.strerror or error}. Choose another place or free some space.")


def _new_draft(path: Path) -> Path:
    draft = path.with_name(f"{_PREFIX}{_machine()}-{os.getpid()}-{uuid.uuid4().hex}{path.suffix}")
    # The new content of a private file must not be open to others while it is written.
    draft.touch(stat.S_IRUSR | stat.S_IWUSR if path.exists() else 0o666)
    return draft


def _clear_abandoned(folder: Path) -> None:
    """Remove the drafts of runs that were killed, but not those of runs that are still writing."""
    for draft in folder.glob(f"{_PREFIX}*"):
        owner = _NAME.fullmatch(draft.name)
        if owner is None:
            continue
        with suppress(OSError):  # Another run has cleared it, or it is another user's.
            has_died = owner["machine"] == _machine() and not psutil.pid_exists(int(owner["process"]))
            if has_died or time.time() - draft.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                draft.unlink()


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"
