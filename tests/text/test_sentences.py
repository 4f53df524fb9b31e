import json
import subprocess
import sys

import numpy as np
import pytest
from remarks import reviews
from safetensors.numpy import load_file
from scipy.special import erf, softmax

import wherry
from wherry import InputError, TableSettings

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def encode(folder, texts):
    from wherry.text.sentences.encoder import SentenceEncoder

    return SentenceEncoder(str(folder)).encode(list(texts), "").features


def plain_states(folder, text):
    """BERT in float32."""
    weights = load_file(folder / "model.safetensors")
    codes = json.loads((folder / "tokenizer.json").read_text())["model"]["vocab"]
    tokens = [codes[word] for word in ["[CLS]", *text.split(), "[SEP]"]]

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        z = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return z * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    words, places, types = (weights[f"embeddings.{n}_embeddings.weight"] for n in ("word", "position", "token_type"))
    x = norm(words[tokens] + places[: len(tokens)] + types[0], "embeddings")
    for layer in ("encoder.layer.0", "encoder.layer.1"):
        parts = [np.split(linear(x, f"{layer}.attention.self.{part}"), 2, 1) for part in ("query", "key", "value")]
        context = np.hstack([softmax(q @ k.T / 4, 1) @ v for q, k, v in zip(*parts, strict=True)])
        x = norm(x + linear(context, f"{layer}.attention.output.dense"), f"{layer}.attention.output")
        wide = linear(x, f"{layer}.intermediate.dense")
        x = norm(x + linear(wide * (1 + erf(wide / np.sqrt(2))) / 2, f"{layer}.output.dense"), f"{layer}.output")
    return x


@pytest.mark.parametrize("pools_first_token", [False, True])
def test_the_vectors_are_those_of_a_plain_bert(tiny_bert, pools_first_token):
    folder = tiny_bert()
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": pools_first_token}))
    texts = ["", "great", *reviews(0, 6).words]
    states = [plain_states(folder, text) for text in texts]
    plain = np.array([own[0] if pools_first_token else own.mean(0) for own in states])
    assert (np.sum(encode(folder, texts) * plain, 1) / np.linalg.norm(plain, axis=1)).min() > 0.999


def test_a_vector_does_not_depend_on_the_texts_beside_it(tiny_bert, monkeypatch, tmp_path):
    folder = tiny_bert()
    texts = reviews(0, 20).words
    together = encode(folder, texts)
    monkeypatch.setenv("WHERRY_CACHE", str(tmp_path / "another"))
    np.testing.assert_allclose(encode(folder, texts[:1]), together[:1], atol=1e-6)


def test_only_the_first_256_tokens_count(tiny_bert):
    texts = [f"{'the ' * n_before}{last}" for n_before in (253, 254) for last in ("great", "awful")]
    vectors = encode(tiny_bert(), texts)
    assert not np.array_equal(vectors[0], vectors[1])
    assert np.array_equal(vectors[2], vectors[3])


def test_an_encoder_of_another_type_runs_from_its_onnx_file(tiny_bert):
    import onnx

    folder = tiny_bert()
    (folder / "config.json").write_text(json.dumps({"model_type": "mpnet", "hidden_size": 2}))
    with pytest.raises(InputError, match=r"of the type mpnet, and has no onnx/model\.onnx"):
        encode(folder, ["the"])
    graph = """
        <ir_version: 8, opset_import: ["": 17]>
        look_up (int64[n, t] input_ids) => (float[n, t, 2] states)
        <float[4, 2] table = {0, 0, 3, 0, 0, 0, 0, 4}> { states = Gather(table, input_ids) }
    """
    onnx.save(onnx.parser.parse_model(graph), folder / "model.onnx")
    np.testing.assert_allclose(encode(folder, ["the"]), [[0.6, 0.8]], atol=1e-6)


def test_the_model_knows_its_encoder_by_its_checksum(tiny_bert, tmp_path):
    folder = tiny_bert()
    result = wherry.label(reviews(0), reviews(1), tables=TableSettings(text_encoder=str(folder)), out=tmp_path / "run")
    checksum = result.summary["text_encoder"]["checksum"]
    assert any(f"{folder} (checksum {checksum[:8]})" in note for note in result.summary["notes"])
    assert result.summary["features"] == 2 + 30  # A score from each view, and a component for every ten texts.

    moved = TableSettings(text_encoder=str(folder.rename(tmp_path / "moved")))
    again = wherry.load(tmp_path / "run").label(reviews(1), tables=moved)
    np.testing.assert_allclose(again.probabilities, result.probabilities)
    tiny_bert(seed=1)
    with pytest.raises(InputError, match="its checksum differs"):
        wherry.load(tmp_path / "run").predict(reviews(1))


def test_the_encoder_needs_no_torch_and_reports_nothing(tiny_bert, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = f"""
import os, sys
import wherry.text.sentences
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
from wherry.text.sentences.encoder import SentenceEncoder
SentenceEncoder({str(tiny_bert())!r}).encode(["great"], "")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_without_the_extra_a_note_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr("wherry.text.choice.DEFAULT_ENCODER", "never/opened")
    monkeypatch.setattr("wherry.text.choice.find_spec", lambda name: None)
    summary = wherry.label(reviews(0), reviews(1), method="source-only").summary
    assert summary["text_encoder"] is None
    assert any('pip install ".[text]"' in note for note in summary["notes"])
