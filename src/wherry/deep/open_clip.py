"""SigLIP in OpenCLIP's layout: a timm network for images, and a plain transformer for texts."""

from typing import Any

import timm
import torch
from torch import Tensor, nn

from wherry.core.errors import InputError
from wherry.deep.image_format import ImageFormat
from wherry.deep.repository import Repository
from wherry.deep.siglip_text import SiglipText

CONFIG = "open_clip_config.json"
WEIGHTS = "open_clip_model.safetensors"

_CROP_MODES = {"shortest": "center", "squash": "squash", "longest": "border"}
# OpenCLIP's names for the parts of the text tower, and those of `_TextTower`.
_RENAMED = {
    "transformer.resblocks.": "blocks.",
    ".attn.": ".self_attn.",
    ".ln_": ".norm",
    ".mlp.c_fc.": ".linear1.",
    ".mlp.c_proj.": ".linear2.",
}


def image_architecture(repository: Repository, config: dict[str, Any]) -> str:
    """timm's name for the image tower."""
    architecture = str(config["model_cfg"]["vision_cfg"].get("timm_model_name"))
    if "siglip" not in architecture or not timm.is_model(architecture):
        raise InputError(
            f"{repository.name} is an OpenCLIP model, of which only SigLIP can be read. "
            "Give timm's name for its image tower, or a copy for Transformers."
        )
    return architecture


def image_format(config: dict[str, Any], size: int) -> ImageFormat:
    stated = config["preprocess_cfg"]
    return ImageFormat(
        size,
        mean=tuple(stated["mean"]),
        std=tuple(stated["std"]),
        interpolation=stated.get("interpolation", "bicubic"),
        crop_mode=_CROP_MODES[stated.get("resize_mode", "shortest")],
    )


def text_tower(repository: Repository, config: dict[str, Any]) -> SiglipText:
    text_config = config["model_cfg"]["text_cfg"]
    with torch.device("meta"):
        tower = _TextTower(text_config, config["model_cfg"]["embed_dim"])
    weights = {_renamed(name): tensor.float() for name, tensor in repository.tensors(WEIGHTS, "text.").items()}
    tower.load_state_dict(weights, assign=True)
    return SiglipText(tower.eval(), repository, text_config["context_length"])


def _renamed(name: str) -> str:
    for old, new in _RENAMED.items():
        name = name.replace(old, new)
    return name


class _TextTower(nn.Module):
    """Attention in both directions, and the last token as the text's vector."""

    def __init__(self, config: dict[str, Any], output_width: int) -> None:
        super().__init__()
        width = config["width"]
        epsilon = config.get("norm_kwargs", {}).get("eps", 1e-5)
        self.token_embedding = nn.Embedding(config["vocab_size"], width)
        self.positional_embedding = nn.Parameter(torch.empty(config["context_length"], width))
        self.blocks = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width,
                    config["heads"],
                    dim_feedforward=int(config.get("mlp_ratio", 4) * width),
                    activation="gelu",
                    layer_norm_eps=epsilon,
                    batch_first=True,
                    norm_first=True,
                )
                for _ in range(config["layers"])
            )
        )
        self.ln_final = nn.LayerNorm(width, eps=epsilon)
        self.text_projection = nn.Linear(width, output_width)

    def forward(self, tokens: Tensor) -> Tensor:
        states = self.blocks(self.token_embedding(tokens) + self.positional_embedding)
        return self.text_projection(self.ln_final(states[:, -1]))
