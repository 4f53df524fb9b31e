"""Fetching a large file, with retries and progress."""

from contextlib import ExitStack
from pathlib import Path

from wherry.core.errors import reading
from wherry.runtime.progress import Advance, track

_RETRIES = 4


def download(address: str, checksum: str, path: Path) -> None:
    """Only a file with the given checksum is kept."""
    import pooch

    fetcher = pooch.create(
        path.parent, "", registry={path.name: checksum}, urls={path.name: address}, retry_if_failed=_RETRIES
    )
    with reading(address, "a download", "Try again later."), _Bar(f"Downloading {address}") as bar:
        fetcher.fetch(path.name, progressbar=bar)


class _Bar(ExitStack):
    """Our progress display behind the methods of tqdm, which pooch calls."""

    def __init__(self, description: str) -> None:
        super().__init__()
        self._description = description
        self._advance: Advance = lambda amount: None

    def _start(self, total: int) -> None:
        self.close()  # That of an attempt that failed.
        self._advance = self.enter_context(track(self._description, total or None))

    total = property(fset=_start)  # pooch sets it as each attempt begins.

    def update(self, n_bytes: int) -> None:
        self._advance(n_bytes)

    def reset(self) -> None:
        """pooch calls this at the end, and then counts the whole file once more."""
        self._advance = lambda amount: None
