"""A table's columns of free text and of image files. They become numbers only through an encoder."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

MAX_CHARACTERS = 5000  # Of a text. The rest is not read.


@dataclass(frozen=True, eq=False)
class Media:
    """Vectors of strings, by the column's name. The empty string is a missing value."""

    texts: dict[str, np.ndarray] = field(default_factory=dict)
    images: dict[str, np.ndarray] = field(default_factory=dict)  # Paths.

    @classmethod
    def joined(cls, parts: Sequence[Media]) -> Media:
        texts = {name: np.concatenate([part.texts[name] for part in parts]) for name in parts[0].texts}
        images = {name: np.concatenate([part.images[name] for part in parts]) for name in parts[0].images}
        return cls(texts, images)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return self.texts | self.images

    def take(self, rows: np.ndarray | slice) -> Media:
        texts = {name: column[rows] for name, column in self.texts.items()}
        images = {name: column[rows] for name, column in self.images.items()}
        return Media(texts, images)

    def only(self, names: Collection[str]) -> Media:
        texts = {name: column for name, column in self.texts.items() if name in names}
        images = {name: column for name, column in self.images.items() if name in names}
        return Media(texts, images)
