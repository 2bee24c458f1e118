"""An STDP network with its weights: it learns, responds, and is saved and loaded."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from importlib import metadata
from typing import Any

import numpy as np

from stemnist_neuro import __version__
from stemnist_neuro.adapters.brian import STEP_RATE_HZ, SpikeTrains
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, SensorSize
from stemnist_neuro.files import PathLike
from stemnist_neuro.networks.biophysical import codes
from stemnist_neuro.networks.biophysical.afferents import respond_to_events
from stemnist_neuro.networks.biophysical.jobs import (
    CLEAR,
    MAX_SYNAPSES,
    WORK_PER_JOB,
    Blueprint,
    Job,
    cue_spikes,
    in_runs,
)
from stemnist_neuro.networks.biophysical.models import COMPETE, SETTLE, StdpModel
from stemnist_neuro.networks.biophysical.parameters import in_si, units_of
from stemnist_neuro.networks.biophysical.simulator import Mode, Simulator, open_simulator
from stemnist_neuro.networks.biophysical.stdp_inputs import input_shape_of, to_inputs
from stemnist_neuro.progress import progress_bar
from stemnist_neuro.stored import check_version, load_folder, save_folder

FORMAT_VERSION = 1
FILES = "stdp.json", "stdp.safetensors"

_SPIKES_PER_JOB = 2**19
_SWITCHES = {"plastic": 0.0, "adapting": 0.0, "rewarding": 0.0}
_STATE = ("weights", "theta", "labels")
_OUTPUT = ("layer_spikes.i", "layer_spikes.t")


@dataclass(frozen=True, eq=False, repr=False)
class StdpNetwork:
    """A model and its state. No method changes it; those that learn return a new one.

    Attributes
    ----------
    weights
        [neurons, planes, rows, columns]; for a convolution, one kernel per feature.
    theta, labels
        [outputs]: each neuron's adaptive threshold, and its index in ``classes`` or -1 for none.
    training
        The data and the split that it learnt from, as plain JSON.
    mode, workers
        How Brian2 runs it, and in how many processes at most. They do not affect the spikes.
    """

    model: StdpModel
    sensor_size: SensorSize
    duration_us: int
    weights: Array
    theta: Array
    labels: Array
    classes: tuple[str, ...] = ()
    training: dict[str, Any] = field(default_factory=dict)
    mode: Mode = "auto"
    workers: int | None = None
    _simulators: dict[str, Simulator] = field(default_factory=dict)

    @classmethod
    def create(
        cls, model: StdpModel, data: Recordings, seed: int = 0, **options: Any
    ) -> StdpNetwork:
        """Random weights, for data like ``data``. ``options`` are ``mode`` and ``workers``."""
        flat = min(data.sensor_size[:2]) == 1
        code = "stream" if model.network == "diehl-cook" else "counts" if flat else "stroke"
        # Sizes come in doublings, so that similar datasets share one compiled program.
        doublings = math.floor(math.log2(max(len(data) / 3, 4 * len(data.classes), 25) / 25))
        neurons = {"prototype": 25 * 2 ** min(doublings, 6), "convolutional": 64, "diehl-cook": 400}
        model = replace(
            model, code=model.code or code, neurons=model.neurons or neurons[model.network]
        )
        shape, outputs = _sizes(model, data.sensor_size)
        weights = np.random.default_rng(seed).random(shape)
        if norm := model.parameters["norm"]:
            flat_weights = weights.reshape(len(weights), -1)
            streamed = model.code == "stream"
            sizes = flat_weights.mean(axis=1) if streamed else np.linalg.norm(flat_weights, axis=1)
            flat_weights *= norm / sizes[:, None]
        state = weights, np.zeros(outputs), np.full(outputs, -1)
        return cls(model, data.sensor_size, data.duration_us, *state, **options)

    def __post_init__(self) -> None:
        shape, outputs = _sizes(self.model, self.sensor_size)
        found = self.weights.shape, self.theta.shape, self.labels.shape
        require(
            found == (shape, (outputs,), (outputs,)),
            f"the weights, thresholds and labels have the shapes {found}, which do not fit the "
            f"model's weights of {shape} and its {outputs} outputs",
        )
        require(
            np.isfinite(self.weights).all() and np.isfinite(self.theta).all(),
            "the weights or thresholds hold NaN or inf; check the equations and their parameters",
        )
        require(
            self.labels.dtype.kind == "i"
            and -1 <= self.labels.min() <= self.labels.max() < len(self.classes),
            "each neuron's label must be -1 or the index of a class",
        )

    def __repr__(self) -> str:
        return f"StdpNetwork({self.model.network}: {self.outputs:,} neurons)"

    @property
    def outputs(self) -> int:
        return len(self.theta)

    @property
    def threshold(self) -> str:
        """The rule that the training data's raw pressure was encoded with, if one was chosen."""
        return str(self.training.get("threshold", ""))

    @cached_property
    def input_shape(self) -> tuple[int, int, int]:
        """[planes, rows, columns] of the input channels."""
        return input_shape_of(self.model, self.sensor_size)

    def encode(self, data: Recordings, seed: int = 0) -> SpikeTrains:
        """The input spikes of ``data``. ``seed`` draws the afferents' noise, if they have any."""
        model = self.model
        require(len(data), "there are no samples to present")
        require(
            data.sensor_size == self.sensor_size,
            f"{data.origin} has the sensor size {data.sensor_size}, and the network was made for "
            f"{self.sensor_size}",
        )
        if model.afferents:
            data = respond_to_events(
                data, model.afferents, seed=seed, mode=self.mode, workers=self.workers
            )
        return to_inputs(model, data, self.sensor_size, self.duration_us)

    def learn(
        self, inputs: SpikeTrains, epochs: int = 1, seed: int = 0, *, weights: bool = True
    ) -> StdpNetwork:
        """Learn with no labels. With ``weights=False``, only the thresholds adapt."""
        switches = {"plastic": float(weights), "adapting": 1.0}
        return self._train("Learning", inputs, np.zeros(len(inputs)), epochs, seed, switches)

    def reward(
        self, inputs: SpikeTrains, labels: Array, epochs: int = 1, seed: int = 0
    ) -> StdpNetwork:
        """Learn by reward: eligibility strengthens neurons of the right label, weakens others."""
        require((self.labels >= 0).any(), "reward needs neurons with labels; assign those first")
        require(len(labels) == len(inputs), f"{len(labels)} labels for {len(inputs)} samples")
        return self._train("Rewarding", inputs, np.asarray(labels), epochs, seed, {"rewarding": 1})

    def respond(self, inputs: SpikeTrains) -> SpikeTrains:
        """The output spikes, with weights and thresholds frozen. ``counts()`` sums them."""
        inputs = self.with_rounds(inputs, self.model.rounds)
        simulator = self._simulator(inputs, rewarding=False)
        parts = list(self._parts(inputs, simulator, simulator.workers))
        jobs = (self.job(inputs.take(part), np.zeros(0), {}, _OUTPUT) for part in parts)
        responses = []
        with progress_bar("Scoring", len(inputs), "sample") as bar:
            for result, part in zip(simulator.run(jobs), parts, strict=True):
                indices, seconds = (result[name] for name in _OUTPUT)
                responses.append(inputs.take(part).with_spikes(indices, seconds, self.outputs))
                bar.update(len(part))
        return SpikeTrains.join(responses)

    def _train(
        self,
        title: str,
        inputs: SpikeTrains,
        labels: Array,
        epochs: int,
        seed: int,
        switches: dict[str, float],
    ) -> StdpNetwork:
        require(epochs >= 0, f"epochs must be 0 or more, got {epochs}")
        if not epochs:
            return self
        rewarding = "rewarding" in switches
        inputs = self.with_rounds(inputs, self.model.rounds if rewarding else 1)
        simulator, rng = self._simulator(inputs, rewarding), np.random.default_rng([seed, 1])
        network, outputs = self, (self._weights_name, "layer.theta")
        with progress_bar(title, epochs * len(inputs), "sample") as bar:
            for _ in range(epochs):
                order = rng.permutation(len(inputs))
                for part in self._parts(inputs.take(order), simulator):
                    samples = order[part]
                    job = network.job(inputs.take(samples), labels[samples], switches, outputs)
                    (result,) = simulator.run([job])
                    learned = result[self._weights_name].reshape(-1, len(self.weights))
                    weights = learned.T.reshape(self.weights.shape)
                    network = replace(network, weights=weights, theta=result["layer.theta"])
                    bar.update(len(samples))
        return network

    def with_rounds(self, inputs: SpikeTrains, rounds: int) -> SpikeTrains:
        """Leave time after each volley for the competition."""
        require(
            len(inputs) and inputs.channels == math.prod(self.input_shape),
            f"expected samples of {math.prod(self.input_shape)} channels, as encode() makes; got "
            f"{len(inputs)} of {inputs.channels}",
        )
        if self.model.code == "stream":
            return inputs
        starts = inputs.starts + rounds * np.arange(len(inputs) + 1)
        return replace(inputs, steps=inputs.steps + rounds * inputs.owners, starts=starts)

    @property
    def _weights_name(self) -> str:
        return "kernels.w" if self.model.network == "convolutional" else "synapses.w"

    def blueprint(self, rewarding: bool = False) -> Blueprint:
        """What shapes the Brian2 objects. Values are left out, so new ones need no new build."""
        model, rule = self.model, self.model.the_rule
        arguments = {
            "network": model.network,
            "rule": asdict(replace(rule, parameters=dict.fromkeys(rule.parameters, 1))),
            "neuron": asdict(replace(model.the_neuron, parameters={})),
            "units": units_of(model.parameters | _SWITCHES),
            "step_rate_hz": STEP_RATE_HZ if model.code == "stream" else codes.VOLLEY_RATE_HZ,
            "input_shape": self.input_shape,
            "kernel_shape": self.weights.shape[1:],
            "neurons": len(self.weights),
            # Eligibility costs next to nothing unless every input spike updates it.
            "modulated": rewarding or not rule.on_pre,
        }
        return Blueprint("stdp_circuit", arguments)

    def _simulator(self, inputs: SpikeTrains, rewarding: bool) -> Simulator:
        blueprint, capacity = self.blueprint(rewarding), _capacity(inputs)
        key = repr((blueprint, capacity, self.mode, self.workers))
        if key not in self._simulators:
            self._simulators[key] = open_simulator(blueprint, capacity, self.mode, self.workers)
        return self._simulators[key]

    def _parts(self, inputs: SpikeTrains, simulator: Simulator, ways: int = 1) -> Iterator[range]:
        steps, spikes = np.diff(inputs.starts), np.diff(inputs.offsets)
        work = (steps + spikes) * float(self.outputs)
        loads = np.array(
            [spikes / (_SPIKES_PER_JOB - 1), steps / simulator.max_steps, work / WORK_PER_JOB]
        )
        # Equal jobs, in a multiple of the number of workers, leave none of them idle.
        jobs = math.ceil(loads.sum(axis=1).max() / ways) * ways
        return in_runs(np.vstack([loads, work / (work.sum() / jobs + work.max())]))

    def job(
        self,
        inputs: SpikeTrains,
        labels: Array,
        switches: dict[str, float],
        outputs: tuple[str, ...],
    ) -> Job:
        """One run of ``inputs`` from this state. ``switches`` turn on kinds of learning."""
        starts = inputs.starts
        cues = {CLEAR: starts[:-1], SETTLE: starts[1:] - 1}
        if self.model.code != "stream":
            cues[COMPETE] = starts[:-1] + codes.VOLLEY_STEPS
        settings = in_si(self.model.parameters) | _SWITCHES | switches
        values: dict[str, Any] = {f"settings.{name}": value for name, value in settings.items()}
        values |= {
            self._weights_name: self.weights.reshape(len(self.weights), -1).T.ravel(),
            "layer.theta": self.theta,
            "layer.label": self.labels,
            "shown.values": labels,
        }
        spikes = {"inputs": (inputs.indices, inputs.steps), "cues": cue_spikes(cues)}
        return Job(int(starts[-1]), spikes, values, outputs)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the network's two files. They appear whole or not at all."""
        description = {
            "format_version": FORMAT_VERSION,
            "model": self.model.to_json(),
            "sensor_size": self.sensor_size,
            "duration_us": self.duration_us,
            "classes": self.classes,
            "training": self.training,
            "versions": {"stemnist-neuro": __version__, "brian2": metadata.version("brian2")},
        }
        arrays = {name: getattr(self, name) for name in _STATE}
        save_folder(folder, FILES, description, arrays, overwrite=overwrite)

    @classmethod
    def load(cls, folder: PathLike) -> StdpNetwork:
        def build(stored: dict[str, Any], arrays: dict[str, Any]) -> StdpNetwork:
            check_version(stored, FORMAT_VERSION)
            columns, rows, polarities = map(int, stored["sensor_size"])
            return cls(
                StdpModel.from_json(stored["model"]),
                (columns, rows, polarities),
                int(stored["duration_us"]),
                classes=tuple(stored["classes"]),
                training=stored["training"],
                **{name: arrays[name] for name in _STATE},
            )

        return load_folder(folder, FILES, "a saved STDP network", build)


def _sizes(model: StdpModel, sensor_size: SensorSize) -> tuple[tuple[int, ...], int]:
    """The shape of the weights, and the number of neurons."""
    planes, rows, columns = input_shape_of(model, sensor_size)
    reach = model.kernel if model.network == "convolutional" else max(rows, columns)
    shape = (int(model.neurons or 0), planes, min(rows, reach), min(columns, reach))
    places = (rows - shape[2] + 1) * (columns - shape[3] + 1)
    synapses = math.prod(shape) * places + (shape[0] ** 2 if model.code == "stream" else 0)
    require(
        synapses <= MAX_SYNAPSES,
        f"the network would have {synapses:,} synapses, and the limit is {MAX_SYNAPSES:,}; "
        "choose fewer neurons or a smaller input",
    )
    return shape, shape[0] * places


def _capacity(inputs: SpikeTrains) -> int:
    """Room for a job's spikes, or for the largest sample if that has more."""
    return max(_SPIKES_PER_JOB, 1 << int(np.diff(inputs.offsets).max()).bit_length())
