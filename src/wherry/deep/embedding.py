"""Frozen features of image files: cached, streamed, and shared out among processes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from wherry.core.errors import InputError, reading
from wherry.core.image_settings import ImageSettings
from wherry.data.pixels import open_rgb
from wherry.deep.backbones import load_backbone
from wherry.deep.freezing import freeze
from wherry.deep.hardware import Hardware
from wherry.deep.prompts import PromptEncoder, are_codes
from wherry.frozen.encoder import Embedded, FrozenEncoder
from wherry.frozen.image_recipe import ImageRecipe
from wherry.runtime.progress import track

# Raise this whenever decoding or pooling changes the features, so that cached ones are not reused.
_RECIPE_VERSION = 2


class ImageEncoder(FrozenEncoder[Path]):
    """A frozen backbone, ready to turn image files into features."""

    def __init__(self, settings: ImageSettings, device: str = "auto", checksum: str | None = None) -> None:
        """`checksum` is that of the weights that a saved model was made with."""
        self.settings = settings
        self.hardware = Hardware.choose(device, "fp32" if settings.precision == "int8" else settings.precision)
        with track(f"Loading {settings.frozen_backbone}"):
            backbone = load_backbone(settings.frozen_backbone, settings.image_size)
            self.checksum = backbone.checksum
            if checksum not in (None, self.checksum):
                raise InputError(
                    f"The weights of {settings.frozen_backbone} are not those that the model was made with. "
                    "Give the folder of the original weights with --backbone, or make the model again."
                )
            frozen = freeze(backbone.network, settings, self.hardware)
        if settings.pooling != "own" and not frozen.patch_width:
            raise InputError(
                f"{settings.frozen_backbone} has no patch tokens to pool in another way. Use the pooling own."
            )
        self._network = frozen.network
        self.format = replace(backbone.format, pixel_range=settings.pixel_range).with_crop_mode(settings.crop_mode)
        self.dtype = frozen.dtype
        self.width = frozen.width
        own_width = frozen.width - frozen.patch_width
        pooled = {"own": slice(own_width), "mean": slice(own_width, None), "both": slice(None)}
        self._columns = pooled[settings.pooling]
        self._prompts: PromptEncoder | None = None
        if backbone.load_text_tower and settings.pooling == "own" and not settings.no_class_names:
            self._prompts = PromptEncoder(backbone.load_text_tower, self.checksum, own_width)
        architecture = backbone.description and backbone.description["architecture"]
        self.cache_name = f"{_RECIPE_VERSION} {architecture} {self.checksum} {self.format.cache_key} {self.dtype}"
        self.batch_size = frozen.batch_size
        self.reader_threads = self.hardware.decoders

    @property
    def stated_recipe(self) -> ImageRecipe:
        """What features must share to be used together. The precision is not part of it."""
        settings = self.settings
        return ImageRecipe(
            self.checksum[:8],
            settings.frozen_backbone,
            settings.pooling,
            settings.image_size,
            settings.pixel_range,
            self.format.crop_mode,
        )

    def embed(self, paths: Sequence[Path], description: str = "Embedding images") -> Embedded:
        """One row per readable image. Under torchrun every process embeds a share, and returns the whole."""
        rank = self.hardware.rank
        processes = self.hardware.processes
        shards = self.hardware.gather(self.encode(paths[rank::processes], description, self._columns))
        features = shards[0].features
        if processes > 1:
            features = np.empty((len(paths), features.shape[1]), np.float32)
            for first, shard in enumerate(shards):
                features[first::processes] = shard.features
        skipped = {
            first + row * processes: error for first, shard in enumerate(shards) for row, error in shard.skipped.items()
        }
        if skipped:
            features = np.delete(features, list(skipped), 0)
        return Embedded(features, dict(sorted(skipped.items())))

    def class_vectors(self, names: Sequence[str]) -> np.ndarray | None:
        """Where the features of each class should lie. None without a text tower, or for names that say nothing."""
        if self._prompts is None or are_codes(names):
            return None
        with reading(self.settings.frozen_backbone, "a text tower", "It needs its tokenizer's JSON files too."):
            return self._prompts.class_vectors(names)

    def _read(self, item: Path) -> bytes:
        return item.read_bytes()

    def _prepare(self, content: bytes) -> np.ndarray:
        return self.format.crop(open_rgb(content, self.format.size, self.format.pixel_range))

    def _forward(self, inputs: list[np.ndarray]) -> np.ndarray:
        pixels = torch.from_numpy(np.stack(inputs))
        try:
            with torch.inference_mode(), self.hardware.autocast():
                vectors = self._network(self.format.normalise(pixels.to(self.hardware.device)))
        except torch.OutOfMemoryError as error:
            if len(inputs) == 1:
                raise InputError(
                    f"One image of {self.format.size} px does not fit in the memory of {self.hardware.device}. "
                    "Use a smaller --image-size or --backbone."
                ) from error
            vectors = None
        if vectors is None:  # Outside the handler, whose traceback holds the failed pass's memory.
            half = self.batch_size = (len(inputs) + 1) // 2
            return np.concatenate([self._forward(inputs[:half]), self._forward(inputs[half:])])
        if not vectors.isfinite().all():
            raise InputError(
                f"{self.settings.frozen_backbone} gave features that are not finite. Use the precision fp32."
            )
        return np.asarray(vectors.float().cpu())
