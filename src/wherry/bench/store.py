"""The folder of data sets. Archives are unpacked into the cache, and downloads go there too."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from wherry.bench.downloads import download
from wherry.core.errors import InputError, reading
from wherry.runtime.limits import unpacked_size
from wherry.runtime.progress import track
from wherry.storage.files import cache_folder, cache_root


class MissingDataError(InputError):
    """A data set's file is neither in the folder nor among the downloads."""


@dataclass(frozen=True)
class Store:
    folder: Path | None

    def path(self, name: str) -> Path:
        """A file or folder, which may also lie in a zip archive that stands in for a folder above it."""
        parts = Path(name).parts
        for root in filter(None, (self.folder, cache_root() / "downloads")):
            if (root / name).exists():
                return root / name
            for depth in range(len(parts)):
                archive = root.joinpath(*parts[:depth], f"{parts[depth]}.zip")
                if not archive.is_file():
                    continue
                found = _unpacked(archive).joinpath(*parts[depth:])
                if found.exists():
                    return found
        raise MissingDataError(name)

    def download(self, files: Mapping[str, tuple[str, str]]) -> None:
        """Fetch each name's address, unless it is here already. Only a file with the given checksum is kept."""
        for name, (address, checksum) in files.items():
            try:
                self.path(name.removesuffix(".zip"))
            except MissingDataError:
                download(address, checksum, cache_folder("downloads") / name)
                self.path(name.removesuffix(".zip"))  # Unpacked now, so that other processes find it so.


def _unpacked(archive: Path) -> Path:
    status = archive.stat()
    version = hashlib.sha256(f"{archive.resolve()} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
    folder = cache_folder("data") / f"{archive.stem}-{version[:12]}"
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            with (
                reading(archive, "a zip archive"),
                track(f"Unpacking {archive.name}"),
                zipfile.ZipFile(archive) as file,
            ):
                size = unpacked_size(archive)
                if size > shutil.disk_usage(draft).free:
                    raise InputError(
                        f"{archive} unpacks to {size / 1e9:,.1f} GB, more than is free in {folder.parent}."
                    )
                file.extractall(draft)  # It drops drive letters and "..", and makes no links.
                if not folder.exists():  # Another run may have been quicker.
                    draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder
