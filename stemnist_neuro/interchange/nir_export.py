"""A run to a NIR graph, in the form that other tools read alike."""

import json
import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import nir
import numpy as np

from stemnist_neuro.datasets.hdf5_access import through_memory
from stemnist_neuro.errors import BackendError, InputError, require
from stemnist_neuro.files import PathLike, new_file
from stemnist_neuro.interchange.nir_import import (
    DEFAULT_DT_S,
    DT_KEY,
    RESET_KEY,
    RUN_KEY,
    read_nir,
    same_network,
    to_network,
)
from stemnist_neuro.networks.description import (
    LIF,
    Activation,
    Conv,
    Integrator,
    Placed,
    Shape,
    fold_batch_norm,
)
from stemnist_neuro.networks.run import Run, as_run


def export_nir(
    run: Run | PathLike, path: PathLike, dt: float | None = None, *, overwrite: bool = False
) -> float:
    """Write a NIR file, check that it reads back as the same network, and return its ``dt``.

    The file's metadata holds ``dt`` in seconds, each neuron's reset, and what ``import_nir`` needs
    to restore the run's classes and input.
    """
    run = as_run(run)
    dt = dt if dt is not None else run.dt_s or DEFAULT_DT_S
    require(0 < dt < math.inf, f"dt must be a positive number of seconds, got {dt}")
    network, weights = fold_batch_norm(run.network, run.weights)
    # NIR's convolution always has a bias.
    layers = tuple(
        replace(layer, bias=True) if isinstance(layer, Conv) else layer for layer in network.layers
    )
    zeros = {
        f"{layer.name}.bias": np.zeros(layer.channels, np.float32) for layer in layers if layer.bias
    }
    run = replace(run, network=replace(network, layers=layers), weights=zeros | weights)

    with new_file(path, overwrite=overwrite) as scratch:
        with through_memory(scratch) as stream:
            nir.write(stream, _to_graph(run, dt))
        network, weights = to_network(read_nir(scratch), dt)
        if not same_network(network, run.network) or not all(
            np.allclose(weights[key], array, rtol=1e-5, atol=1e-12)
            for key, array in run.weights.items()
        ):
            raise BackendError(f"{path}: the NIR file did not read back as the same network")
    return dt


def _to_graph(run: Run, dt: float) -> nir.NIRGraph:
    first = run.network.placed[0]
    shape = first.input_shape if isinstance(first.layer, Conv) else _squeezed(first.input_shape)
    nodes: dict[str, Any] = {"input_frames": nir.Input(np.array(shape))}
    loops = {}
    for placed in run.network.placed:
        name = placed.name
        neurons, gain = _neurons(placed, placed.layer.neuron, dt)
        weight, bias, recurrent = (
            None if array is None else (array / np.float64(gain)).astype(np.float32)
            for array in (
                run.weights.get(f"{name}.{kind}") for kind in ("weight", "bias", "recurrent")
            )
        )
        if isinstance(placed.layer, Conv):
            nodes[name] = nir.Conv2d(
                placed.input_shape[1:], weight, placed.stride, placed.padding, 1, 1, bias
            )
        else:
            if len(shape) == 3:
                # Counted from the end, so that it works with or without a batch axis.
                nodes[f"{name}_flatten"] = nir.Flatten({"input": np.array(shape)}, start_dim=-3)
            nodes[name] = nir.Linear(weight) if bias is None else nir.Affine(weight, bias)
        nodes[f"{name}_neurons"] = neurons
        if recurrent is not None:
            loops[f"{name}_neurons"] = nir.Linear(recurrent)
        shape = placed.output_shape if isinstance(placed.layer, Conv) else (placed.layer.channels,)
        if placed.pool:
            window = np.full(2, placed.pool.size)
            nodes[f"{name}_pool"] = nir.SumPool2d(window, window, np.zeros(2, int))
            if placed.pool.mode == "max":
                # NIR has no max-pooling, but a memoryless neuron fires on any spike in the sum.
                tau, one = np.full(shape, dt), np.ones(shape)
                nodes[f"{name}_any"] = nir.LIF(tau, r=one, v_leak=0 * one, v_threshold=one / 2)
    nodes["output_scores"] = nir.Output(np.array(shape))

    edges = list(pairwise(nodes))
    for name, loop in loops.items():
        nodes[f"{name}_feedback"] = loop
        edges += [(name, f"{name}_feedback"), (f"{name}_feedback", name)]
    return nir.NIRGraph(nodes, edges, metadata={DT_KEY: dt, RUN_KEY: json.dumps(run.to_json())})


def _squeezed(shape: Shape) -> tuple[int, ...]:
    return shape[:1] if shape[1:] == (1, 1) else shape


def _neurons(placed: Placed, neuron: LIF | Integrator | Activation, dt: float) -> tuple[Any, float]:
    """The node, and the share of its input that one Euler step adds to the voltage.

    Some readers ignore a leaky neuron's ``r``, so it is 1 and the weights make up the gain.
    """
    if isinstance(neuron, Activation):
        raise InputError(
            f"layer {placed.name}: NIR has no {neuron.function}; export a spiking model"
        )
    if neuron.alpha and max(neuron.alpha, neuron.beta) == 1:
        raise InputError(
            f"layer {placed.name}: NIR's synaptic current needs alpha and beta below 1"
        )
    one = np.ones(placed.neuron_shape if isinstance(placed.layer, Conv) else placed.layer.channels)
    settings: dict[str, Any] = {"r": one}
    if neuron.beta == 1:
        kinds, gain = (nir.I, nir.IF), 1.0
        settings["r"] = one / dt
    elif neuron.alpha:
        kinds, gain = (nir.CubaLI, nir.CubaLIF), (1 - neuron.alpha) * (1 - neuron.beta)
        settings |= {
            "tau_syn": one * dt / (1 - neuron.alpha),
            "tau_mem": one * dt / (1 - neuron.beta),
            "v_leak": 0 * one,
        }
    else:
        kinds, gain = (nir.LI, nir.LIF), 1 - neuron.beta
        settings |= {"tau": one * dt / (1 - neuron.beta), "v_leak": 0 * one}
    if isinstance(neuron, Integrator):
        return kinds[0](**settings), gain
    return kinds[1](
        **settings, v_threshold=one * neuron.threshold, metadata={RESET_KEY: neuron.reset}
    ), gain
