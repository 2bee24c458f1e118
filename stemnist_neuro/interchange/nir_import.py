"""A NIR graph to a run. NIR's differential equations are stepped by forward Euler."""

from __future__ import annotations

import json
import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import nir
import numpy as np

from stemnist_neuro.datasets.hdf5_access import Hdf5Reader
from stemnist_neuro.datasets.load import load_recordings
from stemnist_neuro.errors import InputError, blame, require
from stemnist_neuro.files import PathLike
from stemnist_neuro.interchange.chain import Chain, one_value, refuse
from stemnist_neuro.networks.description import LIF, Integrator, Network, Weights
from stemnist_neuro.networks.run import Run, foreign_run

#: NIR has no time step. This is the one that snnTorch's exporter and the NIR paper use.
DEFAULT_DT_S = 1e-4

#: Keys of the metadata that our own exports carry.
DT_KEY, RESET_KEY, RUN_KEY = "dt", "reset", "stemnist_neuro_run"

_SYNAPSES = (nir.Affine, nir.Linear)
_SPIKING = (nir.LIF, nir.CubaLIF, nir.IF)
_NEURONS = (*_SPIKING, nir.LI, nir.CubaLI, nir.I)

logger = logging.getLogger(__name__)


def import_nir(
    source: PathLike | nir.NIRGraph,
    dt: float | None = None,
    *,
    data: Any = None,
    steps: int | None = None,
) -> Run:
    """Read a NIR file or graph as a run that Lava can execute, or refuse it by a node's name.

    Parameters
    ----------
    dt
        Seconds per step. By default the graph's own, from its metadata, else 1e-4.
    data, steps
        For a foreign graph: its input is ``data``'s event counts in this many frames, and its
        outputs are ``data``'s classes. With these the run can be evaluated on events.
    """
    require(dt is None or 0 < dt < math.inf, f"dt must be a positive number of seconds, got {dt}")
    require((data is None) == (steps is None), "give --data and --steps together")
    recordings = None if data is None else load_recordings(data)
    name = "the NIR graph" if isinstance(source, nir.NIRGraph) else Path(source)
    with blame(name, "a NIR graph"):
        graph = source if isinstance(source, nir.NIRGraph) else read_nir(Path(source))
        # A graph built in Python without metadata holds the class dict there.
        metadata = graph.metadata if isinstance(graph.metadata, dict) else {}
        own_dt = float(metadata.get(DT_KEY, DEFAULT_DT_S))
        network, weights = to_network(graph, dt or own_dt)
        if recordings is None and RUN_KEY in metadata and dt in (None, own_dt):
            run = _restore(json.loads(metadata[RUN_KEY]), network, weights)
        else:
            run = foreign_run(Path(name).stem, network, weights, recordings, steps)
    if dt is None and DT_KEY not in metadata:
        logger.info("%s states no time step, so it is %g s; pass --dt to change it", name, own_dt)
    return replace(run, dt_s=dt or own_dt)


def read_nir(path: Path) -> nir.NIRGraph:
    require(path.is_file(), "no such file")
    with h5py.File(path) as file:
        Hdf5Reader(file.id).check_self_contained()
        require("node" in file, "is HDF5, but not NIR: it has no 'node' group")
    graph = nir.read(path, type_check=False)
    require(isinstance(graph, nir.NIRGraph), f"holds one {type(graph).__name__} node, not a graph")
    return graph


def to_network(graph: nir.NIRGraph, dt: float) -> tuple[Network, Weights]:
    """Walk the graph from its input to its output."""
    nodes, edges = _flatten(graph)
    (_, source, _), *steps = _walk(nodes, edges)
    shape = [int(size) for size in source.input_type["input"]]
    while len(shape) > 1 and len(shape) != 3 and shape[0] == 1:  # Some exporters keep a batch axis.
        del shape[0]
    chain = Chain((shape[0], shape[1], shape[2]) if len(shape) == 3 else (math.prod(shape), 1, 1))
    for name, node, loop in steps:
        if isinstance(node, _SYNAPSES):
            chain.dense(name, node.weight, getattr(node, "bias", None))
        elif isinstance(node, nir.Conv2d):
            chain.conv(name, node, node.weight, node.bias)
        elif isinstance(node, nir.Scale):
            chain.scale(name, node.scale)
        elif isinstance(node, nir.SumPool2d | nir.AvgPool2d):
            chain.pool(name, "sum", node.kernel_size, node.stride, node.padding)
            if isinstance(node, nir.AvgPool2d):
                chain.scale(name, 1 / np.ravel(node.kernel_size)[0] ** 2)
        elif isinstance(node, nir.Threshold) and not chain.awaits_neurons:
            chain.sum_pool_to_max(name, one_value(name, "the threshold", node.threshold))
        elif isinstance(node, _NEURONS):
            _add_neurons(chain, name, node, loop, dt)
        elif not isinstance(node, nir.Flatten | nir.Output | nir.ir.graph.Identity):
            refuse(name, f"{type(node).__name__} is not supported")
    return chain.finish()


def _add_neurons(chain: Chain, name: str, node: Any, loop: Any, dt: float) -> None:
    def kept(tau: str) -> float:
        share = 1 - dt / one_value(name, tau, getattr(node, tau))
        if not -1e-6 <= share <= 1:
            refuse(name, f"{tau} is shorter than the step of {dt:g} s; pass a smaller --dt")
        return share if share > 1e-6 else 0.0

    if hasattr(node, "tau_syn"):
        alpha, beta = kept("tau_syn"), kept("tau_mem")
        gain = node.w_in * (1 - alpha) * node.r * (1 - beta)
    elif hasattr(node, "tau"):
        alpha, beta = 0.0, kept("tau")
        gain = node.r * (1 - beta)
    else:
        alpha, beta, gain = 0.0, 1.0, node.r * dt

    neuron: LIF | Integrator = Integrator(beta, alpha)
    if isinstance(node, _SPIKING):
        if np.any(node.v_reset):
            refuse(name, "Loihi resets to zero, and v_reset is not zero")
        threshold = one_value(name, "v_threshold", node.v_threshold)
        neuron = LIF(beta, alpha, threshold, node.metadata.get(RESET_KEY, "zero"))
    leak = np.asarray(getattr(node, "v_leak", 0))
    if isinstance(neuron, LIF) and not (
        chain.awaits_neurons or alpha or beta or leak.any() or loop
    ):
        chain.sum_pool_to_max(name, neuron.threshold, one_value(name, "r", gain))
        return
    if leak.any():
        if alpha:
            refuse(name, "v_leak must be zero where there is a synaptic current")
        chain.add_bias(name, leak * (1 - beta) / gain)
    if getattr(loop, "bias", None) is not None:
        chain.add_bias(name, loop.bias)
    chain.neurons(name, neuron, gain, loop.weight if loop else None)


def _flatten(graph: nir.NIRGraph, prefix: str = "") -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """Replace each nested graph with its nodes, wired past its own input and output."""
    nodes = {prefix + name: node for name, node in graph.nodes.items()}
    edges = [(prefix + source, prefix + target) for source, target in graph.edges]
    for name in [name for name, node in nodes.items() if isinstance(node, nir.NIRGraph)]:
        inner_nodes, inner_edges = _flatten(nodes.pop(name), f"{name}.")
        ports = [_only(inner_nodes, kind, f"node {name!r}") for kind in (nir.Input, nir.Output)]
        nodes |= {key: node for key, node in inner_nodes.items() if key not in ports}
        edges = [(ports[1] if a == name else a, ports[0] if b == name else b) for a, b in edges]
        edges += inner_edges
        for port in ports:
            through = [(a, d) for a, b in edges if b == port for c, d in edges if c == port]
            edges = [edge for edge in edges if port not in edge] + through
    return nodes, edges


def _only(nodes: dict[str, Any], kind: type, where: str) -> str:
    names = [name for name, node in nodes.items() if isinstance(node, kind)]
    require(len(names) == 1, f"{where} must have one {kind.__name__} node, and has {names}")
    return names[0]


def _walk(nodes: dict[str, Any], edges: list[tuple[str, str]]) -> Iterator[tuple[str, Any, Any]]:
    """Yield each node of the chain with its name, and the weights that loop back to it, if any."""
    targets: dict[str, list[str]] = {name: [] for name in nodes}
    for source, target in edges:
        if source not in nodes or target not in nodes:
            raise InputError(
                f"the edge from {source!r} to {target!r} names a node that does not exist"
            )
        targets[source].append(target)
    name, unvisited = _only(nodes, nir.Input, "the graph"), set(nodes)
    while True:
        loops = [
            t for t in targets[name] if targets[t] == [name] and isinstance(nodes[t], _SYNAPSES)
        ]
        loops = loops[:1] if isinstance(nodes[name], _SPIKING) else []
        onward = [target for target in targets[name] if target not in loops]
        if name not in unvisited:
            refuse(name, "is part of a cycle; only a layer's own dense feedback is supported")
        unvisited -= {name, *loops}
        yield name, nodes[name], nodes[loops[0]] if loops else None
        if isinstance(nodes[name], nir.Output) and not onward:
            break
        if len(onward) != 1:
            refuse(name, f"leads to {onward or 'no node'}; only a single chain is supported")
        (name,) = onward
    if unvisited:
        refuse(min(unvisited), "is not on the chain from the input to the output")


def _restore(stored: dict[str, Any], network: Network, weights: Weights) -> Run:
    """Give our own export its classes, transforms and grids back, unless it has been edited."""
    try:
        run = Run.from_json(stored, weights)
        if same_network(run.network, network):
            _ = run.grids and run.integer_network
            return run
    except InputError as error:
        logger.warning("The graph no longer matches the run that it came from: %s", error)
    return foreign_run(stored["model"], network, weights)


def same_network(first: Network, second: Network) -> bool:
    """Whether two networks compute the same at inference, up to rounding of their constants."""

    def essentials(network: Network) -> Any:
        layers = tuple(replace(layer, dropout=0.0) for layer in network.layers)
        text = json.dumps(replace(network, layers=layers).to_json())
        return json.loads(text, parse_float=lambda number: round(float(number), 9))

    return bool(essentials(first) == essentials(second))
