"""What deep methods share. A method names its parts, yields its losses, and says how its parts predict."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from wherry.base.estimator import FeatureLearner
from wherry.base.task import Task
from wherry.core.errors import InputError
from wherry.core.settings import Count, Positive, Weight
from wherry.deep import statistics
from wherry.deep.augmentation import Augmentation
from wherry.deep.backbones import weights_checksum
from wherry.deep.batches import Batch, Batches
from wherry.deep.checkpoints import Checkpoint
from wherry.deep.extractors import Blueprint, fit_input_scaling
from wherry.deep.hardware import Hardware
from wherry.deep.inference import Head, TrainedNetwork
from wherry.deep.network import Network, Update, to_arrays, to_tensors
from wherry.deep.samples import as_paths_or_grids, is_images
from wherry.deep.schedule import FINE_TUNING, FROM_SCRATCH, learning_rates
from wherry.deep.trainer import Trainer, own_randomness
from wherry.runtime import progress
from wherry.runtime.devices import gpu_memory_explained
from wherry.storage.model_file import State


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

    def _fixed_norms(self, extractor: nn.Module) -> list[nn.Module]:
        """The BatchNorm layers that keep the statistics that they came with."""
        return []

    def _prepare(self, network: Network, batches: Batches) -> None:
        """Whatever a method does to its network before the first step."""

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
            parts = self._new_parts(task)
            hardware.share_weights(hardware.place(parts))
            batches = self._batches(task, hardware, seed)
            checkpoint = self._checkpoint(batches, parts["extractor"])
            rates = learning_rates(parts, self.learning_rate, self.blueprint_.kind)
            fixed_norms = self._fixed_norms(parts["extractor"])
            trainer = Trainer(Network(parts, hardware, fixed_norms), rates, self.weight_decay)
            self.losses_ = trainer.train(self._prepare, self.step, batches, checkpoint)
            if not task.has_target:
                parts[self.target_extractor].load_state_dict(parts["extractor"].state_dict())
            in_one_process = Network(parts, replace(hardware, rank=0, processes=1), fixed_norms)
            self.statistics_ = self._measure_statistics(task, in_one_process)
        self.parts_ = parts.cpu().eval()
        self._finish(task)
        checkpoint.remove()

    def _new_parts(self, task: Task) -> nn.ModuleDict:
        blueprint, extractor = Blueprint.choose(task.X, self.backbone, self.image_size, self.pixel_range)
        self.blueprint_ = blueprint.with_crop_mode(self.crop_mode)
        if blueprint.kind == "vector":
            fit_input_scaling(extractor, task.X if self.target_views else task.source)
        width = self.blueprint_.feature_width(extractor, task.X[:2])
        self.sizes_ = [width, int(task.n_classes), int(task.n_sources)]
        return self._assemble(extractor)

    def _assemble(self, extractor: nn.Module) -> nn.ModuleDict:
        return nn.ModuleDict({"extractor": extractor, **self._parts(extractor, *self.sizes_)})

    def _checkpoint(self, batches: Batches, extractor: nn.Module) -> Checkpoint:
        """Named by the resolved settings, since their defaults depend on the hardware and the number of processes."""
        starting_weights = None  # They follow from the seed, unless the backbone brings its own.
        if self.blueprint_.kind in ("timm", "own"):
            starting_weights = weights_checksum(extractor)
        resolved = {
            "name": self.name,
            "seed": batches.seed,
            "start": starting_weights,
            "n_steps": batches.n_steps,
            "batch_size": batches.size,
            "precision": None,
            "device": None,
            "checkpoint_seconds": None,
        }
        return Checkpoint.of(batches.task, self.settings() | resolved, self.checkpoint_seconds)

    def _precision(self, for_images: bool) -> str:
        """The network for vectors is too small to gain from reduced precision."""
        if self.precision in ("auto", "int8") and not for_images:
            return "fp32"
        return self.precision

    def _batches(self, task: Task, hardware: Hardware, seed: int) -> Batches:
        if self.blueprint_.kind == "timm":
            defaults = FINE_TUNING
        else:
            defaults = FROM_SCRATCH
        size = defaults.batch_size(self.batch_size, hardware.processes)
        self.n_steps_ = self.n_steps or defaults.n_steps(task, size)
        augmentation = self.augmentation or defaults.augmentation
        return Batches(task, self.blueprint_, hardware, size, self.n_steps_, augmentation, seed, self.target_views)

    def _measure_statistics(self, task: Task, network: Network) -> list[statistics.Statistics]:
        """One set per source, then the target's."""
        meter = statistics.Meter(task, network, self.blueprint_)
        with progress.track("Measuring BatchNorm's statistics"):
            if self.shares_statistics:
                return [meter.all_domains()] * (task.n_sources + 1)
            sources = meter.sources(pooled=self.pools_sources)
            if self.adapts and task.has_target:
                return [*sources, statistics.blend(meter.target(self.target_extractor), len(task.target), sources)]
            return [*sources, statistics.blend(sources[0], 0, sources)]

    def _trained(self) -> TrainedNetwork:
        return TrainedNetwork(self.parts_, self.blueprint_, self.statistics_, self.target_extractor)

    def _infer(self, X: np.ndarray, domain: np.ndarray, head: Head) -> np.ndarray:
        hardware = Hardware.choose(self.device, self._precision(is_images(X)), distributed=False)
        return self._trained().infer(X, domain, head, hardware)

    def _probabilities(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        probabilities = self._infer(X, domain, self._classify).astype(np.float64)
        return np.asarray(probabilities / probabilities.sum(1, keepdims=True))

    def target_network(self) -> tuple[nn.Module, Callable[[Tensor], Tensor]]:
        """A copy of the parts, and the function by which they take a batch of the target to its probabilities."""
        return self._trained().for_target(self._classify)

    def _features(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        return self._infer(X, domain, lambda _, features: features)

    def _validated(self, X: Any, *, reset: bool) -> Any:
        samples = as_paths_or_grids(X)
        if samples is None:
            samples = super()._validated(X, reset=reset)
        if reset:
            self._fitted_on_images = is_images(samples)
        if is_images(samples) != self._fitted_on_images:
            if self._fitted_on_images:
                kind = "images"
            else:
                kind = "features"
            raise InputError(f"The sources are {kind}; give the same here.")
        if is_images(samples) and self.frozen:
            raise InputError("With frozen=True, fit takes features. Give the images to wherry.label or wherry.embed.")
        return samples

    def settings(self) -> dict[str, Any]:
        name = self.backbone
        if isinstance(name, nn.Module):
            name = type(name).__name__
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
        self.sizes_ = state["sizes"]
        self.statistics_ = state["statistics"]
        self._fitted_on_images = self.blueprint_.format is not None
        with own_randomness(torch.device("cpu"), 0):
            self.parts_ = self._assemble(self.blueprint_.build(self.backbone)).eval()
        try:
            self.parts_.load_state_dict(to_tensors(state["weights"]))
        except RuntimeError as error:
            raise InputError(
                f"The saved weights do not fit the backbone. Give the one it was trained with. {error}"
            ) from error
