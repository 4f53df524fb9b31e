"""Features on disk, by the content of the image or text and by whatever else decides them."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from wherry.core.errors import InputError
from wherry.storage.files import cache_folder


class FeatureCache:
    """One SQLite file per name. Each batch is a transaction, so runs can be killed, or share the file."""

    def __init__(self, name: str) -> None:
        self.path = cache_folder("features") / f"{hashlib.sha256(name.encode()).hexdigest()[:32]}.sqlite"
        with self._named_errors():
            self._database = sqlite3.connect(self.path, timeout=120, check_same_thread=False)
            self._database.execute("CREATE TABLE IF NOT EXISTS features (image BLOB PRIMARY KEY, vector BLOB)")

    @staticmethod
    def key(content: bytes) -> bytes:
        return hashlib.sha256(content).digest()

    def get(self, key: bytes) -> np.ndarray | None:
        with self._named_errors():
            rows = self._database.execute("SELECT vector FROM features WHERE image = ?", (key,)).fetchall()
        if not rows:
            return None
        return np.frombuffer(rows[0][0], "<f4")

    def put(self, keys: list[bytes], vectors: np.ndarray) -> None:
        rows = [(key, vector.astype("<f4").tobytes()) for key, vector in zip(keys, vectors, strict=True)]
        with self._named_errors(), self._database:
            self._database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"The feature cache {self.path} cannot be used: {error}. Delete it, or point WHERRY_CACHE elsewhere."
            ) from error
