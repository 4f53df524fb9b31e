"""Texts as the vectors of a pretrained sentence encoder. This needs the extra `text`."""

import json
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from wherry.core.errors import InputError, reading
from wherry.frozen.encoder import FrozenEncoder
from wherry.numerics.kernels import unit_rows
from wherry.runtime.blocks import row_blocks
from wherry.runtime.progress import track
from wherry.text.sentences.networks import POOLING, TOKENIZER, Forward, checksum_of, open_network

MAX_TOKENS = 256

# Raise this whenever quantisation or pooling changes the vectors, so that cached ones are not reused.
_RECIPE_VERSION = 2
_BATCH_TOKENS = 512  # The activations of so many stay in the processor's cache.
_SAMPLE = b"The parcel came two days late, but it works well and I would buy it again. Thanks!"
_OFFLINE = "A named encoder is downloaded on first use. Offline, give its folder or 'none' with --text-encoder."


class SentenceEncoder(FrozenEncoder[str]):
    """Gives each text a vector of length 1, from its first `MAX_TOKENS` tokens."""

    batch_size = 1024  # Among so many texts, most find others of their length.
    reader_threads = 0

    def __init__(self, name: str, checksum: str | None = None) -> None:
        """`name` is a Hugging Face name or a folder, and `checksum` that of the encoder that a model was made with."""
        self.name = name
        with track(f"Loading {name}"), reading(name, "a text encoder", _OFFLINE):
            folder, self._network = open_network(name)
            self.checksum = checksum_of([self._network.path, folder / TOKENIZER])
            config = self._network.config
            self.width = int(config.get("hidden_size") or config["dim"])
            n_positions = config.get("max_position_embeddings", MAX_TOKENS) - self._network.first_position
            self._tokenizer = _load_tokenizer(folder / TOKENIZER, min(MAX_TOKENS, n_positions))
            pooling = {}
            if (folder / POOLING).is_file():
                pooling = json.loads((folder / POOLING).read_bytes())
        if checksum not in (None, self.checksum):
            raise InputError(
                f"The text encoder {name} is not the one that the model was made with: its checksum differs. "
                "Give the folder of the original with --text-encoder, or make the model again."
            )
        self._pools_first_token = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
        self.cache_name = f"text {_RECIPE_VERSION} {self.checksum} {MAX_TOKENS} {bool(self._pools_first_token)}"

    @cached_property
    def _hidden_states(self) -> Forward:
        """Made at the first text that the cache lacks."""
        return self._network.compiled(np.array(self._prepare(_SAMPLE)))

    def _read(self, item: str) -> bytes:
        return item.encode(errors="replace")

    def _prepare(self, content: bytes) -> list[int]:
        return list(self._tokenizer.encode(content.decode()).ids)

    def _forward(self, inputs: list[list[int]]) -> np.ndarray:
        """Only texts of the same length run together, so that no time goes into padding."""
        by_length = defaultdict(list)
        for row, tokens in enumerate(inputs):
            by_length[len(tokens)].append(row)
        vectors = np.empty((len(inputs), self.width), np.float32)
        with reading(self.name, "a text encoder", "Name another with --text-encoder."):
            for length, rows in by_length.items():
                for batch in row_blocks(len(rows), max(1, _BATCH_TOKENS // length)):
                    states = self._hidden_states(np.array([inputs[row] for row in rows[batch]], np.int64))
                    if self._pools_first_token:
                        vectors[rows[batch]] = states[:, 0]
                    else:
                        vectors[rows[batch]] = states.mean(1)
        return unit_rows(vectors)


def _load_tokenizer(path: Path, max_tokens: int) -> Any:
    """One that cuts and does not pad. That is set in its JSON, since tokenizers 1.0 changed the methods for it."""
    truncation = {"direction": "Right", "max_length": max_tokens, "strategy": "LongestFirst", "stride": 0}
    tokenizer = Tokenizer.from_str(
        json.dumps(json.loads(path.read_bytes()) | {"truncation": truncation, "padding": None})
    )
    if not hasattr(tokenizer, "compile"):
        return tokenizer
    return tokenizer.compile()
