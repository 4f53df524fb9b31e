"""Texts through SigLIP's text tower, prepared as they were in its training."""

import string
from collections.abc import Callable

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from wherry.deep.repository import Repository

_TEXTS_PER_BATCH = 16
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def embed_siglip_texts(
    tower: Callable[[Tensor], Tensor], repository: Repository, texts: list[str], length: int
) -> np.ndarray:
    """In lower case, without punctuation, and always padded to `length` tokens."""
    tokenizer = Tokenizer.from_file(str(repository.file("tokenizer.json")))
    padding = tokenizer.get_vocab()[repository.json("tokenizer_config.json")["pad_token"]]
    tokens = torch.full((len(texts), length), padding)
    for row, text in enumerate(texts):
        words = text.translate(_NO_PUNCTUATION).lower().split()
        *ids, end_mark = tokenizer.encode(" ".join(words)).ids
        kept = [*ids[: length - 1], end_mark]
        tokens[row, : len(kept)] = torch.tensor(kept)
    with torch.inference_mode():
        return torch.cat([tower(batch) for batch in tokens.split(_TEXTS_PER_BATCH)]).numpy()
