"""One layer's forward and backward pass over a whole batch, with samples spread over threads.

Arrays are float32 [samples, steps, neurons], with neurons in the order that ``wiring`` sets.
Synapses and neurons share each step's row while it is in the cache. Either half can be left out,
by giving it empty arrays, so that batch norm can sit between them.
"""

from typing import NamedTuple

import numpy as np
from numba import prange

from stemnist_neuro.events import Array
from stemnist_neuro.networks.propagation import (
    MAX_POOL,
    NO_POOL,
    add_scaled,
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


@parallel_kernel
def forward(
    inputs: Array,
    first_run: Array,
    runs: Array,
    weights: Array,
    bias: Array,
    dynamics: Dynamics,
    feedback: Array,
    pooled_into: Array,
    first_in_window: Array,
    pool_mode: int,
    trace: Array,
    outputs: Array,
    winners: Array,
) -> None:
    """Fill ``trace`` with currents, turn those into voltages, and write the pooled spikes.

    ``feedback`` is [from, to]. ``winners`` records which neuron gave each max-pooled output.
    """
    samples, steps, neurons = trace.shape
    for sample in prange(samples):
        state = np.zeros((3, neurons), np.float32)
        current, voltage, spikes = state[0], state[1], state[2]
        sources, fired = np.empty(len(first_run), np.uint32), np.empty(neurons, np.uint32)
        count = 0
        for step in range(steps):
            row = trace[sample, step]
            if len(inputs):
                copy(bias, row)
                deliver(inputs[sample, step], first_run, runs, weights, row, sources)
            if len(outputs):
                for event in range(count if len(feedback) else 0):
                    add_scaled(row, 0, feedback, fired[event] * neurons, neurons, ONE)
                _lif_step(row, current, voltage, spikes, dynamics)
                count = pool(spikes, pooled_into, pool_mode, outputs[sample, step], fired)
                if pool_mode == MAX_POOL:
                    _note_winners(fired, count, pooled_into, first_in_window, winners[sample, step])


@parallel_kernel
def backward(
    inputs: Array,
    first_run: Array,
    runs: Array,
    dynamics: Dynamics,
    feedback: Array,
    pooled_into: Array,
    pool_mode: int,
    trace: Array,
    winners: Array,
    d_outputs: Array,
    d_currents: Array,
    d_weights: Array,
    d_bias: Array,
) -> None:
    """Backpropagate through pooling, the arctangent surrogate, time and the synapses.

    ``feedback`` is [to, from]. ``d_currents`` is the input if there are no neurons; otherwise it
    is an output, and may be empty. ``d_weights`` and ``d_bias`` are [PARTS, ...] accumulators.
    """
    samples, steps, neurons = trace.shape
    for part in prange(PARTS):
        sources = np.empty(len(first_run), np.uint32)
        for sample in range(part * samples // PARTS, (part + 1) * samples // PARTS):
            state = np.zeros((3, neurons), np.float32)
            d_current, d_voltage, d_spikes = state[0], state[1], state[2]
            for step in range(steps - 1, -1, -1):
                if len(d_outputs):
                    _unpool(
                        d_outputs[sample, step],
                        pooled_into,
                        pool_mode,
                        winners[sample, step],
                        d_spikes,
                    )
                    for target in range(len(feedback)):
                        add_scaled(
                            d_spikes, 0, feedback, target * neurons, neurons, d_current[target]
                        )
                    _lif_step_back(trace[sample, step], d_spikes, d_current, d_voltage, dynamics)
                    if len(d_currents):
                        copy(d_current, d_currents[sample, step])
                else:
                    d_current = d_currents[sample, step]
                if len(inputs):
                    _correlate(
                        inputs[sample, step], first_run, runs, d_current, d_weights[part], sources
                    )
                    add_scaled(d_bias, part * neurons, d_current, 0, neurons, ONE)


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
    d_outputs: Array, pooled_into: Array, mode: int, winners: Array, d_spikes: Array
) -> None:
    if mode == NO_POOL:
        copy(d_outputs, d_spikes)
    elif mode == MAX_POOL:
        for output in range(len(winners)):
            d_spikes[winners[output]] = d_outputs[output]
    else:
        for i in range(len(d_spikes)):
            if pooled_into[i] >= 0:
                d_spikes[i] = d_outputs[np.uintp(pooled_into[i])]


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
