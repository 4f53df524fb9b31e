"""Refuse a job that cannot fit in memory before it starts."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from wherry.core.errors import InputError

_PROCESS = Path("/proc/self")
_LIMIT_FILES = {"cgroup": "memory.limit_in_bytes", "cgroup2": "memory.max"}


def require_memory(needed: float, job: str, hint: str) -> None:
    """Refuse if `needed` bytes are more than this process may have."""
    total = _memory()
    if needed > total:
        raise InputError(f"{job} needs about {needed / 1e9:,.1f} GB, and there are {total / 1e9:,.1f}. {hint}")


def _memory() -> int:
    """The machine's, unless a container, a job scheduler or ulimit allows less."""
    limits = [psutil.virtual_memory().total, *_cgroup_limits(_PROCESS)]
    with suppress(AttributeError):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return int(min(limit for limit in limits if limit > 0))


def _cgroup_limits(process: Path) -> Iterator[int]:
    """The limits of the process's control group and of all groups above it. SLURM sets its limit a few levels up."""
    try:
        memberships = (process / "cgroup").read_text(errors="surrogateescape").splitlines()
        mounts = (process / "mountinfo").read_text(errors="surrogateescape").splitlines()
    except OSError:  # Not Linux.
        return
    groups = {}  # By the file system's type.
    for line in memberships:
        _, controllers, group = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(group)
        elif "memory" in controllers.split(","):
            groups["cgroup"] = PurePosixPath(group)
    for line in mounts:
        # proc(5): the mounted part of the hierarchy and the mount point are the 4th and 5th fields.
        root, mount_point = line.split()[3:5]
        kind = line.partition(" - ")[2].partition(" ")[0]
        if kind not in groups or not groups[kind].is_relative_to(root):
            continue
        own = groups[kind].relative_to(root)
        for level in (own, *own.parents):
            with suppress(OSError, ValueError):  # No file, or "max": no limit at this level.
                yield int(Path(mount_point, level, _LIMIT_FILES[kind]).read_text())


def unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
