"""The one training loop. It owns the optimiser, precision, processes and checkpoints."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, distributed, nn

from wherry.core.errors import DivergenceError
from wherry.deep.batches import Batch, Batches
from wherry.deep.checkpoints import Checkpoint
from wherry.deep.network import Network, Update, to_arrays, to_tensors
from wherry.runtime import processes, progress
from wherry.storage.model_file import State

Step = Callable[[Network, Batch], Iterator[Update]]
Preparation = Callable[[Network, Batches], None]

_WARM_UP = 0.05  # Of the steps.
_LOSS_RECORDS = 100


@contextmanager
def own_randomness(device: torch.device, seed: int) -> Iterator[None]:
    """Seed torch within, and give the caller's random state back afterwards."""
    forked = torch.random.fork_rng(devices=[])
    if device.type != "cpu":
        forked = torch.random.fork_rng(devices=[device], device_type=device.type)
    with forked:
        _seed(device, seed)
        yield


def _seed(device: torch.device, seed: int) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    if device.type == "mps":
        torch.mps.manual_seed(seed)


class Trainer:
    """AdamW, with a short warm-up and then a cosine decay of each part's learning rate."""

    def __init__(self, network: Network, learning_rates: dict[str, float], weight_decay: float) -> None:
        self.network = network
        self.hardware = network.hardware
        self._weights = {
            name: [p for p in part.parameters() if p.requires_grad] for name, part in network.parts.items()
        }
        groups = [{"params": weights, "peak": learning_rates[name]} for name, weights in self._weights.items()]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
        self._scaler = torch.amp.GradScaler(self.hardware.device.type, enabled=self.hardware.dtype == torch.float16)
        self._done = 0
        self._losses: dict[str, list[tuple[int, float]]] = {}

    def train(
        self, prepare: Preparation, step: Step, batches: Batches, checkpoint: Checkpoint
    ) -> dict[str, list[tuple[int, float]]]:
        """Give each loss by its name, as pairs of a step and a value. A resumed run has been prepared already."""
        self.network.train()
        state = processes.on_first(checkpoint.load)  # On several machines, only the first has the file.
        if state:
            self._restore(state)
        else:
            prepare(self.network, batches)
        saved_at = time.monotonic()
        record_every = math.ceil(batches.n_steps / _LOSS_RECORDS)
        with progress.track("Training", batches.n_steps - self._done) as advance:
            for batch in batches.starting_at(self._done):
                _seed(self.hardware.device, batches.seed * 2**31 + self._done)  # Dropout as in an unbroken run.
                self._set_learning_rates(batches.n_steps)
                losses = {update.name: self._apply(update) for update in step(self.network, batch)}
                self._done += 1
                for name, loss in losses.items():
                    self._record(name, loss.item(), self._done % record_every == 0)
                if time.monotonic() - saved_at >= checkpoint.seconds and self._done < batches.n_steps:
                    checkpoint.save(self._state())
                    saved_at = time.monotonic()
                advance(1)
        self._optimiser.zero_grad()
        return self._losses

    def _set_learning_rates(self, n_steps: int) -> None:
        warm_up = min(1, (self._done + 1) / (_WARM_UP * n_steps))
        cosine_decay = (1 + math.cos(math.pi * self._done / n_steps)) / 2
        factor = warm_up * cosine_decay
        for group in self._optimiser.param_groups:
            group["lr"] = factor * group["peak"]

    def _apply(self, update: Update) -> Tensor:
        self._optimiser.zero_grad()  # To None, so that the optimiser passes over the parts that are not named.
        weights = [weight for name in update.parts or self._weights for weight in self._weights[name]]
        if weights:
            self._scaler.scale(update.loss).backward(inputs=weights)
            if self.hardware.processes > 1:
                _average_gradients(weights)
            self._scaler.step(self._optimiser)
            self._scaler.update()
        return update.loss.detach()

    def _record(self, name: str, loss: float, keep: bool) -> None:
        if not math.isfinite(loss):
            raise DivergenceError(
                f"Training diverged: the {name} loss is {loss} at step {self._done}. "
                "Lower learning_rate or the method's weights, or set the precision to fp32."
            )
        if keep:
            self._losses.setdefault(name, []).append((self._done, loss))

    def _state(self) -> State:
        moments = self._optimiser.state_dict()["state"]
        return {
            "done": self._done,
            "losses": self._losses,
            "weights": to_arrays(self.network.parts.state_dict()),
            "moments": {str(index): to_arrays(tensors) for index, tensors in moments.items()},
            "scaler": self._scaler.state_dict(),
        }

    def _restore(self, state: State) -> None:
        self._done = state["done"]
        self._losses = {name: [(step, loss) for step, loss in pairs] for name, pairs in state["losses"].items()}
        self.network.parts.load_state_dict(to_tensors(state["weights"]))
        weights = [weight for group in self._optimiser.param_groups for weight in group["params"]]
        for index, arrays in state["moments"].items():
            weight = weights[int(index)]
            # The fused optimiser takes the moments to have their weight's layout in memory.
            self._optimiser.state[weight] = {
                name: tensor.to(weight.device) if name == "step" else torch.empty_like(weight).copy_(tensor)
                for name, tensor in to_tensors(arrays).items()
            }
        if state["scaler"]:  # Only a run in fp16 scales its losses.
            self._scaler.load_state_dict(state["scaler"])


def _average_gradients(weights: list[nn.Parameter]) -> None:
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    mean = torch.cat([gradient.reshape(-1) for gradient in gradients]) / distributed.get_world_size()
    distributed.all_reduce(mean)
    for gradient, part in zip(gradients, mean.split([gradient.numel() for gradient in gradients]), strict=True):
        gradient.copy_(part.view(gradient.shape))
