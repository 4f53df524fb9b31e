"""The folder of data sets, whose archives are unpacked into the cache."""

import hashlib
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from wherry.core.errors import InputError, reading
from wherry.core.files import cache_folder
from wherry.core.progress import step


@dataclass(frozen=True)
class Store:
    folder: Path

    def path(self, name: str) -> Path:
        """A file or folder, which may also lie in a zip archive named after its first part."""
        top = Path(name).parts[0]
        archive = self.folder / f"{top}.zip"
        root = _unpacked(archive) if archive.is_file() and not (self.folder / top).exists() else self.folder
        if not (root / name).exists():
            raise InputError(f"{self.folder} holds no {name}. docs/benchmarks.md says where each data set comes from.")
        return root / name


def _unpacked(archive: Path) -> Path:
    status = archive.stat()
    version = hashlib.sha256(f"{archive.resolve()} {status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
    folder = cache_folder("data") / f"{archive.stem}-{version[:12]}"
    if not folder.exists():
        draft = Path(tempfile.mkdtemp(dir=folder.parent))
        try:
            with reading(archive, "a zip archive"), step(f"Unpacking {archive.name}"), zipfile.ZipFile(archive) as file:
                file.extractall(draft)  # It drops drive letters and "..", and makes no links.
                if not folder.exists():  # Another run may have been quicker.
                    draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    return folder
