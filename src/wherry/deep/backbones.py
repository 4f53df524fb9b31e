"""Pretrained image networks, by name or from a folder, in the layouts of timm, OpenCLIP and Transformers."""

import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data.config import resolve_model_data_config
from torch import Tensor, nn

from wherry.core.errors import InputError, reading
from wherry.deep import open_clip
from wherry.deep.image_format import ImageFormat
from wherry.deep.prompts import TextTower
from wherry.deep.repository import Repository

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Backbone:
    network: nn.Module  # From a batch of images to their features.
    format: ImageFormat
    checksum: str
    # What `rebuild` needs to make the network without its files. None if it is no timm network.
    description: dict[str, Any] | None
    load_text_tower: Callable[[], TextTower] | None = None  # Only an image-text model has one.


def load_backbone(name: str, size: int) -> Backbone:
    """The network without its classifier. `name` is a folder, a timm name, or a Hugging Face repository."""
    hint = "Check its files."
    if not Path(name).is_dir():
        hint = "No folder has that name, so it is downloaded on first use. Check the name; offline, give a folder."
    with reading(name, "a backbone", hint):
        if Path(name).is_dir() or _HUB_NAME.fullmatch(name):
            return _from_repository(Repository(name), size)
        if "/" not in name and timm.is_model(name):
            return _from_timm(name, size, {})
    raise InputError(
        f"The backbone {name!r} is neither a folder, a timm model nor a Hugging Face name such as "
        "facebook/dinov2-small. timm.list_pretrained() gives timm's names."
    )


def _from_repository(repository: Repository, size: int) -> Backbone:
    config_file = repository.first_of(_CONFIG, open_clip.CONFIG)
    if config_file is None:
        raise InputError(
            f"The backbone {repository.name} must hold {_CONFIG} and {_WEIGHTS}, "
            f"or {open_clip.CONFIG} and {open_clip.WEIGHTS}."
        )
    config = repository.json(config_file)
    if config_file == open_clip.CONFIG:
        return _from_open_clip(repository, config, size)
    if "architecture" not in config:
        return _from_transformers(repository, config, size)
    if not repository.first_of(_WEIGHTS):
        raise InputError(f"The backbone {repository.name} must hold {_WEIGHTS}. Pickled weights are never read.")
    folder = repository.file(_WEIGHTS).parent
    return _from_timm(f"local-dir:{folder}", size, config.get("model_args", {}))


def _from_timm(source: str, size: int, options: dict[str, Any]) -> Backbone:
    network: Any = _sized(partial(timm.create_model, source, pretrained=True), size)
    config = resolve_model_data_config(network)
    image_format = ImageFormat(
        size,
        mean=tuple(config["mean"]),
        std=tuple(config["std"]),
        crop_share=config["crop_pct"],
        interpolation=config["interpolation"],
        crop_mode=config["crop_mode"],
    )
    description = {"architecture": network.pretrained_cfg["architecture"], "options": options}
    return Backbone(network, image_format, weights_checksum(network), description)


def _from_open_clip(repository: Repository, config: dict[str, Any], size: int) -> Backbone:
    architecture = open_clip.image_architecture(repository, config)
    weights = {"state_dict": repository.tensors(open_clip.WEIGHTS, "visual.trunk."), "num_classes": 0}
    create = partial(timm.model_entrypoint(architecture), True, pretrained_cfg_overlay=weights, weight_init="skip")
    network: Any = _sized(create, size)
    network.pretrained_cfg.pop("state_dict", None)  # Or a second copy of the weights stays in memory.
    return Backbone(
        network,
        open_clip.image_format(config, size),
        weights_checksum(network),
        {"architecture": architecture, "options": {}},
        partial(open_clip.text_tower, repository, config),
    )


def _from_transformers(repository: Repository, config: dict[str, Any], size: int) -> Backbone:
    from wherry.deep import transformers_models  # Transformers takes seconds to import.

    network, weights = transformers_models.image_model(repository, config)
    load_text = None
    if config["model_type"] == "siglip":
        load_text = partial(transformers_models.text_tower, repository, config)
    # The files' names for the weights stay the same, while the network's change with Transformers' version.
    checksum = _checksum(dict(sorted(weights.items())))
    return Backbone(network, transformers_models.image_format(repository, size), checksum, None, load_text)


def rebuild(description: dict[str, Any], size: int) -> nn.Module:
    # Unlike create_model, an entry point takes no address or checkpoint, so a model file cannot make it load one.
    return _sized(partial(timm.model_entrypoint(description["architecture"]), False, **description["options"]), size)


def _sized(create: Callable[..., nn.Module], size: int) -> nn.Module:
    with torch.random.fork_rng(devices=[]):  # Initialising weights must not move the caller's random state.
        try:
            return create(num_classes=0, img_size=size)
        except TypeError:  # Only networks with position embeddings take a size.
            return create(num_classes=0)


def weights_checksum(network: nn.Module) -> str:
    return _checksum(network.state_dict())


def _checksum(weights: Mapping[str, Tensor]) -> str:
    """SHA-256 of the weights. Position embeddings count by shape: timm resamples them, with platform's rounding."""
    digest = hashlib.sha256()
    for name, tensor in weights.items():
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        if "pos" not in name:
            digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()
