"""How large each channel of a BERT's activations gets, from one text in float32."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

from wherry.numerics.classes import softmax


def channel_sizes(
    weights: Mapping[str, np.ndarray], config: Mapping[str, Any], embeddings: np.ndarray
) -> dict[str, np.ndarray]:
    """For each linear layer, by its name, the largest absolute value of each of its inputs."""
    sizes = {}

    def linear(x: np.ndarray, name: str) -> np.ndarray:
        sizes[name] = np.abs(x).max(0)
        return np.asarray(x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"])

    def layer_norm(x: np.ndarray, name: str) -> np.ndarray:
        z = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + config["layer_norm_eps"])
        return np.asarray(z * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"], np.float32)

    hidden = layer_norm(embeddings, "embeddings")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        parts = [linear(hidden, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        heads = np.split(np.array(parts), config["num_attention_heads"], axis=2)
        context = np.hstack([softmax(query @ key.T / key.shape[1] ** 0.5) @ value for query, key, value in heads])
        hidden = layer_norm(hidden + linear(context, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = linear(hidden, f"{layer}.intermediate.dense")
        hidden = layer_norm(hidden + linear(wide * ndtr(wide), f"{layer}.output.dense"), f"{layer}.output")
    return sizes
