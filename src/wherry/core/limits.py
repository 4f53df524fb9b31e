"""Refuse a job that cannot fit in memory before it starts."""

import psutil

from wherry.core.errors import InputError


def require_memory(needed: float, job: str, mend: str) -> None:
    """Refuse if `needed` bytes are more than the machine has."""
    total = psutil.virtual_memory().total
    if needed > total:
        raise InputError(f"{job} needs about {needed / 1e9:,.1f} GB, and this machine has {total / 1e9:,.1f}. {mend}")
