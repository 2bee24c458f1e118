"""A run's integer network as the HDF5 file that lava-dl's NetX loads."""

from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np

from stemnist_neuro.datasets.hdf5_access import through_memory
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike, new_file
from stemnist_neuro.networks.description import Conv, Placed
from stemnist_neuro.networks.integer import (
    DECAY_ONE,
    INPUT_BITS,
    MAX_WEIGHT,
    MIN_WEIGHT,
    IntegerLayer,
    IntegerNetwork,
)
from stemnist_neuro.networks.run import Run, quantize

#: The arguments of ``netx.hdf5.Network`` that give our spikes: graded input, and a first reset on
#: the step at which the first frame has crossed the first synapse.
LOADER_ARGUMENTS = {"input_message_bits": INPUT_BITS, "reset_offset": 1}


def export_netx(
    run: Run | IntegerNetwork | PathLike, path: PathLike, *, overwrite: bool = False
) -> dict[str, int]:
    """Write the file, and return the arguments to load it with, besides ``reset_interval``."""
    layers = list(_layers(run if isinstance(run, IntegerNetwork) else quantize(run)))
    with (
        new_file(path, overwrite=overwrite) as scratch,
        through_memory(scratch) as stream,
        h5py.File(stream, "w") as file,
    ):
        for index, layer in enumerate(layers):
            for key, value in layer.items():
                file[f"layer/{index}/{key}"] = (
                    np.array([value], "S10") if isinstance(value, str) else value
                )
    return dict(LOADER_ARGUMENTS)


def _layers(integer_network: IntegerNetwork) -> Iterator[dict[str, Any]]:
    network = integer_network.network
    yield {"type": "input", "shape": network.input_shape}
    before = None
    for placed, layer in zip(network.placed, integer_network.layers, strict=True):
        require(
            not layer.drive.any(),
            f"layer {placed.name}: NetX cannot feed a bias into a synaptic current; remove one of "
            "the two, or export NIR",
        )
        weight = _whole(placed, layer, layer.weight).reshape(
            -1, placed.input_shape[0], *placed.kernel
        )
        window = 1
        if before and before.pool and before.pool.mode == "sum":
            weight, window = _absorb_sum_pool(weight, placed, before), before.pool.size
        shared = {"bias": layer.bias, **_neuron(layer.du, layer.dv, layer.vth)}
        if isinstance(placed.layer, Conv):
            yield (
                _conv(placed.neuron_shape, weight, placed.stride * window, placed.padding * window)
                | shared
            )
        else:
            if before and isinstance(before.layer, Conv):
                yield {"type": "flatten"}
            dense = {
                "type": "dense",
                "shape": (placed.neurons,),
                "weight": weight.reshape(placed.neurons, -1),
            }
            if placed.recurrent:
                dense |= {"type": "dense_rec", "weight_rec": _whole(placed, layer, layer.recurrent)}
            yield dense | shared
        if placed.pool and placed.pool.mode == "max":
            # NetX has no pooling: a depthwise convolution feeds neurons that fire on any input.
            channels, size = placed.layer.channels, placed.pool.size
            pool = _conv(
                placed.output_shape, np.full((channels, 1, size, size), 2), size, 0, channels
            )
            yield pool | _neuron(DECAY_ONE - 1, DECAY_ONE - 1, vth=1)
        before = placed


def _whole(placed: Placed, layer: IntegerLayer, mantissas: Array) -> Array:
    """NetX stores no exponent, and its loader clips what it cannot hold."""
    weights = mantissas * 2.0**layer.weight_exp
    require(
        np.all((weights == np.floor(weights)) & (weights >= MIN_WEIGHT) & (weights <= MAX_WEIGHT)),
        f"layer {placed.name}: NetX holds only whole weights of eight bits, and these are finer or "
        "larger; export NIR, or put them on that grid with train --from",
    )
    return weights.astype(np.int32)


def _absorb_sum_pool(weight: Array, placed: Placed, before: Placed) -> Array:
    """Give each neuron in a window that window's weight."""
    size = before.pool.size if before.pool else 1
    left_over = [side % size for side in before.neuron_shape[1:]]
    weight = weight.repeat(size, axis=2).repeat(size, axis=3)
    if not isinstance(placed.layer, Conv):
        return np.pad(weight, [(0, 0), (0, 0), *((0, extra) for extra in left_over)])
    require(
        not (placed.padding and any(left_over)),
        f"layer {placed.name}: NetX cannot pad after a sum-pool that leaves rows over; use "
        "max-pooling, or export NIR",
    )
    return weight


def _conv(
    shape: tuple[int, ...], weight: Array, stride: int, padding: int, groups: int = 1
) -> dict[str, Any]:
    sizes = {"stride": (stride,) * 2, "padding": (padding,) * 2, "dilation": (1, 1)}
    return {"type": "conv", "shape": shape, "weight": weight, "groups": groups, **sizes}


def _neuron(du: int, dv: int, vth: int) -> dict[str, Any]:
    return {
        "neuron/type": "CUBA",
        "neuron/iDecay": du + 1,
        "neuron/vDecay": dv,
        "neuron/vThMant": vth,
    }
