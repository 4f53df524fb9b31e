import json

import numpy as np
import pytest
from remarks import FILLERS, OPINIONS, TOPICS
from safetensors.numpy import save_file

WIDTH = 32


def _weights(n_words, seed):
    rng = np.random.default_rng(seed)
    tables = {"word": n_words, "position": 512, "token_type": 2}
    weights = {f"embeddings.{name}_embeddings.weight": rng.normal(size=(n, WIDTH)) for name, n in tables.items()}
    norms = ["embeddings"]
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        shapes = {
            f"attention.{part}": (WIDTH, WIDTH) for part in ("self.query", "self.key", "self.value", "output.dense")
        }
        shapes |= {"intermediate.dense": (2 * WIDTH, WIDTH), "output.dense": (WIDTH, 2 * WIDTH)}
        for name, shape in shapes.items():
            weights[f"{layer}.{name}.weight"] = rng.normal(0, 0.2, shape)
            weights[f"{layer}.{name}.bias"] = rng.normal(0, 0.2, shape[0])
        norms += [f"{layer}.attention.output", f"{layer}.output"]
    for name in norms:
        weights[f"{name}.LayerNorm.weight"] = rng.normal(1, 0.2, WIDTH)
        weights[f"{name}.LayerNorm.bias"] = rng.normal(0, 0.2, WIDTH)
    return {name: tensor.astype(np.float32) for name, tensor in weights.items()}


@pytest.fixture
def tiny_bert(tmp_path):
    """Makes an encoder's folder with random weights, so that no test needs a download."""
    pytest.importorskip("wherry.text.sentences", exc_type=ImportError)

    def make(name="bert", seed=0):
        folder = tmp_path / name
        folder.mkdir()
        words = ["[UNK]", "[CLS]", "[SEP]", *FILLERS, *np.ravel([*TOPICS]), *np.ravel([*OPINIONS.values()])]
        pieces = {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
        tokenizer = {
            "version": "1.0",
            "added_tokens": [],
            "pre_tokenizer": {"type": "BertPreTokenizer"},
            "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
            "model": {"type": "WordPiece", "vocab": {word: code for code, word in enumerate(words)}, **pieces},
        }
        sizes = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 512}
        config = {"model_type": "bert", "hidden_act": "gelu", "layer_norm_eps": 1e-12, **sizes}
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        (folder / "config.json").write_text(json.dumps(config))
        save_file(_weights(len(words), seed), folder / "model.safetensors")
        return folder

    return make
