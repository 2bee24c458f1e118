"""Which neurons each input reaches, as index tables for the event-driven kernels.

Inside the kernels a layer's neurons lie in (row, column, channel) order. One input then reaches
a few contiguous runs of neurons, one per kernel row, and each run's weights are contiguous too.
"""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import Dense, Network, Placed


class Wiring(NamedTuple):
    """One layer's tables.

    Attributes
    ----------
    first_run
        [inputs + 1]. Input ``i`` owns ``runs[first_run[i]:first_run[i + 1]]``.
    runs
        [runs, 3]: the first neuron, the first packed weight and the length.
    weight_order
        ``weight.ravel()[weight_order]`` is the packed form of a weight in torch's layout.
    pooled_into
        [neurons]. The output that each neuron feeds, or -1 at an edge that fills no window.
    first_in_window
        [outputs]. The first neuron of each output's window.
    """

    first_run: Array
    runs: Array
    weight_order: Array
    pooled_into: Array
    first_in_window: Array

    def synapses(self) -> tuple[Array, Array, Array]:
        """Every synapse on its own: the neuron, the input and the packed weight's index."""
        neuron, weight, length = self.runs.astype(np.int64).T
        source = np.repeat(np.arange(len(self.first_run) - 1), np.diff(self.first_run))
        within = np.arange(length.sum()) - np.repeat(np.cumsum(length) - length, length)
        return (
            np.repeat(neuron, length) + within,
            np.repeat(source, length),
            np.repeat(weight, length) + within,
        )


@lru_cache(maxsize=16)
def wire(network: Network) -> tuple[Wiring, ...]:
    """Tables for each layer. The first takes frames as they come: (channel, row, column)."""
    return tuple(
        _wire_layer(placed, channels_first=placed is network.placed[0]) for placed in network.placed
    )


def wire_recurrence(placed: Placed) -> Wiring:
    """Tables for a dense layer's connection to itself."""
    units = placed.layer.channels
    return _wire_layer(Placed.of(Dense(placed.name, units), (units, 1, 1)), channels_first=True)


def _wire_layer(placed: Placed, *, channels_first: bool) -> Wiring:
    in_channels = placed.input_shape[0]
    channels, rows, columns = placed.neuron_shape
    (kernel_rows, kernel_columns), stride = placed.kernel, placed.stride

    # Going right along the output, an input meets taps that fall by one stride each time.
    taps = np.arange(kernel_columns)
    tap_order = np.lexsort((-taps, taps % stride))
    flat = np.arange(channels * in_channels * kernel_rows * kernel_columns)
    weight_order = flat.reshape(channels, in_channels, *placed.kernel).transpose(1, 2, 3, 0)[
        :, :, tap_order
    ]

    inputs = np.indices(placed.input_shape)
    channel, y, x = (inputs if channels_first else inputs.transpose(0, 2, 3, 1)).reshape(3, -1, 1)
    top, bottom = _reach(y + placed.padding, kernel_rows, stride, rows)
    left, right = _reach(x + placed.padding, kernel_columns, stride, columns)
    row = top + np.arange(min(rows, kernel_rows))
    reached = (row <= bottom) & (left <= right)
    tap_row = y + placed.padding - row * stride
    tap = np.argsort(tap_order)[np.clip(x + placed.padding - left * stride, 0, kernel_columns - 1)]
    columns_of_runs = np.broadcast_arrays(
        row * columns + left,
        (channel * kernel_rows + tap_row) * kernel_columns + tap,
        right - left + 1,
    )
    runs = np.stack(columns_of_runs, axis=-1)[reached] * channels
    first_run = np.concatenate([[0], np.cumsum(reached.sum(axis=1))])
    return Wiring(
        first_run.astype(np.uint32),
        runs.astype(np.uint32),
        weight_order.ravel(),
        *_wire_pool(placed),
    )


def _reach(position: Array, kernel: int, stride: int, size: int) -> tuple[Array, Array]:
    """The first and the last output along one axis whose window holds a padded input position."""
    return np.maximum((position - kernel) // stride + 1, 0), np.minimum(
        position // stride, size - 1
    )


def _wire_pool(placed: Placed) -> tuple[Array, Array]:
    channels, rows, columns = placed.neuron_shape
    _, out_rows, out_columns = placed.output_shape
    size = placed.pool.size if placed.pool else 1
    outputs = np.arange(math.prod(placed.output_shape)).reshape(out_rows, out_columns, channels)
    pooled_into = np.full((rows, columns, channels), -1, np.int32)
    pooled_into[: out_rows * size, : out_columns * size] = outputs.repeat(size, 0).repeat(size, 1)
    neurons = np.arange(placed.neurons, dtype=np.uint32).reshape(rows, columns, channels)
    return pooled_into.ravel(), neurons[
        : out_rows * size : size, : out_columns * size : size
    ].ravel()
