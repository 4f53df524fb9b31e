"""A sentence encoder's files, by its Hugging Face name or from a folder, and the two kinds of network in them."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

from wherry.core.errors import InputError
from wherry.runtime.threads import blas_threads
from wherry.text.sentences.bert_graph import INPUT, bert_graph

# From the tokens of texts of one length to their last states, of the shape (texts, tokens, width).
Forward = Callable[[np.ndarray], np.ndarray]

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"
_GRAPHS = ("onnx/model.onnx", "model.onnx")
_BERT_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")  # They differ only in where positions begin.


class Network(ABC):
    def __init__(self, path: Path, config: dict[str, Any]) -> None:
        self.path = path
        self.config = config

    @abstractmethod
    def compiled(self, sample: np.ndarray) -> Forward:
        """`sample` holds the tokens of one ordinary text."""

    @property
    def first_position(self) -> int:
        if self.config["model_type"] == "bert":
            return 0
        return int(self.config.get("pad_token_id", -1)) + 1


class _Bert(Network):
    """From published weights, with 8-bit products."""

    def compiled(self, sample: np.ndarray) -> Forward:
        weights = {
            name.removeprefix("bert.").removeprefix("roberta."): tensor.astype(np.float32, copy=False)
            for name, tensor in load_file(self.path).items()
        }
        # The table of words is most of the weights, so it stays out of the graph, which would copy it twice.
        words = weights["embeddings.word_embeddings.weight"]
        positions = weights["embeddings.position_embeddings.weight"][self.first_position :]
        positions = positions + weights["embeddings.token_type_embeddings.weight"][0]

        def embedded(tokens: np.ndarray) -> np.ndarray:
            return np.asarray(words[tokens] + positions[: tokens.shape[-1]])

        session = _session(bert_graph(weights, self.config, embedded(sample)))
        return lambda tokens: session.run(None, {INPUT: embedded(tokens)})[0]


class _Exported(Network):
    """Any architecture, as its publisher exported it to ONNX."""

    def compiled(self, sample: np.ndarray) -> Forward:
        session = _session(self.path)

        def forward(tokens: np.ndarray) -> np.ndarray:
            known = {
                "input_ids": tokens,
                "attention_mask": np.ones_like(tokens),
                "token_type_ids": np.zeros_like(tokens),
            }
            return np.asarray(session.run(None, {own.name: known[own.name] for own in session.get_inputs()})[0])

        return forward


def _session(graph: bytes | Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = blas_threads()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # It stalls a busy machine.
    # The fused operator is not vectorised, and takes five times as long as its parts.
    unfused = ["SkipLayerNormFusion"]
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], disabled_optimizers=unfused)


def open_network(name: str) -> tuple[Path, Network]:
    """The folder that holds the encoder's files, and its network."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder, _network_in(folder, name)
    with suppress(OSError, ValueError):  # What was downloaded once is used without asking the hub again.
        folder = Path(snapshot_download(name, allow_patterns=[_CONFIG], local_files_only=True))
        return folder, _network_in(folder, name)
    folder = Path(snapshot_download(name, allow_patterns=[_CONFIG, TOKENIZER, POOLING]))
    if _is_bert(_config_in(folder, name)):
        snapshot_download(name, allow_patterns=[_WEIGHTS])
    if not (folder / _WEIGHTS).is_file() or not _is_bert(_config_in(folder, name)):
        snapshot_download(name, allow_patterns=[f"{graph}*" for graph in _GRAPHS])
    return folder, _network_in(folder, name)


def checksum_of(paths: list[Path]) -> str:
    """SHA-256 of the files' own SHA-256s."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _network_in(folder: Path, name: str) -> Network:
    config = _config_in(folder, name)
    if _is_bert(config) and (folder / _WEIGHTS).is_file():
        return _Bert(folder / _WEIGHTS, config)
    for graph in _GRAPHS:
        if (folder / graph).is_file():
            return _Exported(folder / graph, config)
    raise InputError(
        f"The text encoder {name} is of the type {config.get('model_type')}, and has no {_GRAPHS[0]}. Only the types "
        f"{', '.join(_BERT_TYPES)} can be read from {_WEIGHTS}. Export it to ONNX, or name another with --text-encoder."
    )


def _config_in(folder: Path, name: str) -> dict[str, Any]:
    for file in (_CONFIG, TOKENIZER):
        if not (folder / file).is_file():
            raise InputError(f"The text encoder {name} has no {file}. Name a sentence-transformers model or folder.")
    return dict(json.loads((folder / _CONFIG).read_bytes()))


def _is_bert(config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in _BERT_TYPES
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
    )
