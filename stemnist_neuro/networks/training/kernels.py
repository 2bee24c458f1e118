"""One layer's forward and backward pass over a whole batch, with samples spread over threads.

Arrays are float32 [samples, steps, neurons], with neurons in the order that ``wiring`` sets.
Synapses and neurons share each step's row while it is in the cache. Either half can be left out,
by giving it arrays with no steps, so that batch norm can sit between them.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from stemnist_neuro.events import Array
from stemnist_neuro.networks.propagation import (
    MAX_POOL,
    NO_POOL,
    SUM_POOL,
    add_scaled,
    clear,
    copy,
    deliver,
    find_active,
    kernel,
    parallel_kernel,
    pool,
)

ZERO, ONE, PI = np.float32(0), np.float32(1), np.float32(np.pi)

#: Below this a gradient is flushed to zero, before it turns denormal and slow.
TINY = np.float32(1e-30)

#: A batch is split this way whatever the number of threads, so that rounding is reproducible.
PARTS = 16


class Dynamics(NamedTuple):
    """A LIF neuron's constants as float32, with the two resets in one form."""

    alpha: np.float32
    beta: np.float32
    threshold: np.float32
    beta_after_spike: np.float32
    drop_after_spike: np.float32


class Tables(NamedTuple):
    """One layer with its present weights. ``feedback`` is [from, to], and ``weights`` is packed."""

    first_run: Array
    runs: Array
    weights: Array
    gain: Array
    bias: Array
    feedback: Array
    pooled_into: Array
    first_in_window: Array
    pool_mode: int
    channels: int


@parallel_kernel
def forward(
    tables: Tables,
    dynamics: Dynamics,
    inputs: Array,
    currents: Array,
    trace: Array,
    outputs: Array,
    winners: Array,
) -> None:
    """Fill ``trace`` with currents, turn those into voltages, and write the pooled spikes.

    If ``inputs`` has no steps, the ``currents`` are given, to be scaled by the tables' gain and
    bias, and one step of them may stand for all.
    ``winners`` records which neuron gave each max-pooled output. If ``trace`` has no samples, it
    and the winners are not kept.
    """
    samples, (_, steps, neurons) = len(inputs), trace.shape
    for part in prange(PARTS):
        state = np.empty((3, neurons), np.float32)
        active = np.empty((2, max(len(tables.first_run), neurons)), np.uint32)
        own_trace = np.empty((steps, neurons), np.float32)
        for sample in range(part * samples // PARTS, (part + 1) * samples // PARTS):
            _forward_sample(
                tables,
                dynamics,
                inputs[sample],
                currents[sample],
                trace[sample] if len(trace) else own_trace,
                outputs[sample],
                winners[sample] if len(trace) else np.empty((steps, 0), np.uint32),
                state,
                active,
            )


@parallel_kernel
def backward(
    tables: Tables,
    dynamics: Dynamics,
    inputs: Array,
    currents: Array,
    trace: Array,
    winners: Array,
    feedback: Array,
    d_outputs: Array,
    d_currents: Array,
    d_weights: Array,
    d_bias: Array,
) -> None:
    """Backpropagate through pooling, the arctangent surrogate, time and the synapses.

    ``feedback`` is [to, from]. ``d_currents`` is the input if there are no neurons; otherwise it
    is an output, of all steps, their sum or none. ``d_weights`` and ``d_bias`` are [PARTS, ...]
    accumulators. A trace that was not kept is computed again.
    """
    samples, (_, steps, neurons) = len(inputs), trace.shape
    for part in prange(PARTS):
        state = np.empty((3, neurons), np.float32)
        active = np.empty((2, max(len(tables.first_run), neurons)), np.uint32)
        own_trace = np.empty((steps, neurons), np.float32)
        # Pooling is repeated only for what it finds on the way: the winners, and the feedback.
        needed = len(tables.first_in_window) if winners.shape[2] or len(feedback) else 0
        own_outputs = np.empty((steps, needed), np.float32)
        own_winners = np.empty((steps, winners.shape[2]), np.uint32)
        for sample in range(part * samples // PARTS, (part + 1) * samples // PARTS):
            if not len(trace):
                _forward_sample(
                    tables,
                    dynamics,
                    inputs[sample],
                    currents[sample],
                    own_trace,
                    own_outputs,
                    own_winners,
                    state,
                    active,
                )
            _backward_sample(
                tables,
                dynamics,
                inputs[sample],
                trace[sample] if len(trace) else own_trace,
                winners[sample] if len(trace) else own_winners,
                feedback,
                d_outputs[sample],
                d_currents[sample],
                d_weights[part],
                d_bias[part],
                state,
                active[0],
            )


@kernel
def _forward_sample(
    tables: Tables,
    dynamics: Dynamics,
    inputs: Array,
    currents: Array,
    trace: Array,
    outputs: Array,
    winners: Array,
    state: Array,
    active: Array,
) -> None:
    first_run, runs, weights, gain, bias, feedback, pooled_into, first_in_window, mode, _ = tables
    current, voltage, spikes, fired, count = state[0], state[1], state[2], active[1], 0
    clear(current)
    clear(voltage)
    for step in range(len(trace)):
        row = trace[step]
        if len(inputs):
            copy(bias, row)
            deliver(inputs[step], first_run, runs, weights, row, active[0])
        else:
            given = currents[min(step, len(currents) - 1)]
            for i in range(len(row)):
                row[i] = gain[i] * given[i] + bias[i]
        if not len(outputs):
            continue
        for event in range(count if len(feedback) else 0):
            add_scaled(row, 0, feedback, fired[event] * len(row), len(row), ONE)
        _lif_step(row, current, voltage, spikes, dynamics)
        if not outputs.size:
            continue
        if mode == SUM_POOL:
            _sum_pool(spikes, pooled_into, tables.channels, outputs[step])
        elif mode == NO_POOL and not len(feedback):
            copy(spikes, outputs[step])
        else:
            count = pool(spikes, pooled_into, mode, outputs[step], fired)
        if winners.size:
            _note_winners(fired, count, pooled_into, first_in_window, winners[step])


@kernel
def _backward_sample(
    tables: Tables,
    dynamics: Dynamics,
    inputs: Array,
    trace: Array,
    winners: Array,
    feedback: Array,
    d_outputs: Array,
    d_currents: Array,
    d_weights: Array,
    d_bias: Array,
    state: Array,
    active: Array,
) -> None:
    first_run, runs, _, _, _, _, pooled_into, _, mode, channels = tables
    d_current, d_voltage, d_spikes, (steps, neurons) = state[0], state[1], state[2], trace.shape
    for row in range(len(state)):
        clear(state[row])
    for step in range(steps - 1, -1, -1):
        if len(d_outputs):
            _unpool(d_outputs[step], pooled_into, mode, channels, winners[step], d_spikes)
            for target in range(len(feedback)):
                add_scaled(d_spikes, 0, feedback, target * neurons, neurons, d_current[target])
            _lif_step_back(trace[step], d_spikes, d_current, d_voltage, dynamics)
            if len(d_currents) == steps or (len(d_currents) and step == steps - 1):
                copy(d_current, d_currents[min(step, len(d_currents) - 1)])
            elif len(d_currents):
                add_scaled(d_currents, 0, d_current, 0, neurons, ONE)
        else:
            d_current = d_currents[step]
        if len(inputs):
            _correlate(inputs[step], first_run, runs, d_current, d_weights, active)
        if len(d_bias):
            add_scaled(d_bias, 0, d_current, 0, neurons, ONE)


@kernel
def _lif_step(
    row: Array, current: Array, voltage: Array, spikes: Array, dynamics: Dynamics
) -> None:
    alpha, beta, threshold, beta_after_spike, drop_after_spike = dynamics
    if alpha:
        for i in range(len(row)):
            row[i] = current[i] = alpha * current[i] + row[i]
    for i in range(len(row)):
        row[i] = v = voltage[i] + row[i]
        spikes[i] = ONE if v > threshold else ZERO
        voltage[i] = beta_after_spike * v - drop_after_spike if v > threshold else beta * v


@kernel
def _lif_step_back(
    voltage: Array, d_spikes: Array, d_current: Array, d_voltage: Array, dynamics: Dynamics
) -> None:
    """One step back; zeroes ``d_spikes``. As in snnTorch, the reset has no gradient."""
    alpha, beta, threshold, beta_after_spike, _ = dynamics
    for i in range(len(voltage)):
        distance = PI * (voltage[i] - threshold)
        carried = beta_after_spike if voltage[i] > threshold else beta
        d_v = d_spikes[i] / (ONE + distance * distance) + carried * d_voltage[i]
        d_u = d_v + alpha * d_current[i]
        d_voltage[i] = ZERO if abs(d_v) < TINY else d_v
        d_current[i] = ZERO if abs(d_u) < TINY else d_u
        d_spikes[i] = ZERO


@kernel
def _sum_pool(spikes: Array, pooled_into: Array, channels: int, outputs: Array) -> None:
    """Adding whole places beats visiting each spike once a few neurons in a hundred fire."""
    clear(outputs)
    for first in range(0, len(spikes), channels):
        if pooled_into[first] >= 0:
            add_scaled(outputs, pooled_into[first], spikes, first, channels, ONE)


@kernel
def _note_winners(
    fired: Array, count: int, pooled_into: Array, first_in_window: Array, winners: Array
) -> None:
    """As in torch, a window's winner is its first spike, or else its first neuron."""
    copy(first_in_window, winners)
    for event in range(count - 1, -1, -1):
        neuron = fired[np.uintp(event)]
        if pooled_into[neuron] >= 0:
            winners[np.uintp(pooled_into[neuron])] = neuron


@kernel
def _unpool(
    d_outputs: Array, pooled_into: Array, mode: int, channels: int, winners: Array, d_spikes: Array
) -> None:
    if mode == NO_POOL:
        copy(d_outputs, d_spikes)
    elif mode == MAX_POOL:
        for output in range(len(winners)):
            d_spikes[winners[output]] = d_outputs[output]
    else:
        # The channels at one place are neighbours before pooling and after it.
        for first in range(0, len(d_spikes), channels):
            if pooled_into[first] >= 0:
                add_scaled(d_spikes, first, d_outputs, pooled_into[first], channels, ONE)


@kernel
def _correlate(
    inputs: Array, first_run: Array, runs: Array, d_current: Array, d_weights: Array, active: Array
) -> None:
    for event in range(find_active(inputs, active)):
        source = active[event]
        for run in range(first_run[source], first_run[np.uintp(source + 1)]):
            add_scaled(
                d_weights, runs[run, 1], d_current, runs[run, 0], runs[run, 2], inputs[source]
            )
