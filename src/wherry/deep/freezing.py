"""A backbone made quick for inference on the hardware at hand."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from timm.models import VisionTransformer
from torch import Tensor, nn
from torch.fx.experimental.optimization import fuse

from wherry.core.errors import InputError
from wherry.core.image_settings import ImageSettings
from wherry.deep.hardware import Hardware
from wherry.deep.int8 import has_int8, quantise

# In a narrower transformer, rounding each layer's input takes most of the time that integers save.
_LEAST_INT8_WIDTH = 768
# A CPU is fastest while a layer's output fits in its cache.
_CACHE_BYTES_PER_THREAD = 4 * 2**20
_LEAST_CACHE_BYTES = 12 * 2**20
# Of a GPU's free memory, for one layer's output. Several are alive at once, and other programs may want some.
_GPU_MEMORY_SHARE = 1 / 16
# Larger batches are no faster, and a killed run loses more.
_MAX_CPU_BATCH = 16
_MAX_GPU_BATCH = 256


@dataclass(frozen=True)
class Frozen:
    network: nn.Module  # Gives its own pooling, and after it the mean of a transformer's patches.
    dtype: torch.dtype  # Of its products.
    width: int
    patch_width: int
    batch_size: int


class _Poolings(nn.Module):
    """A timm transformer's own pooling beside the mean of its patches, so that one pass serves every choice."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.patch_width = int(backbone.num_features)

    def forward(self, images: Tensor) -> Tensor:
        tokens = self.backbone.forward_features(images)
        patches = tokens[:, self.backbone.num_prefix_tokens :].mean(1)
        return torch.cat([self.backbone.forward_head(tokens, pre_logits=True), patches], 1)


def freeze(backbone: nn.Module, settings: ImageSettings, hardware: Hardware) -> Frozen:
    backbone.eval().requires_grad_(False)
    network = backbone
    if hasattr(backbone, "num_prefix_tokens"):
        network = _Poolings(backbone)
    elif any(isinstance(layer, nn.BatchNorm2d) for layer in backbone.modules()):
        with suppress(Exception):  # Folding BatchNorm only saves time, and not every network can be traced.
            network = fuse(backbone)
    patch_width = getattr(network, "patch_width", 0)
    dtype = hardware.dtype
    if _takes_int8(backbone, patch_width, settings, hardware):
        quantise(network)
        dtype = torch.int8
    width, activation_size = _measure(network, settings)
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):  # Once here, or autocast converts the weights for every batch.
            layer.to(hardware.dtype)
    return Frozen(hardware.place(network), dtype, width, patch_width, batch_size(activation_size, hardware))


def batch_size(activation_size: int, hardware: Hardware) -> int:
    """Images per forward pass, if the largest layer gives so many numbers for each."""
    if hardware.device.type != "cuda":
        threads = torch.get_num_threads()
        room = max(_LEAST_CACHE_BYTES, _CACHE_BYTES_PER_THREAD * threads)
        most = max(_MAX_CPU_BATCH, 2 * threads)
    else:
        room = int(_GPU_MEMORY_SHARE * torch.cuda.mem_get_info(hardware.device)[0])
        most = _MAX_GPU_BATCH
    return max(1, min(most, room // (activation_size * hardware.dtype.itemsize)))


def _takes_int8(backbone: nn.Module, patch_width: int, settings: ImageSettings, hardware: Hardware) -> bool:
    # timm's other transformers may read a layer's weights without calling it.
    is_plain_transformer = type(backbone) is VisionTransformer or getattr(backbone, "patch_width", 0) > 0
    is_possible = is_plain_transformer and has_int8(hardware.device)
    if settings.precision == "auto":
        return is_possible and hardware.dtype == torch.float32 and patch_width >= _LEAST_INT8_WIDTH
    if settings.precision == "int8" and not is_possible:
        raise InputError(
            f"The precision int8 needs a plain vision transformer and a CPU with AVX2, and this is "
            f"{settings.frozen_backbone} on {hardware.device}. Use the precision auto."
        )
    return settings.precision == "int8"


def _measure(network: nn.Module, settings: ImageSettings) -> tuple[int, int]:
    """From one blank image: the width of the output, and the size of the largest layer's."""
    image = torch.zeros(1, 3, settings.image_size, settings.image_size)
    sizes = [image.numel()]

    def record(layer: nn.Module, inputs: Any, output: Any) -> None:
        if isinstance(output, Tensor):
            sizes.append(output.numel())

    hooks = [layer.register_forward_hook(record) for layer in network.modules()]
    try:
        width = network(image).shape[1]
    except InputError:
        raise
    except (RuntimeError, AssertionError, ValueError) as error:
        raise InputError(
            f"{settings.frozen_backbone} does not take images of {settings.image_size} px ({error}). Set another size."
        ) from error
    for hook in hooks:
        hook.remove()
    return width, max(sizes)
