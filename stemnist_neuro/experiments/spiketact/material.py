"""What a reproduction runs on: labelled spikes and, if simulated, the signals behind them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from stemnist_neuro.datasets.spiketact_files import read_labelled_spikes
from stemnist_neuro.errors import blame, require
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.spiketact.protocol import FOLDS, folds
from stemnist_neuro.files import PathLike
from stemnist_neuro.progress import track
from stemnist_neuro.spiketact import skin
from stemnist_neuro.spiketact.features import QUARTERS, token_features
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter, checked_values
from stemnist_neuro.spiketact.patterns import TOUCHES
from stemnist_neuro.spiketact.simulation import MAX_PER_CLASS, each_touch

FORMATTER = SpikeTactFormatter()
FOUR, SIX, OTHER = "four_class", "six_class", "all_classes"

MAX_CLASSES = 50
MAX_VALUES = MAX_PER_CLASS * len(TOUCHES) * skin.CHANNELS * skin.STEPS
MAX_SAMPLES = MAX_PER_CLASS * len(TOUCHES)

_FORCE_FORMATTER = SpikeTactFormatter(sensor_size=(skin.TRANSDUCERS, 1, 1), kinds=1)


@dataclass(frozen=True, eq=False)
class Material:
    """``analogue`` holds features of rates and of force, which only the simulator knows."""

    origin: str
    spikes: Array
    labels: Array
    classes: tuple[str, ...]
    analogue: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def simulate(cls, per_class: int, seed: int) -> Material:
        require(
            per_class >= FOLDS, f"{FOLDS} folds need {FOLDS} samples per class, got {per_class}"
        )
        touches, labels = each_touch(per_class, seed), np.arange(len(TOUCHES)).repeat(per_class)
        spikes = np.empty((len(labels), skin.CHANNELS, skin.STEPS), np.uint8)
        rows = []
        for index, touch in enumerate(track(touches, "Simulating", len(labels), "touch")):
            spikes[index] = touch.spikes
            rates = token_features(FORMATTER.integrate(touch.rates_hz * skin.STEP_S))
            force = token_features(force_tokens(touch.pressure_kpa))
            rows.append((rates, force, force_statistics(touch.pressure_kpa)))
        names, columns = ("rates", "force tokens", "force statistics"), zip(*rows, strict=True)
        analogue = dict(zip(names, map(np.array, columns), strict=True))
        return cls("simulated touches", spikes, labels, TOUCHES, analogue)

    @classmethod
    def read(cls, path: PathLike) -> Material:
        spikes, labels, classes = read_labelled_spikes(path)
        with blame(path, "labelled spikes"):
            require(
                len(spikes) <= MAX_SAMPLES
                and spikes.size <= MAX_VALUES
                and len(classes) <= MAX_CLASSES,
                f"exceeds the limits of {MAX_SAMPLES:,} samples, {MAX_VALUES:,} values and "
                f"{MAX_CLASSES} classes",
            )
            require(
                FORMATTER.bins(spikes.shape[-1]) >= QUARTERS,
                f"{spikes.shape[-1]} steps make under the {QUARTERS} tokens that features need",
            )
            folds(labels)
            spikes = checked_values(spikes)
            require(spikes.any(), "holds no spike")
        return cls(Path(path).name, spikes, labels, classes)

    @cached_property
    def tasks(self) -> dict[str, Array]:
        """The samples of each task: the paper's two where the classes are its touches."""
        if self.classes not in (TOUCHES, TOUCHES[:4]):
            return {OTHER: np.arange(len(self.labels))}
        sizes = {FOUR: 4, SIX: 6}.items()
        return {
            task: np.flatnonzero(self.labels < n) for task, n in sizes if n <= len(self.classes)
        }

    @cached_property
    def tokens(self) -> Array:
        return FORMATTER(self.spikes)

    @cached_property
    def features(self) -> Array:
        return token_features(self.tokens)


def force_tokens(pressure_kpa: Array) -> Array:
    """The paper's path B: pressure binned and pooled, on eight levels up to the sample's peak."""
    pooled = _FORCE_FORMATTER.integrate(pressure_kpa)
    return _FORCE_FORMATTER.quantize(pooled * (_FORCE_FORMATTER.levels / pooled.max()))


def force_statistics(pressure_kpa: Array) -> Array:
    """The paper's path C, per transducer: level, spread, peak, movement, IQR and duty cycle."""
    mean = pressure_kpa.mean(axis=1)
    lower, upper = np.percentile(pressure_kpa, [25, 75], axis=1)
    movement = np.abs(np.diff(pressure_kpa)).sum(axis=1)
    duty = (pressure_kpa > mean[:, None]).mean(axis=1)
    spread, peak = pressure_kpa.std(axis=1), pressure_kpa.max(axis=1)
    return np.concatenate([mean, spread, peak, movement, upper - lower, duty])
