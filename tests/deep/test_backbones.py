"""Tiny random models in each layout, against their own libraries."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from huggingface_hub import constants
from PIL import Image
from safetensors.torch import load_file, save_file
from samples import image_folder, picture
from timm.models import VisionTransformer, register_model
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from wherry import MEDA, ImageSettings, InputError, embed, label, load
from wherry.bench.runner import _embedded
from wherry.core.image_settings import QUICK_BACKBONE
from wherry.data.reader import Reader
from wherry.deep import open_clip
from wherry.deep.backbones import load_backbone
from wherry.deep.embedding import ImageEncoder
from wherry.deep.image_format import ImageFormat
from wherry.deep.int8 import Int8Linear, has_int8
from wherry.deep.prompts import PromptEncoder, are_codes
from wherry.workflow.inputs import Inputs

pytestmark = pytest.mark.filterwarnings("ignore::wherry.core.errors.InputWarning")

WIDTH = 32
SMALL = {"hidden_size": WIDTH, "intermediate_size": 4 * WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
VISION = SMALL | {"image_size": 32, "patch_size": 8}
WORDS = ["<unk>", "</s>", "a", "an", "photo", "image", "of", "red", "green", "blue"]
TEXT = SMALL | {"vocab_size": len(WORDS), "max_position_embeddings": 8, "hidden_act": "gelu", "bos_token_id": 0}


@register_model
def tiny_siglip(pretrained=False, **options):
    options = {"patch_size": 8, "embed_dim": WIDTH, "depth": 2, "num_heads": 2} | options
    options |= {"class_token": False, "global_pool": "map"}
    return timm.models.build_model_with_cfg(VisionTransformer, "tiny_siglip", pretrained, **options)


def save_tokenizer(folder):
    tokenizer = Tokenizer(models.WordLevel({word: code for code, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text('{"pad_token": "</s>"}')


@pytest.fixture(scope="module")
def siglip_model():
    torch.manual_seed(0)
    config = transformers.SiglipConfig(text_config=TEXT | {"eos_token_id": 1}, vision_config=VISION)
    return transformers.SiglipModel(config).eval()


@pytest.fixture(scope="module")
def siglip(tmp_path_factory, siglip_model):
    folder = tmp_path_factory.mktemp("siglip")
    siglip_model.save_pretrained(folder)
    transformers.SiglipImageProcessor(size={"height": 32, "width": 32}).save_pretrained(folder)
    save_tokenizer(folder)
    return folder


@pytest.fixture(scope="module")
def open_siglip(tmp_path_factory, siglip_model):
    """In OpenCLIP's layout, with the text tower of `siglip_model`."""
    folder = tmp_path_factory.mktemp("open_siglip")
    text = siglip_model.text_model.state_dict()
    weights = {
        "token_embedding.weight": text["embeddings.token_embedding.weight"],
        "positional_embedding": text["embeddings.position_embedding.weight"],
    }
    parts = {"ln_1": "layer_norm1", "ln_2": "layer_norm2", "mlp.c_fc": "mlp.fc1", "mlp.c_proj": "mlp.fc2"}
    parts["attn.out_proj"] = "self_attn.out_proj"
    for kind in ("weight", "bias"):
        weights[f"ln_final.{kind}"] = text[f"final_layer_norm.{kind}"]
        weights[f"text_projection.{kind}"] = text[f"head.{kind}"]
        for block in range(2):
            new = f"transformer.resblocks.{block}"
            old = f"encoder.layers.{block}"
            weights |= {f"{new}.{own}.{kind}": text[f"{old}.{other}.{kind}"] for own, other in parts.items()}
            weights[f"{new}.attn.in_proj_{kind}"] = torch.cat([text[f"{old}.self_attn.{p}_proj.{kind}"] for p in "qkv"])
    weights = {f"text.{name}": tensor for name, tensor in weights.items()}
    trunk = tiny_siglip(img_size=32, num_classes=0).state_dict()
    save_file(weights | {f"visual.trunk.{name}": tensor for name, tensor in trunk.items()}, folder / open_clip.WEIGHTS)
    text_config = {"context_length": 8, "vocab_size": len(WORDS), "width": WIDTH, "heads": 2, "layers": 2}
    config = {
        "model_cfg": {
            "embed_dim": WIDTH,
            "vision_cfg": {"timm_model_name": "tiny_siglip"},
            "text_cfg": text_config | {"norm_kwargs": {"eps": 1e-6}},
        },
        "preprocess_cfg": {"mean": [0.5] * 3, "std": [0.5] * 3, "resize_mode": "squash"},
    }
    (folder / open_clip.CONFIG).write_text(json.dumps(config))
    save_tokenizer(folder)
    return folder


@pytest.fixture
def images(tmp_path):
    return image_folder(tmp_path / "images", 2)


def settings_for(backbone, **more):
    return ImageSettings(**{"backbone": str(backbone), "image_size": 32, "precision": "fp32"} | more)


def least_cosine(A, B):
    return torch.cosine_similarity(torch.as_tensor(A), torch.as_tensor(B)).min()


@pytest.mark.parametrize("kind", ["siglip", "dinov2", "resnet"])
def test_features_are_those_of_transformers(request, tmp_path, images, kind):
    folder = tmp_path / "backbone"
    if kind == "siglip":
        folder = request.getfixturevalue("siglip")
        model = request.getfixturevalue("siglip_model").vision_model
        processor = transformers.SiglipImageProcessor.from_pretrained(folder)
    else:
        model = transformers.Dinov2Model(transformers.Dinov2Config(**VISION))
        processor = transformers.BitImageProcessor(size={"shortest_edge": 40}, crop_size={"height": 32, "width": 32})
        if kind == "resnet":
            model = transformers.ResNetModel(transformers.ResNetConfig(hidden_sizes=[8, 16], depths=[1, 1]))
            processor = transformers.ConvNextImageProcessor(size={"shortest_edge": 32}, crop_pct=0.8)
        model.save_pretrained(folder)
        processor.save_pretrained(folder)
    found = embed(images, settings=settings_for(folder))
    pixels = processor([Image.open(images / name) for name in found.ids], return_tensors="pt")
    with torch.no_grad():
        assert least_cosine(found.X, model.eval()(**pixels).pooler_output.flatten(1)) > 0.9995


def test_a_name_loads_from_the_hubs_cache_and_gives_timms_features(open_siglip, images, tmp_path, monkeypatch):
    repository = tmp_path / "hub/models--someone--tiny"
    shutil.copytree(open_siglip, repository / "snapshots" / ("0" * 40))
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text("0" * 40)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    found = embed(images, settings=settings_for("someone/tiny"))

    network = tiny_siglip(img_size=32, num_classes=0).eval()
    weights = load_file(open_siglip / open_clip.WEIGHTS)
    network.load_state_dict({name: weights[f"visual.trunk.{name}"] for name in network.state_dict()})
    half = (0.5, 0.5, 0.5)
    transform = timm.data.create_transform(
        32, interpolation="bicubic", mean=half, std=half, crop_pct=1.0, crop_mode="squash"
    )
    with torch.no_grad():
        expected = network(torch.stack([transform(Image.open(images / name)) for name in found.ids]))
    np.testing.assert_allclose(found.X, expected, atol=1e-4)
    with pytest.raises(InputError, match="No folder has that name"):
        load_backbone("someone/else", 32)


@pytest.mark.parametrize("layout", ["siglip", "open_siglip"])
def test_the_text_tower_is_that_of_transformers(request, siglip_model, layout):
    tower = load_backbone(str(request.getfixturevalue(layout)), 32).load_text_tower()
    tokens = torch.tensor([[2, 4, 6, 7, 1, 1, 1, 1], [9] * 7 + [1]])
    with torch.no_grad():
        expected = siglip_model.text_model(tokens).pooler_output
    np.testing.assert_allclose(tower(["A photo of: Red!", "blue " * 20]), expected, atol=1e-4)


def test_code_and_pickles_are_refused(siglip, tmp_path):
    folder = shutil.copytree(siglip, tmp_path / "backbone")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights are never read"):
        load_backbone(str(folder), 32)
    (folder / "config.json").write_text('{"model_type": "mine", "auto_map": {"AutoModel": "mine.Model"}}')
    with pytest.raises(InputError, match="is never run"):
        load_backbone(str(folder), 32)


def test_only_timm_networks_are_fine_tuned(siglip, open_siglip, images, tmp_path):
    options = {"method": "source-only-network", "settings": {"n_steps": 1, "batch_size": 2}}
    result = label(images, images, images=settings_for(open_siglip), out=tmp_path / "run", **options)
    np.testing.assert_array_equal(load(tmp_path / "run").predict(images), result.labels)
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        label(images, images, images=settings_for(siglip), **options)


@pytest.mark.parametrize("shape", [(56, 48), (31, 90), (200, 41)])
@pytest.mark.parametrize("share", [1.0, 0.875])
@pytest.mark.parametrize("mode", ["center", "squash", "border"])
def test_crop_modes_give_timms_pixels(mode, share, shape):
    image = picture("red", 1).resize(shape)
    own = ImageFormat(32, crop_share=share, crop_mode=mode)
    transform = timm.data.create_transform(32, mean=own.mean, crop_pct=share, crop_mode=mode, normalize=False)
    assert np.abs(own.crop(image).astype(int) - transform(image).permute(1, 2, 0).numpy()).max() <= 2


def test_a_backbones_crop_mode_is_followed_and_has_its_own_cache(tiny_vit, images, tmp_path):
    folder = shutil.copytree(tiny_vit, tmp_path / "squashing")
    config = json.loads((folder / "config.json").read_text())
    config["pretrained_cfg"]["crop_mode"] = "squash"
    (folder / "config.json").write_text(json.dumps(config))
    own = embed(images, settings=settings_for(folder)).X
    assert not np.allclose(own, embed(images, settings=settings_for(tiny_vit)).X, atol=1e-3)
    np.testing.assert_allclose(own, embed(images, settings=settings_for(tiny_vit, crop_mode="squash")).X, atol=1e-5)


def test_larger_images_make_smaller_batches(tiny_resnet):
    sizes = [ImageEncoder(settings_for(tiny_resnet, image_size=side), "cpu").batch_size for side in (32, 320, 1024)]
    assert sizes[0] > sizes[1] >= sizes[2] >= 1


def test_a_batch_that_does_not_fit_is_halved(tiny_vit, images):
    image_encoder = ImageEncoder(settings_for(tiny_vit), "cpu")
    network = image_encoder._network
    pixels = [image_encoder._prepare(path.read_bytes()) for path in images.glob("*/*")]
    expected = image_encoder._forward(pixels)

    def with_room_for(count):
        def forward(batch):
            if len(batch) > count:
                raise torch.OutOfMemoryError
            return network(batch)

        image_encoder._network = forward
        return image_encoder._forward(pixels)

    np.testing.assert_allclose(with_room_for(2), expected, atol=1e-5)
    assert image_encoder.batch_size == 2
    with pytest.raises(InputError, match="does not fit in the memory"):
        with_room_for(0)


@pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="no AVX2")
def test_integers_keep_the_features(tiny_vit, tiny_resnet, images):
    torch.manual_seed(0)
    layer = torch.nn.Linear(256, 64).requires_grad_(False)
    tokens = torch.randn(2, 9, 256)
    tokens[..., 5] *= 100  # A trained transformer has a few such channels.
    assert (Int8Linear(layer)(tokens) - layer(tokens)).norm() < 0.025 * layer(tokens).norm()

    exact = embed(images, settings=settings_for(tiny_vit), device="cpu").X
    rounded = embed(images, settings=settings_for(tiny_vit, precision="int8"), device="cpu").X
    assert least_cosine(exact, rounded) > 0.999
    assert not np.array_equal(exact, rounded)
    with pytest.raises(InputError, match="int8 needs a plain vision transformer"):
        embed(images, settings=settings_for(tiny_resnet, precision="int8"), device="cpu")


def test_images_follow_the_embedded_files_beside_them(tiny_vit, tiny_resnet, images, tmp_path):
    settings = settings_for(tiny_vit, pooling="both", crop_mode="border")
    embed(images, out=tmp_path / "a.npz", settings=settings)
    target = image_folder(tmp_path / "target", 2, background=200)
    label(tmp_path / "a.npz", target, method="1-nn", out=tmp_path / "run")
    assert load(tmp_path / "run").inputs.images == replace(settings, precision="auto")
    with pytest.raises(InputError, match="Give all the same"):
        label(tmp_path / "a.npz", target, method="1-nn", images=settings_for(tiny_resnet, pooling="own"))


def test_an_embedded_file_of_the_first_release_means_its_default_backbone(images, tmp_path):
    recipe = "the weights 0123abcd, the pooling own and 224 px"
    np.savez(tmp_path / "old.npz", X=np.eye(2), y=["a", "b"], wherry_recipe=recipe)
    inputs = Inputs()
    inputs.settle([Reader().read(given, "") for given in (tmp_path / "old.npz", images)], MEDA(), ImageSettings())
    assert inputs.images == ImageSettings(backbone=QUICK_BACKBONE, pixel_range="full", crop_mode="center")


@pytest.fixture
def knowing(open_siglip, tmp_path, monkeypatch):
    """Settings whose text tower knows the colours, as a trained one would."""
    settings = settings_for(open_siglip)
    known = embed(image_folder(tmp_path / "known", 3), settings=settings)
    means = {name: known.X[known.y == name].mean(0) for name in set(known.y)}
    monkeypatch.setattr(PromptEncoder, "_forward", lambda _, texts: np.array([means[t.split()[-1]] for t in texts]))
    return settings


def votes(result):
    return result.summary["diagnostics"]["votes"]


def test_class_names_vote_from_folders_and_from_embedded_files(knowing, images, tmp_path):
    target = image_folder(tmp_path / "target", 2, background=240)
    result = label(images, target, images=knowing)
    assert votes(result)["class names"] > 0
    assert "class names" not in votes(label(images, target, images=replace(knowing, no_class_names=True)))
    for folder in (images, target):
        embed(folder, out=folder.with_suffix(".npz"), settings=knowing)
    from_files = label(images.with_suffix(".npz"), target.with_suffix(".npz"))
    np.testing.assert_allclose(from_files.probabilities, result.probabilities, atol=1e-6)


def test_a_benchmarks_features_carry_their_class_names(knowing, images):
    inputs = Inputs(images=knowing)
    features = _embedded(lambda _: inputs, knowing, Reader().read(images, ""))
    assert votes(label([features], replace(features, X=features.X + 0.01, y=None)))["class names"] > 0


def test_codes_are_never_embedded(open_siglip):
    image_encoder = ImageEncoder(settings_for(open_siglip))
    assert image_encoder.class_vectors(["c17", "c18"]) is None
    first, second, third = image_encoder.class_vectors(["RedBlue", "red_blue", "green"])
    assert np.allclose(first, second, atol=1e-5)
    assert not np.allclose(first, third, atol=1e-5)
    assert are_codes(["class_1", "Class 2"])
    assert are_codes(["n02103406", "n02503517"])
    assert not are_codes(["001.Albatross", "002.Auklet"])


def test_without_its_tokenizer_a_backbone_still_labels(open_siglip, images, tmp_path):
    folder = shutil.copytree(open_siglip, tmp_path / "backbone")
    Path(folder, "tokenizer.json").unlink()
    result = label(images, image_folder(tmp_path / "target", 2, background=240), images=settings_for(folder))
    assert any("class names are not used" in note for note in result.summary["notes"])
