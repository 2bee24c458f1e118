"""The three STDP networks as Brian2 objects."""

import math
from typing import Any

import brian2 as b2
import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.networks.biophysical.circuit import Circuit, at_rest
from stemnist_neuro.networks.biophysical.jobs import CLEAR, MAX_SAMPLES_PER_JOB
from stemnist_neuro.networks.biophysical.models import COMPETE, SETTLE, Neuron
from stemnist_neuro.networks.biophysical.plasticity import Plasticity
from stemnist_neuro.networks.biophysical.rules import Rule

_BOOKKEEPING = """
theta : 1
total : 1
reward : 1
label : 1 (constant)
sample : 1
fired : boolean
due : boolean
"""
_COMPETING = "drive : 1\npeak : 1 (linked)\nlevel : 1 (linked)\nplace : integer (constant)"

# Only a neuron that fired has weights to reward and normalise, so only its synapses are visited.
_SETTLE = """
due = fired and (plastic != 0 or rewarding != 0)
right = int(label == shown(sample*second))
reward = rewarding*reward_rate*(right - punishment*(1 - right))
theta *= 1 - adapting*theta_decay
sample += 1
"""

_INTERNEURON = """
dv/dt = (-60*mV - v - g_e*v)/(10*ms) : volt (unless refractory)
dg_e/dt = -g_e/tau_e : 1
"""


def build(
    network: str,
    rule: dict[str, Any],
    neuron: dict[str, Any],
    units: dict[str, str],
    step_rate_hz: float,
    input_shape: list[int],
    kernel_shape: list[int],
    neurons: int,
    modulated: bool,
) -> Circuit:
    """Shapes are [planes, rows, columns]; only a convolution's kernel differs from its input."""
    circuit = Circuit(step_rate_hz, units, cues=3)
    circuit.table("shown", (MAX_SAMPLES_PER_JOB,))
    inputs = circuit.generator("inputs", math.prod(input_shape))
    cell, fields = Neuron(**neuron), _receptive_fields(input_shape, kernel_shape)
    shared, competitive = network == "convolutional", network != "diehl-cook"

    if competitive:
        layer = _competitive_layer(circuit, cell, neurons, places=len(fields))
        # Unit length makes the winner the neuron whose weights point most like the input.
        measure, size = "w**2", "sqrt(total{0})"
    else:
        layer = _layer(circuit, cell, neurons)
        _add_interneurons(circuit, layer)
        measure, size = "w", f"(total{{0}}/{len(inputs)})"
    scale = f"w *= 1 + int(norm > 0 and total{{0}} > 0)*(norm/({size} + 1e-300) - 1)"
    normalise = {
        "measured": ("settle", f"total_post += {measure}"),
        "scaled": ("settle", scale.format("_post")),
    }
    plasticity = Plasticity(
        inputs,
        layer,
        Rule(**rule),
        cell.on_input,
        reward_event="settle" if modulated else None,
        on_event=None if shared else normalise,
        shared_weights=shared,
        settings=circuit.settings,
        name="synapses",
    )
    for item in plasticity.objects:
        circuit.add(item)
    for traces in plasticity.traces:
        circuit.on_cue(CLEAR, traces, at_rest(traces))
    if shared:
        kernels = _share_kernels(circuit, plasticity.synapses, fields, neurons)
        totals = circuit.group("totals", neurons, "total : 1")
        by_feature = totals, np.arange(len(kernels)) % neurons
        circuit.on_cue(CLEAR, totals, "total = 0")
        circuit.on_cue(SETTLE, kernels, f"total += {measure}", "end", 10, by_feature)
        gated = scale.format("").replace(
            "norm > 0", "norm > 0 and (plastic != 0 or rewarding != 0)"
        )
        circuit.on_cue(SETTLE, kernels, gated, "end", 11, by_feature)
    else:
        plasticity.synapses.connect()
    circuit.monitor(layer)
    return circuit


def _layer(
    circuit: Circuit, cell: Neuron, size: int, model: str = "", wins: str = "True", clear: str = ""
) -> Any:
    """Neurons with an adaptive threshold, which start each sample at rest."""
    layer = circuit.group(
        "layer",
        size,
        f"{cell.model}\n{_BOOKKEEPING}\n{model}",
        threshold=f"({cell.threshold}) and ({wins})",
        reset=f"{cell.reset}\ntheta += adapting*theta_plus\nfired = True",
        refractory=cell.refractory or False,
        events={"settle": "due"},
    )
    layer.set_event_schedule("settle", when="after_resets", order=2)
    forget = f"{cell.at_rest}\nfired = False\ndue = False\ntotal = 0\n{clear}"
    circuit.on_cue(CLEAR, layer, at_rest(layer, forget))
    circuit.on_cue(SETTLE, layer, _SETTLE, "after_resets")
    return layer


def _competitive_layer(circuit: Circuit, cell: Neuron, features: int, places: int) -> Any:
    """Winner-take-all at each place: inhibition rises to the strongest drive, then relaxes."""
    wins = "drive > 0 and drive >= peak*level"
    layer = _layer(circuit, cell, features * places, _COMPETING, wins, "drive = 0")
    pools = circuit.group("pools", places, "peak : 1\nlevel : 1")
    layer.place = place = np.arange(features * places) // features
    layer.peak = b2.linked_var(pools, "peak", index="place")
    layer.level = b2.linked_var(pools, "level", index="place")
    circuit.on_cue(CLEAR, pools, "peak = 0\nlevel = 1")
    bid = "drive = v/(1 + adapting*theta)\npeak = clip(drive, peak, 1e300)"
    circuit.on_cue(COMPETE, layer, bid, pooled=(pools, place))
    pools.run_regularly("level -= margin*int(peak > 0)", when="end", name="relax")
    return layer


def _add_interneurons(circuit: Circuit, layer: Any) -> None:
    """Diehl and Cook's winner-take-all: each neuron's partner inhibits all of the others."""
    partners = circuit.group(
        "interneurons",
        len(layer),
        _INTERNEURON,
        threshold="v > -40*mV",
        reset="v = -45*mV",
        refractory=2 * b2.ms,
    )
    circuit.on_cue(CLEAR, partners, at_rest(partners, "v = -60*mV"))
    now = 0 * b2.second
    excite = circuit.synapses("excite", layer, partners, on_pre="g_e += excitation", delay=now)
    excite.connect(j="i")
    inhibit = circuit.synapses("inhibit", partners, layer, on_pre="g_i += inhibition", delay=now)
    inhibit.connect("i != j")


def _receptive_fields(input_shape: list[int], kernel_shape: list[int]) -> Array:
    """[places, kernel cells]: the input channel under each cell of the kernel at each place."""
    channels = np.arange(math.prod(input_shape)).reshape(input_shape)
    windows = np.lib.stride_tricks.sliding_window_view(channels, tuple(kernel_shape))
    return windows.reshape(-1, math.prod(kernel_shape))


def _share_kernels(circuit: Circuit, synapses: Any, fields: Array, features: int) -> Any:
    """Link each synapse's weight to a cell of its kernel, stored as [kernel cells, features]."""
    place, cell, feature = np.indices((*fields.shape, features)).reshape(3, -1)
    kernels = circuit.group("kernels", fields.shape[1] * features, "w : 1")
    synapses.connect(i=fields[place, cell], j=place * features + feature)
    synapses.slot = cell * features + feature
    synapses.w = b2.linked_var(kernels, "w", index="slot")
    return kernels
