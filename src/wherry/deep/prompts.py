"""Class names as vectors in the space of an image-text backbone's features."""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from wherry.frozen.encoder import FrozenEncoder
from wherry.numerics.kernels import unit_rows

TextTower = Callable[[list[str]], np.ndarray]

TEMPLATES = ("a photo of a {}", "an image of a {}")
_WORD = re.compile(r"[^\W_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")


def words_of(name: str) -> list[str]:
    return _WORD.findall(_CAMEL_CASE.sub(" ", name).lower())


def are_codes(names: Sequence[str]) -> bool:
    """Whether the names differ only in numbers or in words with digits, as c17 and c18 or class_1 and class_2 do."""
    wordings = {tuple(word for word in words_of(name) if word.isalpha()) for name in names}
    return len(names) > 1 and len(wordings) == 1


class PromptEncoder(FrozenEncoder[str]):
    """A backbone's text tower, which is loaded only if some prompt is not in the cache."""

    batch_size = 16
    reader_threads = 0

    def __init__(self, load_tower: Callable[[], TextTower], checksum: str, width: int) -> None:
        """`checksum` is that of the image tower, which has been trained with this text tower alone."""
        self._tower = cache(load_tower)
        self.checksum = checksum
        self.cache_name = f"prompts {checksum}"
        self.width = width

    def class_vectors(self, names: Sequence[str]) -> np.ndarray:
        """One row of length 1 per name: the mean over the templates."""
        prompts = [template.format(" ".join(words_of(name))) for name in names for template in TEMPLATES]
        vectors = unit_rows(self.encode(prompts, "Embedding the class names").features)
        return unit_rows(vectors.reshape(len(names), len(TEMPLATES), -1).mean(1))

    def _read(self, item: str) -> bytes:
        return item.encode()

    def _prepare(self, content: bytes) -> str:
        return content.decode()

    def _forward(self, inputs: list[str]) -> np.ndarray:
        return self._tower()(inputs)
