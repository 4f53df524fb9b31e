"""Refuse a job that cannot fit in memory before it starts."""

import zipfile
from contextlib import suppress
from pathlib import Path

import psutil

from wherry.core.errors import InputError


def require_memory(needed: float, job: str, mend: str) -> None:
    """Refuse if `needed` bytes are more than this process may have."""
    if needed > (total := _memory()):
        raise InputError(f"{job} needs about {needed / 1e9:,.1f} GB, and there are {total / 1e9:,.1f}. {mend}")


def _memory() -> int:
    """The machine's, unless a container or ulimit allows less."""
    limits = [psutil.virtual_memory().total]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    with suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return int(min(limit for limit in limits if limit > 0))


def unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
