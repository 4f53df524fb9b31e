"""Backbones, embedding, the trainer and the methods that train networks."""

import os
from importlib.util import find_spec

from wherry.core.errors import MissingExtraError

if not all(find_spec(package) for package in ("torch", "timm")):
    raise MissingExtraError(
        'Images and deep methods need torch and timm. Install them from wherry\'s folder with: pip install ".[deep]"'
    )

# Large tensors come fresh from the system at every step, and faulting in small pages can cost more than the sums.
# PyTorch reads this switch when it makes its first tensor.
if os.path.isdir("/sys/kernel/mm/transparent_hugepage"):
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
