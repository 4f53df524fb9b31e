"""What deep methods share. A method names its parts, yields its losses, and says how its parts predict."""

import copy
import math
import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from wherry.core import progress
from wherry.core.errors import InputError
from wherry.core.estimator import FeatureLearner
from wherry.core.model_file import State
from wherry.core.prefetch import prefetch
from wherry.core.settings import Count, Positive, Weight
from wherry.core.task import TARGET, Task
from wherry.deep import statistics
from wherry.deep.augmentation import Augmentation
from wherry.deep.backbones import weights_checksum
from wherry.deep.batches import Batch, Batches
from wherry.deep.checkpoints import Checkpoint
from wherry.deep.extractors import Blueprint, Standardised, is_images
from wherry.deep.hardware import Hardware
from wherry.deep.network import Network, Update, to_arrays, to_tensors
from wherry.deep.trainer import Trainer, own_randomness
from wherry.numerics.devices import gpu_memory_explained
from wherry.shallow.scaling import z_scores

_LEARNING_RATES = {"vector": 3e-4, "digits": 2e-4, "timm": 1e-4, "own": 2e-4}
_NEW_PARTS_RATE = 1e-3
_STATISTICS_ROWS = 1024
_INFERENCE_BATCHES = {"vector": 4096, "digits": 256}


@dataclass(eq=False, repr=False, kw_only=True)
class DeepAdapter(FeatureLearner):
    """A method that trains a network. Samples are feature vectors, image paths, or uint8 images with channels last.

    Further parameters and fitted attributes are those of `Adapter`.

    Parameters
    ----------
    backbone : str, torch.nn.Module or None
        For images: a timm name or folder, "digits" for the M3SDA authors' network, or a module that maps a batch
        to features. None is "digits" for arrays up to 32 px, and else resnet18.tv_in1k.
    frozen : bool
        With `label()` or the command: embed the images once, and train the small network for vectors on that.
    image_size : int
        Side in pixels of the square that the backbone sees.
    pixel_range : "auto" or "full"
        What is white in an image file of more than 8 bits, as in `ImageSettings`.
    crop_mode : "auto", "center", "squash" or "border"
        How an image is made square when it is not augmented, as in `ImageSettings`.
    n_steps : int or None
        None makes 3 passes over a source of average size for a pretrained backbone, and else 10.
    batch_size : int or None
        Samples per domain and step, over all processes. None is 16 per process for a pretrained backbone, else 64.
    learning_rate : float or None
        The extractor's peak rate. None is 1e-4 for a pretrained backbone, 3e-4 for vectors, and else 2e-4.
    weight_decay : float
        AdamW's.
    augmentation : "none", "light", "full" or None
        "full" also mirrors images, which harms digits and letters. None is "full" only for a pretrained backbone.
    precision : "auto", "fp32", "bf16", "fp16" or "int8"
        Of the backbone's arithmetic. "int8" is for a frozen one.
    device : "auto", "cpu", "cuda", "cuda:N" or "mps"
        Where the network runs. "auto" is a GPU if there is one.
    checkpoint_seconds : float
        Time between checkpoints. A run with the same data and settings goes on from the last one.

    Attributes
    ----------
    losses_ : dict
        Each loss by its name, as pairs of a step and a value.
    n_steps_ : int
        The number of training steps.
    """

    trains_in_every_process = True
    saved_attributes: ClassVar[tuple[str, ...]] = ("losses_", "n_steps_")
    pools_sources: ClassVar[bool] = True  # Whether all sources pass through the extractor as one batch.
    target_extractor: ClassVar[str] = "extractor"  # The part that the target's samples pass through.
    target_views: ClassVar[int] = 1  # Augmentations of the target in each batch. With 0, training never sees it.

    backbone: Any = None
    frozen: bool = False
    image_size: Count = 224
    pixel_range: Literal["auto", "full"] = "auto"
    crop_mode: Literal["auto", "center", "squash", "border"] = "auto"
    n_steps: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None
    weight_decay: Weight = 0.01
    augmentation: Augmentation | None = None
    precision: Literal["auto", "fp32", "bf16", "fp16", "int8"] = "auto"
    device: str = "auto"
    checkpoint_seconds: Weight = 120.0

    @abstractmethod
    def step(self, network: Network, batch: Batch) -> Iterator[Update]: ...

    def _parts(self, extractor: nn.Module, width: int, n_classes: int, n_sources: int) -> dict[str, nn.Module]:
        """The parts besides the extractor, whose features have this width."""
        return {"classifier": nn.Linear(width, n_classes)}

    def _classify(self, network: Network, features: Tensor) -> Tensor:
        return network["classifier"](features).softmax(1)

    def _finish(self, task: Task) -> None:
        """Whatever a method settles once its network is trained."""

    @property
    def takes_images(self) -> bool:
        return not self.frozen

    @property
    def shares_statistics(self) -> bool:
        """Whether the sources and the target pass through BatchNorm together."""
        return False

    def _fit(self, task: Task, seed: int) -> None:
        hardware = Hardware.choose(self.device, self._precision(is_images(task.X)))
        seed = hardware.gather(seed)[0]
        with own_randomness(hardware.device, seed), gpu_memory_explained("Lower batch_size or image_size."):
            self.blueprint_, extractor = Blueprint.choose(task.X, self.backbone, self.image_size, self.pixel_range)
            self.blueprint_ = self.blueprint_.with_crop_mode(self.crop_mode)
            if self.blueprint_.kind == "vector":
                _fit_inputs(extractor, task.X if self.target_views else task.source)
            self.sizes_ = [self._feature_width(extractor, task.X[:2]), int(task.n_classes), int(task.n_sources)]
            parts = nn.ModuleDict({"extractor": extractor, **self._parts(extractor, *self.sizes_)})
            hardware.share_weights(hardware.place(parts))
            given = weights_checksum(extractor) if self.blueprint_.kind in ("timm", "own") else None  # Else seeded.
            batches = self._batches(task, hardware, seed)
            checkpoint = self._checkpoint(batches, given)
            rate = self.learning_rate or _LEARNING_RATES[self.blueprint_.kind]
            rates = {name: rate if "extractor" in name else max(rate, _NEW_PARTS_RATE) for name in parts}
            trainer = Trainer(Network(parts, hardware), rates, self.weight_decay)
            self.losses_ = trainer.train(self.step, batches, checkpoint)
            if not task.has_target:
                parts[self.target_extractor].load_state_dict(extractor.state_dict())
            self.statistics_ = self._measure(task, Network(parts, replace(hardware, rank=0, processes=1)))
        self.parts_ = parts.cpu().eval()
        self._finish(task)
        checkpoint.remove()

    def _checkpoint(self, batches: Batches, starting_weights: str | None) -> Checkpoint:
        """Named by what the settings came to: their defaults depend on the hardware and the number of processes."""
        settled = {
            "name": self.name,
            "seed": batches.seed,
            "start": starting_weights,
            "n_steps": batches.n_steps,
            "batch_size": batches.size,
            "precision": None,
            "device": None,
            "checkpoint_seconds": None,
        }
        return Checkpoint.of(batches.task, self.settings() | settled, self.checkpoint_seconds)

    def _precision(self, for_images: bool) -> str:
        """The network for vectors is too small to gain from reduced precision."""
        return "fp32" if self.precision in ("auto", "int8") and not for_images else self.precision

    def _feature_width(self, extractor: nn.Module, X: np.ndarray) -> int:
        samples = self.blueprint_.to_input(self.blueprint_.read(X), torch.device("cpu"))
        try:
            with torch.no_grad():
                return int(extractor.eval()(samples).flatten(1).shape[1])
        except (RuntimeError, AssertionError, AttributeError) as error:
            raise InputError(
                f"The backbone does not map a batch of the shape {tuple(samples.shape)} to features: {error}"
            ) from error

    def _batches(self, task: Task, hardware: Hardware, seed: int) -> Batches:
        is_pretrained = self.blueprint_.kind == "timm"
        size = self.batch_size or (16 if is_pretrained else 64) * hardware.processes
        if size % hardware.processes or size < 2 * hardware.processes:
            raise InputError(
                f"batch_size is {size}; it must give each of {hardware.processes} processes 2 or more, evenly."
            )
        passes, least = (3, 100) if is_pretrained else (10, 300)
        self.n_steps_ = self.n_steps or min(max(least, math.ceil(passes * len(task.y) / task.n_sources / size)), 10_000)
        augmentation = self.augmentation or ("full" if is_pretrained else "light")
        return Batches(task, self.blueprint_, hardware, size, self.n_steps_, augmentation, seed, self.target_views)

    def _measure(self, task: Task, network: Network) -> list[statistics.Statistics]:
        """One set per source, then the target's."""

        def of(rows: np.ndarray, part: str = "extractor") -> statistics.Statistics:
            batches = self._stream(task.X, rows[:_STATISTICS_ROWS], network.hardware, torch.float32)
            return statistics.measure(network, part, batches)

        members = [np.flatnonzero(task.domain == code) for code in np.unique(task.domain)]
        with progress.step("Measuring BatchNorm's statistics"):
            if self.shares_statistics:
                # The domains take turns, so that each batch holds equally many of each, as in training.
                turns = np.column_stack([np.resize(rows, _STATISTICS_ROWS) for rows in members])
                return [of(turns.ravel())] * (task.n_sources + 1)
            if self.pools_sources:
                sources = [of(np.flatnonzero(task.domain != TARGET))] * task.n_sources
            else:
                sources = [of(np.flatnonzero(task.domain == source)) for source in range(task.n_sources)]
            n_rows = len(task.target) if self.adapts else 0
            target = of(np.flatnonzero(task.domain == TARGET), self.target_extractor) if n_rows else sources[0]
        return [*sources, statistics.blend(target, n_rows, sources)]

    def _stream(self, X: np.ndarray, rows: np.ndarray, hardware: Hardware, dtype: torch.dtype) -> Iterator[Tensor]:
        size = _INFERENCE_BATCHES.get(self.blueprint_.kind, 32 if hardware.device.type == "cpu" else 128)
        blocks = np.array_split(rows, math.ceil(len(rows) / size))
        for samples in prefetch(
            lambda block: self.blueprint_.read(X[block]), blocks, hardware.decoders, hardware.decoders
        ):
            yield self.blueprint_.to_input(samples, hardware.device, dtype)

    def _infer(self, X: np.ndarray, domain: np.ndarray, head: Callable[[Network, Tensor], Tensor]) -> np.ndarray:
        hardware = Hardware.choose(self.device, self._precision(is_images(X)), spread=False)
        # In float64, a vector's label does not depend on the rows that it is predicted with.
        dtype = torch.float64 if self.blueprint_.kind == "vector" else torch.float32
        if dtype == torch.float64 and hardware.device.type == "mps":  # Apple's GPUs have no float64.
            hardware = replace(hardware, device=torch.device("cpu"))
        network = Network(hardware.place(copy.deepcopy(self.parts_)).to(dtype), hardware)
        found = []
        explained = gpu_memory_explained("Use the device cpu.")
        with torch.no_grad(), explained, progress.step("Predicting", len(X)) as advance:
            for code in np.unique(domain):
                part = self.target_extractor if code == TARGET else "extractor"
                statistics.install(network[part], self.statistics_[code])
                for samples in self._stream(X, np.flatnonzero(domain == code), hardware, dtype):
                    found.append(head(network, network.features(samples, part)).cpu().numpy())
                    advance(len(samples))
        return np.concatenate(found)[np.argsort(np.argsort(domain, kind="stable"))]

    def _probabilities(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        probabilities = self._infer(X, domain, self._classify).astype(np.float64)
        return np.asarray(probabilities / probabilities.sum(1, keepdims=True))

    def target_network(self) -> tuple[nn.Module, Callable[[Tensor], Tensor]]:
        """A copy of the parts, and the function by which they take a batch of the target to its probabilities."""
        parts = copy.deepcopy(self.parts_).eval()
        statistics.install(parts[self.target_extractor], self.statistics_[TARGET])
        network = Network(parts, Hardware.choose("cpu", "fp32", spread=False))

        def probabilities(samples: Tensor) -> Tensor:
            inputs = self.blueprint_.to_input(samples, torch.device("cpu"))
            return self._classify(network, parts[self.target_extractor](inputs).flatten(1))

        return parts, probabilities

    def _features(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return self._infer(X, domain, lambda _, features: features)

    def _validated(self, X: Any, *, reset: bool) -> Any:
        first = next(iter(X), None) if isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1 else None
        if isinstance(first, str | os.PathLike):
            X = np.array([os.fspath(path) for path in X])
        elif getattr(X, "ndim", 0) > 2 or getattr(first, "ndim", 0) > 1:
            X = np.asarray(X)
            if X.dtype == np.uint8 and X.shape[3:] not in ((), (1,), (3,)):
                raise InputError(f"The images have the shape {X.shape[1:]}. Put 1 or 3 channels last.")
        else:
            X = super()._validated(X, reset=reset)
        if reset:
            self._fitted_on_images = is_images(X)
        if is_images(X) != self._fitted_on_images:
            raise InputError(
                f"The sources are {'images' if self._fitted_on_images else 'features'}; give the same here."
            )
        if is_images(X) and self.frozen:
            raise InputError("With frozen=True, fit takes features. Give the images to wherry.label or wherry.embed.")
        return X

    def settings(self) -> dict[str, Any]:
        name = type(self.backbone).__name__ if isinstance(self.backbone, nn.Module) else self.backbone
        return super().settings() | {"backbone": name and str(name)}

    def diagnostics(self) -> dict[str, Any]:
        return {"n_steps": self.n_steps_, "losses": self.losses_}

    def _fitted_state(self) -> State:
        weights = to_arrays(self.parts_.state_dict())
        return {
            "blueprint": self.blueprint_.to_state(),
            "sizes": self.sizes_,
            "weights": weights,
            "statistics": self.statistics_,
        }

    def _restore(self, state: State) -> None:
        self.blueprint_ = Blueprint.from_state(state["blueprint"])
        self.sizes_, self.statistics_ = state["sizes"], state["statistics"]
        self._fitted_on_images = self.blueprint_.format is not None
        with own_randomness(torch.device("cpu"), 0):
            extractor = self.blueprint_.build(self.backbone)
            self.parts_ = nn.ModuleDict({"extractor": extractor, **self._parts(extractor, *self.sizes_)}).eval()
        try:
            self.parts_.load_state_dict(to_tensors(state["weights"]))
        except RuntimeError as error:
            raise InputError(
                f"The saved weights do not fit the backbone. Give the one it was trained with. {error}"
            ) from error


def _fit_inputs(extractor: nn.Module, X: np.ndarray) -> None:
    layer, fitted = next(layer for layer in extractor.modules() if isinstance(layer, Standardised)), z_scores(X)
    layer.load_state_dict(to_tensors({"offset": fitted.offset[0], "scale": fitted.scale[0]}))
