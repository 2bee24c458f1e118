"""The training loop, with a last phase on Loihi's weight grid."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.errors import InputError, UnavailableError, require
from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import Network, Weights, fold_batch_norm
from stemnist_neuro.networks.inputs import calibration_frames, in_chunks, to_input
from stemnist_neuro.networks.presets import Model, check_engine
from stemnist_neuro.networks.quantization import (
    Grid,
    break_ties,
    choose_grids,
    round_decays,
    why_not_deployable,
)
from stemnist_neuro.networks.training.fused import FusedNetwork
from stemnist_neuro.networks.training.modules import SnnTorchNetwork

ENGINES = {"fused": FusedNetwork, "snntorch": SnnTorchNetwork}
_WARM_UP_SHARE = 0.05
_SCORING_VALUES = 2**20


@dataclass(frozen=True)
class Epoch:
    """One pass over the training part. ``seconds`` leaves validation out."""

    loss: float
    accuracy: float
    seconds: float
    quantized: bool
    validation_loss: float | None = None
    validation_accuracy: float | None = None


def choose_engine(engine: str | None, device: str) -> str:
    """Check both, and return the engine: by default fused on the CPU and snntorch elsewhere."""
    try:
        kind = torch.device(device).type
    except RuntimeError as error:
        raise InputError(
            f"the device must be one that torch knows, such as cpu or cuda, got {device!r}"
        ) from error
    check_engine(engine)
    engine = engine or ("fused" if kind == "cpu" else "snntorch")
    require(
        engine != "fused" or kind == "cpu",
        f"the fused engine runs on the CPU; on {device} use snntorch",
    )
    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise UnavailableError(
            f"torch cannot use the device {device} here ({cause}); use --device cpu"
        ) from error
    return engine


class Trainer:
    """Trains a model one epoch at a time. Every random draw follows from the seed and the epoch."""

    def __init__(
        self,
        model: Model,
        data: Recordings,
        *,
        seed: int,
        engine: str,
        device: str = "cpu",
        weights: Weights | None = None,
    ) -> None:
        self.model, self.data, self.seed, self.engine, self.device = (
            model,
            data,
            seed,
            engine,
            device,
        )
        self.history: list[Epoch] = []
        self.grids: tuple[Grid, ...] | None = None
        self.deployable = (
            not why_not_deployable(model.network) and self._calibration_frames().dtype.kind != "f"
        )
        recipe = model.recipe
        self.quantized_epochs = (
            math.floor(recipe.epochs * recipe.quantized_share + 1e-9) if self.deployable else 0
        )
        self.start(model.network, weights)

    def run_epoch(self, validation: Recordings | None = None) -> Epoch:
        recipe, number = self.model.recipe, len(self.history)
        if self.grids is None and number >= recipe.epochs - self.quantized_epochs:
            network, weights = self._choose_grids()
            self.start(round_decays(network), weights)
        started = time.perf_counter()
        rng = np.random.default_rng([self.seed, number])
        augmentations = [
            replace(step, seed=int(rng.integers(2**62))) for step in self.model.augmentations
        ]
        order = rng.permutation(len(self.data))
        batches = np.split(order, range(recipe.batch_size, len(order) - 1, recipe.batch_size))
        totals = torch.zeros(2, device=self.device)
        self.module.train()
        with seeded(int(rng.integers(2**62)), self.device):
            for index, batch in enumerate(batches):
                steps = (*augmentations, *self.model.transforms)
                frames = to_input(self.module.network, steps, self.data.batch.take(batch))
                rate = self._learning_rate((number + (index + 0.5) / len(batches)) / recipe.epochs)
                totals += self.step(frames, self.data.labels[batch], rate)
        loss, accuracy = (totals / len(order)).tolist()
        require(
            math.isfinite(loss),
            f"the loss became {loss} in epoch {number + 1}; lower the learning rate",
        )
        epoch = Epoch(loss, accuracy, time.perf_counter() - started, self.grids is not None)
        if validation is not None and len(validation):
            epoch = replace(epoch, **self._validate(validation))
        self.history.append(epoch)
        return epoch

    def step(self, frames: Array, labels: Array, learning_rate: float) -> torch.Tensor:
        """One update. Returns the summed loss and the number of right answers."""
        targets = torch.from_numpy(labels).to(self.device)
        self.optimizer.zero_grad()
        with self._on_grid():
            scores = self.module(torch.from_numpy(frames).to(self.device))
            loss = functional.cross_entropy(
                scores, targets, label_smoothing=self.model.recipe.label_smoothing
            )
            loss.backward()
        self.optimizer.param_groups[0]["lr"] = learning_rate
        self.optimizer.step()
        return torch.stack([loss.detach() * len(labels), (scores.argmax(1) == targets).sum()])

    def result(self) -> tuple[Network, Weights, tuple[Grid, ...] | None]:
        """The trained network with batch norm folded in, and its grids if it can be deployed."""
        if self.grids is None and self.deployable:
            return *self._choose_grids(), self.grids
        with self._on_grid():
            network, weights = fold_batch_norm(self.module.network, self.module.weights())
        return break_ties(network) if self.grids else network, weights, self.grids

    def start(self, network: Network, weights: Weights | None) -> None:
        """Go on with this network and a new optimiser."""
        recipe = self.model.recipe
        with seeded(self.seed, "cpu"):
            self.module = ENGINES[self.engine](network, weights).to(self.device)
        tensors = self.module.named_weights()
        self._rounding = [
            (tensors[f"{layer.name}.{kind}"], step, limit)
            for layer, grid in zip(network.layers, self.grids or (), strict=False)
            for kind, (step, limit) in grid.steps_and_limits(layer).items()
            if f"{layer.name}.{kind}" in tensors
        ]
        optimizer = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.AdamW
        self.optimizer = optimizer(
            self.module.parameters(),
            recipe.learning_rate,
            weight_decay=recipe.weight_decay,
            fused=True,
        )

    def _calibration_frames(self) -> Array:
        return calibration_frames(self.model.network, self.model.transforms, self.data.batch)

    def _choose_grids(self) -> tuple[Network, Weights]:
        network, weights = fold_batch_norm(self.module.network, self.module.weights())
        self.grids = choose_grids(network, weights, self._calibration_frames())
        return network, weights

    def _learning_rate(self, progress: float) -> float:
        recipe, factor = self.model.recipe, 1.0
        if recipe.schedule == "cosine":
            factor = min(progress / _WARM_UP_SHARE, (1 + math.cos(math.pi * progress)) / 2)
        return recipe.learning_rate * min(factor, 1 if self.grids is None else 0.1)

    @contextmanager
    def _on_grid(self) -> Iterator[None]:
        """Round the weights for a while. Gradients taken meanwhile then move the unrounded ones."""
        unrounded = []
        with torch.no_grad():
            for weight, step, limit in self._rounding:
                unrounded.append((weight, weight.clamp_(-limit, limit).clone()))
                weight.div_(step).round_().mul_(step)
        yield
        with torch.no_grad():
            for weight, values in unrounded:
                weight.copy_(values)

    def _validate(self, data: Recordings) -> dict[str, Any]:
        self.module.eval()
        chunks = in_chunks(self.module.network, self.model.transforms, data.batch, _SCORING_VALUES)
        with self._on_grid(), torch.no_grad():
            scores = torch.cat(
                [self.module(torch.from_numpy(frames).to(self.device)) for frames in chunks]
            ).cpu()
        labels = torch.from_numpy(data.labels)
        return {
            "validation_loss": functional.cross_entropy(
                scores, labels, label_smoothing=self.model.recipe.label_smoothing
            ).item(),
            "validation_accuracy": (scores.argmax(1) == labels).double().mean().item(),
        }


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    """Seed torch, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(devices=[device] if torch.device(device).type == "cuda" else []):
        torch.manual_seed(seed)
        yield
