"""Texts through SigLIP's text tower, prepared as they were in its training."""

import string
from collections.abc import Callable

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from wherry.deep.repository import Repository

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class SiglipText:
    """`network` maps rows of `length` tokens to vectors."""

    def __init__(self, network: Callable[[Tensor], Tensor], repository: Repository, length: int) -> None:
        self._network = network
        self._length = length
        self._tokenizer = Tokenizer.from_file(str(repository.file("tokenizer.json")))
        self._tokenizer.no_padding()
        self._padding = self._tokenizer.get_vocab()[repository.json("tokenizer_config.json")["pad_token"]]

    def __call__(self, texts: list[str]) -> np.ndarray:
        with torch.inference_mode():
            return self._network(torch.tensor([self.tokens(text) for text in texts])).numpy()

    def tokens(self, text: str) -> list[int]:
        """In lower case, without punctuation, and always padded to the full length."""
        words = text.translate(_NO_PUNCTUATION).lower().split()
        *ids, end_mark = self._tokenizer.encode(" ".join(words)).ids
        kept = [*ids[: self._length - 1], end_mark]
        return kept + [self._padding] * (self._length - len(kept))
