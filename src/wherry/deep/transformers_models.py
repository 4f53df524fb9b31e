"""Image networks in the layout of Hugging Face's Transformers, built only from the classes that it ships."""

import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor, nn
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from wherry.core.errors import InputError, listed
from wherry.deep.image_format import ImageFormat
from wherry.deep.repository import Repository
from wherry.deep.siglip_text import SiglipText

_WEIGHTS = "model.safetensors"
_SHARDS = "model.safetensors.index.json"
_PROCESSOR = "preprocessor_config.json"
# The plain vision transformers, and how many of their tokens come before the patches.
_PREFIX_TOKENS = {"vit": 1, "dinov2": 1, "clip_vision_model": 1, "siglip_vision_model": 0}
_IMAGE_TEXT = ("clip", "siglip")
# Settings by which a config.json can name code or other files to load.
_LOADING_KEYS = ("auto_map", "_implementation", "quantization_config", "transformers_weights", "backbone")


class ImageModel(nn.Module):
    """Gives the network's own pooling, and after it the mean of the patches if it is a plain vision transformer."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self._prefix_tokens = _PREFIX_TOKENS.get(model.config.model_type)
        if self._prefix_tokens is None:
            self.patch_width = 0
        else:
            self.patch_width = int(model.config.hidden_size)
        takes_any_size = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        if takes_any_size:
            self._options = {"interpolate_pos_encoding": True}
        else:
            self._options = {}

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=images, **self._options)
        tokens = output.last_hidden_state
        own = getattr(output, "pooler_output", None)
        if self._prefix_tokens is None:
            if own is None:
                raise InputError(f"A {self.model.config.model_type} model gives no single vector for an image.")
            return own.flatten(1)
        if own is None:
            own = tokens[:, 0]
        return torch.cat([own, tokens[:, self._prefix_tokens :].mean(1)], 1)


def image_model(repository: Repository, stated: dict[str, Any]) -> tuple[ImageModel, dict[str, Tensor]]:
    """The network, and its weights as the files name them."""
    config = _config(repository, stated)
    prefix = ""
    if config.model_type in _IMAGE_TEXT:
        config = config.vision_config
        prefix = "vision_model."
    model_class = transformers.MODEL_MAPPING.get(type(config), None)
    if getattr(model_class, "main_input_name", None) != "pixel_values":
        raise InputError(f"{repository.name} is a {config.model_type} model, which is no backbone for images.")
    weights = _weights(repository, prefix)
    # ViT's pooler is a layer that most checkpoints never trained.
    options = {}
    if config.model_type == "vit":
        options = {"add_pooling_layer": False}
    return ImageModel(_built(repository, model_class, config, weights, **options)), weights


def image_format(repository: Repository, size: int) -> ImageFormat:
    if not repository.first_of(_PROCESSOR):
        raise InputError(f"The backbone {repository.name} must hold {_PROCESSOR}, which says how to prepare images.")
    with _quiet():
        processor = AutoImageProcessor.from_pretrained(repository.file(_PROCESSOR).parent, trust_remote_code=False)
    shortest_edge = processor.size.get("shortest_edge")
    crop_share = getattr(processor, "crop_pct", None) or 1.0
    if getattr(processor, "do_center_crop", False):
        crop_share = processor.crop_size["height"] / (shortest_edge or processor.size["height"])
    is_normalised = processor.do_normalize
    return ImageFormat(
        size,
        mean=tuple(processor.image_mean) if is_normalised else (0.0, 0.0, 0.0),
        std=tuple(processor.image_std) if is_normalised else (1.0, 1.0, 1.0),
        crop_share=min(crop_share, 1.0),
        interpolation=Image.Resampling(int(processor.resample)).name.lower(),
        crop_mode="center" if shortest_edge else "squash",
    )


def text_tower(repository: Repository, stated: dict[str, Any]) -> SiglipText:
    """For a SigLIP model."""
    config = _config(repository, stated).text_config
    tower = _built(repository, transformers.SiglipTextModel, config, _weights(repository, "text_model."))
    return SiglipText(lambda tokens: tower(input_ids=tokens).pooler_output, repository, config.max_position_embeddings)


def _config(repository: Repository, stated: dict[str, Any]) -> Any:
    model_type = str(stated.get("model_type"))
    if model_type not in transformers.CONFIG_MAPPING or model_type.startswith("timm"):
        raise InputError(
            f"{repository.name} has the model_type {model_type!r}, which Transformers cannot build without more code. "
            "Code that comes with a model is never run."
        )
    with _quiet():
        return transformers.CONFIG_MAPPING[model_type].from_dict(_without_loading_keys(stated))


def _without_loading_keys(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    kept = [key for key in value if not any(part in key for part in _LOADING_KEYS)]
    return {key: _without_loading_keys(value[key]) for key in kept}


def _weights(repository: Repository, prefix: str) -> dict[str, Tensor]:
    found = repository.first_of(_WEIGHTS, _SHARDS)
    if found is None:
        raise InputError(f"The backbone {repository.name} must hold {_WEIGHTS}. Pickled weights are never read.")
    files = [found]
    if found == _SHARDS:
        files = sorted(set(repository.json(_SHARDS)["weight_map"].values()))
    return {prefix + name: tensor for file in files for name, tensor in repository.tensors(file, prefix).items()}


def _built(repository: Repository, model_class: Any, config: Any, weights: dict[str, Tensor], **options: Any) -> Any:
    with _quiet(), torch.random.fork_rng(devices=[]):
        model, report = model_class.from_pretrained(
            None, config=config, state_dict=dict(weights), dtype=torch.float32, output_loading_info=True, **options
        )
    if report["missing_keys"]:
        raise InputError(f"The weights of {repository.name} lack {listed(sorted(report['missing_keys']), 3)}.")
    return model.eval()


@contextmanager
def _quiet() -> Iterator[None]:
    """Transformers draws a bar, and lists each weight of the classifier that is left out."""
    logging = transformers.utils.logging
    verbosity = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
