"""The integer engine: Lava's fixed-point arithmetic, bit for bit, in one event-driven kernel."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import Network, Placed
from stemnist_neuro.networks.integer import (
    DECAY_BITS,
    DECAY_ONE,
    INPUT_SHIFT,
    MAX_VTH,
    STATE_LIMIT,
    IntegerLayer,
    IntegerNetwork,
    Response,
    shift,
)
from stemnist_neuro.networks.propagation import POOL_CODES, copy, deliver, kernel, pool
from stemnist_neuro.networks.wiring import Wiring, wire, wire_recurrence

_MIN_SAMPLES_PER_THREAD = 16


@dataclass(frozen=True, eq=False)
class EngineResponse(Response):
    """A :class:`Response` with what only the engine measures, each as [samples, layers].

    Attributes
    ----------
    spike_counts
        Spikes of each layer before pooling.
    peaks
        The largest magnitude that a current or a voltage reached, before any wrap or saturation.
    """

    spike_counts: Array
    peaks: Array

    @property
    def overflowed(self) -> Array:
        """For each sample, whether any state left its 24 bits."""
        overflowed: Array = (self.peaks > MAX_VTH << INPUT_SHIFT).any(axis=1)
        return overflowed


class Engine:
    """One copy of a network's state. Step it by hand, or give it whole samples."""

    def __init__(self, integer_network: IntegerNetwork) -> None:
        self.integer_network = integer_network
        network = integer_network.network
        self._stages = tuple(map(_stage, network.placed, integer_network.layers, wire(network)))
        self._step_buffers = _allocate(integer_network, 1, 1, all_layers=False)

    @property
    def voltage(self) -> Array:
        """The last layer's voltages now."""
        return self._stages[-1].voltage.copy()

    def step(self, frame: Array, *, reset: bool = False) -> Array:
        """Advance by one frame, from rest if ``reset``, and return the last layer's spikes."""
        flat = self.integer_network.graded(frame).reshape(1, 1, len(self._stages[0].first_run) - 1)
        _run(self._stages, flat, reset, *self._step_buffers)
        spikes: Array = self._step_buffers[0][0, 0].copy()
        return spikes

    def run(self, frames: Array, *, all_layers: bool = False) -> EngineResponse:
        """Run each sample of [samples, steps, *input_shape] from rest."""
        flat = self.integer_network.flatten_frames(frames)
        results = _allocate(self.integer_network, *flat.shape[:2], all_layers=all_layers)
        _run(self._stages, flat, True, *results)
        return EngineResponse(self.integer_network.network, *results)


def run_integer(
    integer_network: IntegerNetwork, frames: Array, *, all_layers: bool = False
) -> EngineResponse:
    """Run frames of [samples, steps, *input_shape] on every core. Each sample starts from rest."""
    integer_network.network.check_frames(np.shape(frames))
    threads = min(numba.config.NUMBA_NUM_THREADS, len(frames) // _MIN_SAMPLES_PER_THREAD or 1)
    engines = [Engine(integer_network) for _ in range(threads)]
    # Plain threads, because OpenMP's would hang a Lava process that is forked later.
    with ThreadPoolExecutor(threads) as workers:
        parts = list(
            workers.map(
                lambda e, part: e.run(part, all_layers=all_layers),
                engines,
                np.array_split(frames, threads),
            )
        )
    joined = (
        np.concatenate([getattr(p, name) for p in parts])
        for name in ("spikes", "voltage", "spike_counts", "peaks")
    )
    return EngineResponse(integer_network.network, *joined)


def layer_spikes(network: Network, spikes: Array) -> list[tuple[Array, Array]]:
    """Split the spikes of ``all_layers`` into each layer's, before and after its pooling."""
    layers = []
    ends = np.cumsum([placed.neurons for placed in network.placed])
    for placed, fired in zip(network.placed, np.split(spikes, ends[:-1], axis=2), strict=True):
        pooled = fired
        if placed.pool:
            (channels, rows, columns), size = placed.output_shape, placed.pool.size
            image = fired.reshape(-1, *placed.neuron_shape[1:], channels)[
                :, : rows * size, : columns * size
            ]
            windows = image.reshape(-1, rows, size, columns, size, channels)
            reduce = np.max if placed.pool.mode == "max" else np.sum
            pooled = reduce(windows, axis=(2, 4)).reshape(*fired.shape[:2], -1)
        layers.append((fired, pooled))
    return layers


class _Stage(NamedTuple):
    """A layer's tables, constants and state, in the form that the kernel takes."""

    first_run: Array
    runs: Array
    weights: Array
    first_feedback_run: Array
    feedback_runs: Array
    feedback: Array
    pooled_into: Array
    pool_mode: int
    weight_exp: int
    current_kept: int
    voltage_kept: int
    threshold: int
    bias: Array
    drive: Array
    is_driven: bool
    current: Array
    voltage: Array
    spikes: Array
    outputs: Array
    sums: Array
    looped: Array
    active: Array


def _stage(placed: Placed, layer: IntegerLayer, wiring: Wiring) -> _Stage:
    loop = wire_recurrence(placed) if placed.recurrent else wiring

    def per_neuron(per_channel: Array) -> Array:
        return np.resize(per_channel, placed.neurons).astype(np.int32)

    def zeros(size: int = placed.neurons) -> Array:
        return np.zeros(size, np.int32)

    return _Stage(
        first_run=wiring.first_run,
        runs=wiring.runs,
        weights=layer.weight.take(wiring.weight_order).astype(np.int32),
        first_feedback_run=loop.first_run,
        feedback_runs=loop.runs,
        feedback=layer.recurrent.take(loop.weight_order).astype(np.int32)
        if placed.recurrent
        else zeros(0),
        pooled_into=wiring.pooled_into,
        pool_mode=POOL_CODES[placed.pool.mode if placed.pool else None],
        weight_exp=int(layer.weight_exp),
        current_kept=DECAY_ONE - int(layer.du) - 1,
        voltage_kept=DECAY_ONE - int(layer.dv),
        threshold=int(layer.vth) << INPUT_SHIFT,
        bias=per_neuron(layer.bias.astype(np.int32) << INPUT_SHIFT),
        drive=per_neuron(shift(layer.drive.astype(np.int32), layer.drive_exp)),
        is_driven=bool(layer.drive.any()),
        current=zeros(),
        voltage=zeros(),
        spikes=np.zeros(placed.neurons, np.int16),
        outputs=np.zeros(len(wiring.first_in_window), np.int16),
        sums=zeros(),
        looped=zeros(),
        active=np.zeros(max(len(wiring.first_run), placed.neurons), np.uint32),
    )


def _allocate(
    integer_network: IntegerNetwork, samples: int, steps: int, *, all_layers: bool
) -> tuple[Array, ...]:
    network = integer_network.network
    recorded = sum(placed.neurons for placed in network.placed) if all_layers else network.outputs
    return (
        np.zeros((samples, steps, recorded), np.uint8),
        np.zeros((samples, network.outputs), np.int32),
        *np.zeros((2, samples, len(network.layers)), np.int64),
    )


@kernel
def _run(
    stages: tuple[_Stage, ...],
    frames: Array,
    reset: bool,
    spikes: Array,
    voltage: Array,
    counts: Array,
    peaks: Array,
) -> None:
    all_layers = spikes.shape[2] > voltage.shape[1]
    for sample in range(len(frames)):
        for index in range(len(stages) if reset else 0):
            stages[index].current[:] = stages[index].voltage[:] = stages[index].spikes[:] = 0
        for step in range(frames.shape[1]):
            inputs, column = frames[sample, step], 0
            for index in range(len(stages)):
                stage = stages[index]
                deliver(
                    inputs, stage.first_run, stage.runs, stage.weights, stage.sums, stage.active
                )
                peaks[sample, index] = max(peaks[sample, index], _advance(stage))
                counts[sample, index] += pool(
                    stage.spikes, stage.pooled_into, stage.pool_mode, stage.outputs, stage.active
                )
                inputs = stage.outputs
                if all_layers or index == len(stages) - 1:
                    copy(stage.spikes, spikes[sample, step, column : column + len(stage.spikes)])
                    column += len(stage.spikes)
        copy(stages[-1].voltage, voltage[sample])


@kernel
def _advance(stage: _Stage) -> np.int32:
    """One step of Lava's ``PyLifModelBitAcc``. Returns the largest magnitude that it met.

    The casts to int32 are the simulator's own width, and let sixteen neurons share an instruction.
    """
    sums, current, voltage, spikes, bias = (
        stage.sums,
        stage.current,
        stage.voltage,
        stage.spikes,
        stage.bias,
    )
    if len(stage.feedback) or stage.weight_exp or stage.is_driven:
        _add_other_inputs(stage)
    current_kept, voltage_kept, threshold = (
        stage.current_kept,
        stage.voltage_kept,
        np.int32(stage.threshold),
    )
    low, high = np.int32(0), np.int32(0)
    for i in range(len(voltage)):
        u = np.int32(sums[i] << INPUT_SHIFT)
        if current_kept:
            u = np.int32(u + _decay(current[i], current_kept))
        low, high = min(low, u), max(high, u)
        u = np.int32(
            u
            - (2 * STATE_LIMIT if u > STATE_LIMIT else -2 * STATE_LIMIT if u <= -STATE_LIMIT else 0)
        )
        if current_kept:
            current[i] = u
        v = np.int32(_decay(voltage[i], voltage_kept) + u + bias[i])
        low, high = min(low, v), max(high, v)
        v = min(max(v, np.int32(1 - STATE_LIMIT)), np.int32(STATE_LIMIT - 1))
        spikes[i] = v > threshold
        voltage[i] = 0 if v > threshold else v
        sums[i] = 0
    return max(-low, high)


@kernel
def _add_other_inputs(stage: _Stage) -> None:
    """Scale the sums and add drive and feedback. Each of Lava's synapses rounds on its own."""
    sums, drive, looped = stage.sums, stage.drive, stage.looped
    if len(stage.feedback):
        deliver(
            stage.spikes,
            stage.first_feedback_run,
            stage.feedback_runs,
            stage.feedback,
            looped,
            stage.active,
        )
    left, right = max(stage.weight_exp, 0) & 31, max(-stage.weight_exp, 0) & 31
    for i in range(len(sums)):
        sums[i] = (sums[i] << left >> right) + (looped[i] << left >> right) + drive[i]
        looped[i] = 0


@kernel
def _decay(state: np.int32, kept: int) -> np.int32:
    """``state * kept / 4096``, rounded toward zero, in two halves so that 32 bits are enough."""
    size = np.int32(abs(state))
    lower = np.int32(np.int32(size & (DECAY_ONE - 1)) * np.int32(kept)) >> DECAY_BITS
    decayed = np.int32(np.int32(size >> DECAY_BITS) * np.int32(kept) + lower)
    return np.int32(-decayed) if state < 0 else decayed
