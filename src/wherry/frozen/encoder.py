"""Running a frozen network over images or texts: cached by content, so that a killed run resumes, and with progress."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from wherry.frozen.cache import FeatureCache
from wherry.runtime.prefetch import prefetch
from wherry.runtime.progress import track

_BATCHES_AHEAD = 3


class UnreadableItemError(Exception):
    """One image or text cannot be read. The others are encoded without it."""


class Embedded(NamedTuple):
    features: np.ndarray
    skipped: dict[int, str]  # Position of each unreadable item, and why.


class _Lookup(NamedTuple):
    """What reading one item gave: cached features, an input for the network, or an error."""

    row: int
    key: bytes = b""
    vector: np.ndarray | None = None
    network_input: Any = None
    error: str = ""


class FrozenEncoder[Item](ABC):
    """A pretrained network that gives each item one vector, whatever else is in its batch."""

    checksum: str  # SHA-256 of the weights.
    cache_name: str  # Everything but an item's content that decides its vector. It names the cache.
    width: int
    batch_size: int
    reader_threads: int  # With 0, items are read as the network needs them.

    @abstractmethod
    def _read(self, item: Item) -> bytes:
        """The item's content, which is its key in the cache. May raise UnreadableItemError."""

    @abstractmethod
    def _prepare(self, content: bytes) -> Any:
        """The network's input for one item, such as pixels or tokens. May raise UnreadableItemError."""

    @abstractmethod
    def _forward(self, inputs: list[Any]) -> np.ndarray:
        """One row of `width` features per input."""

    def encode(self, items: Sequence[Item], description: str, columns: slice = slice(None)) -> Embedded:
        """The chosen columns of each item's vector. An unreadable item keeps a row of zeros."""
        features = np.zeros((len(items), len(range(self.width)[columns])), np.float32)
        skipped: dict[int, str] = {}
        with closing(FeatureCache(self.cache_name)) as cache, track(description, len(items)) as advance:

            def uncached() -> Iterator[_Lookup]:
                for found in self._each(lambda row: self._look_up(row, items[row], cache), len(items)):
                    if found.network_input is not None:
                        yield found
                        continue
                    if found.vector is not None:
                        features[found.row] = found.vector[columns]
                    else:
                        skipped[found.row] = found.error
                    advance(1)

            waiting = uncached()
            while batch := list(islice(waiting, self.batch_size)):
                vectors = self._forward([found.network_input for found in batch])
                cache.put([found.key for found in batch], vectors)
                features[[found.row for found in batch]] = vectors[:, columns]
                advance(len(batch))
        return Embedded(features, skipped)

    def _each(self, look_up: Callable[[int], _Lookup], count: int) -> Iterator[_Lookup]:
        if not self.reader_threads:
            return map(look_up, range(count))
        return prefetch(look_up, range(count), self.reader_threads, ahead=_BATCHES_AHEAD * self.batch_size)

    def _look_up(self, row: int, item: Item, cache: FeatureCache) -> _Lookup:
        try:
            content = self._read(item)
            key = cache.key(content)
            vector = cache.get(key)
            if vector is not None:
                return _Lookup(row, key, vector=vector)
            return _Lookup(row, key, network_input=self._prepare(content))
        except (OSError, UnreadableItemError) as error:
            return _Lookup(row, error=getattr(error, "strerror", None) or str(error))
