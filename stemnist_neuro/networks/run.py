"""A trained network with all that it needs to run again, and the folder that stores it."""

from __future__ import annotations

import platform
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.defaults import REPORT_FILE
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch, SensorSize
from stemnist_neuro.files import PathLike
from stemnist_neuro.networks.description import Network, Weights
from stemnist_neuro.networks.inputs import calibration_frames, to_input
from stemnist_neuro.networks.integer import IntegerNetwork
from stemnist_neuro.networks.quantization import (
    Grid,
    choose_grids,
    quantize_network,
    why_not_deployable,
)
from stemnist_neuro.stored import check_version, load_folder, save_folder
from stemnist_neuro.transforms import Compose, Framing, ToFixedFrames, Transform

FORMAT_VERSION = 1
FILES = "run.json", "weights.safetensors"

_LIBRARIES = ("stemnist-neuro", "numpy", "numba", "torch", "snntorch", "tonic", "lava-nc")


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """The result of training or of an import.

    Attributes
    ----------
    transforms
        Turn events into the network's input. Empty for an import that did not say.
    threshold
        The rule that the training data's raw pressure was encoded with, if one was chosen.
    grids
        Each layer's number format on Loihi. None if the network cannot be deployed.
    dt_s
        The seconds per step of the NIR graph that it came from, if any.
    training
        The data, split, seed, recipe and history as plain JSON; empty for an import.
    """

    model: str
    network: Network
    weights: Weights
    classes: tuple[str, ...]
    transforms: tuple[Transform, ...] = ()
    threshold: str = ""
    grids: tuple[Grid, ...] | None = None
    dt_s: float | None = None
    training: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=library_versions)

    def __post_init__(self) -> None:
        self.network.check_weights(self.weights)
        require(
            len(self.classes) == self.network.outputs,
            f"the network has {self.network.outputs} outputs for {len(self.classes)} classes",
        )

    def __repr__(self) -> str:
        return (
            f"Run({self.model}: {self.network.parameters:,} parameters, {len(self.classes)} "
            "classes)"
        )

    @property
    def transform(self) -> Compose:
        """The transforms as one, for a Tonic dataset or an ``EventPlayer``."""
        require(
            self.transforms,
            "this run does not say how events become its input; import it with --data and --steps",
        )
        return Compose(self.transforms)

    @property
    def sensor_size(self) -> SensorSize | None:
        """(columns, rows, polarities) of the sensor that the run is for, if it says."""
        size = self._input_fact("sensor_size")
        return size and (size[0], size[1], size[2])

    @property
    def duration_us(self) -> int | None:
        """The length of the recordings that the run is for, if it says."""
        return self._input_fact("duration_us")

    def _input_fact(self, name: str) -> Any:
        framings = (getattr(step, name) for step in self.transforms if isinstance(step, Framing))
        return self.training.get(name) or next(framings, None)

    def check_sensor(self, data: Recordings) -> None:
        require(
            self.sensor_size in (None, data.sensor_size),
            f"{data.origin} comes from a sensor of {data.sensor_size}, and the run is for "
            f"{self.sensor_size} (columns, rows, polarities)",
        )

    @cached_property
    def integer_network(self) -> IntegerNetwork:
        return quantize_network(self.network, self.weights, self.grids)

    def frames(self, batch: EventBatch) -> Array:
        """The network's input for these recordings, [samples, steps, *input_shape]."""
        return to_input(self.network, self.transform.transforms, batch)

    def to_json(self) -> dict[str, Any]:
        """Everything but the weights."""
        return {
            "format_version": FORMAT_VERSION,
            "model": self.model,
            "network": self.network.to_json(),
            "classes": self.classes,
            "transforms": [transform.to_json() for transform in self.transforms],
            "threshold": self.threshold,
            "grids": self.grids and [asdict(grid) for grid in self.grids],
            "dt_s": self.dt_s,
            "versions": self.versions,
            "training": self.training,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], weights: Weights) -> Run:
        check_version(stored, FORMAT_VERSION)
        return cls(
            stored["model"],
            Network.from_json(stored["network"]),
            weights,
            tuple(stored["classes"]),
            tuple(map(Transform.from_json, stored["transforms"])),
            stored["threshold"],
            stored["grids"] and tuple(Grid(**grid) for grid in stored["grids"]),
            stored["dt_s"],
            stored["training"],
            stored["versions"],
        )

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the run folder. It appears whole or not at all."""
        save_folder(folder, FILES, self.to_json(), self.weights, overwrite=overwrite)
        # A report left by the run that this one replaces would describe other weights.
        Path(folder, REPORT_FILE).unlink(missing_ok=True)

    @classmethod
    def load(cls, folder: PathLike) -> Run:
        return load_folder(folder, FILES, "a run", cls.from_json)


def foreign_run(
    model: str,
    network: Network,
    weights: Weights,
    data: Recordings | None = None,
    steps: int | None = None,
) -> Run:
    """Wrap another tool's network. With ``data``, it takes event counts in ``steps`` frames."""
    run = Run(model, network, weights, tuple(map(str, range(network.outputs))))
    if data is not None and steps is not None:
        framing = ToFixedFrames(data.sensor_size, steps, data.duration_us)
        run = replace(run, classes=data.classes, transforms=(framing,), threshold=data.threshold)
        frames = calibration_frames(network, run.transforms, data.batch)
    else:
        # With no data to calibrate the number ranges on, random spikes stand in.
        frames = np.random.default_rng(0).random((2, 128, *network.input_shape), np.float32) < 0.1
    return (
        run
        if why_not_deployable(network)
        else replace(run, grids=choose_grids(network, weights, frames, precise=True))
    )


def quantize(run: Run | PathLike) -> IntegerNetwork:
    """Return a run, or the run in a folder, in Loihi 2's number formats."""
    return as_run(run).integer_network


def as_run(run: Run | PathLike) -> Run:
    return run if isinstance(run, Run) else Run.load(run)
