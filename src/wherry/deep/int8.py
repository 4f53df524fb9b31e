"""Linear layers in 8-bit integers, for processors that have no bf16."""

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

# Channels that are mixed with one another. With none, SigLIP's features fall to a cosine of 0.95; 64 gain nothing.
_GROUP = 32
# AVX2 adds two products in 16 bits, which holds only if the weights keep to 7.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 127
_INPUT_OFFSET = 128  # The kernel takes unsigned inputs.


def has_int8(device: torch.device) -> bool:
    """The kernel is oneDNN's, and is quick from AVX2 on."""
    has_avx2 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx2")
    return bool(has_avx2) and hasattr(torch.ops.onednn, "qlinear_pointwise")


def quantise(network: nn.Module) -> None:
    """Replace the linear layers within a transformer's blocks."""
    stacks = [module for module in network.modules() if isinstance(module, nn.Sequential | nn.ModuleList)]
    for parent in [module for stack in stacks for module in stack.modules()]:
        for name, layer in list(parent.named_children()):
            if type(layer) is nn.Linear and layer.in_features % _GROUP == 0:
                setattr(parent, name, Int8Linear(layer))


class Int8Linear(nn.Module):
    """x Wᵀ + b as (x H)(W H)ᵀ + b, with both factors rounded to integers.

    A transformer has a few huge channels, beside which the others would round to zero. The orthogonal Hadamard
    matrix H spreads them out. Each token has its own scale, so an image's features do not depend on its batch.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._rotation = torch.tensor(hadamard(_GROUP), dtype=torch.float32) / _GROUP**0.5
        weight = self._rotated(layer.weight.detach())
        self._weight_scales = _scales(weight, _LARGEST_WEIGHT)[:, 0]
        integers = weight.div_(self._weight_scales[:, None]).round_()
        self._packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)
        self._weight_offsets = torch.zeros(layer.out_features, dtype=torch.long)
        self._offset_correction = -_INPUT_OFFSET * integers.sum(1) * self._weight_scales
        self._bias: Tensor = torch.zeros(layer.out_features)
        if layer.bias is not None:
            self._bias = layer.bias.detach()

    def _rotated(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, _GROUP) @ self._rotation).view(rows.shape)

    def forward(self, tokens: Tensor) -> Tensor:
        rotated = self._rotated(tokens)
        scales = _scales(rotated, _LARGEST_INPUT)
        # The cast rounds down, and the half makes that rounding to the nearest.
        integers = rotated.div_(scales).add_(_INPUT_OFFSET + 0.5).to(torch.uint8)
        weights = self._packed, self._weight_scales, self._weight_offsets, self._offset_correction
        product = torch.ops.onednn.qlinear_pointwise(integers, 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], "")
        return torch.addcmul(self._bias, product, scales, out=product)


def _scales(rows: Tensor, largest: int) -> Tensor:
    """What one integer step is worth in each row."""
    peaks = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
    return peaks.clamp_(min=1e-20) / largest
