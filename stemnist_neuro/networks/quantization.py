"""From floating-point weights to Loihi's integers, with one scale per layer."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import (
    LIF,
    Activation,
    Integrator,
    Layer,
    Network,
    Weights,
    fold_batch_norm,
)
from stemnist_neuro.networks.engine import run_integer
from stemnist_neuro.networks.integer import (
    DECAY_ONE,
    MAX_BIAS,
    MAX_DOUBLE_WEIGHT,
    MAX_VTH,
    MAX_WEIGHT,
    MAX_WEIGHT_EXP,
    MIN_WEIGHT_EXP,
    STATE_LIMIT,
    IntegerLayer,
    IntegerNetwork,
)

#: The threshold spans at least this many input units, so that rounding an input stays small.
_MIN_VTH = 32

#: What the threshold spans, if it can, where the weights cannot be trained on their grid.
_PRECISE_VTH = 1024

#: Calibration keeps every state this many times below its limit, for inputs it has not seen.
_HEADROOM = 2
_TIE_MARGIN = 1 + 2**-18


@dataclass(frozen=True)
class Grid:
    """A layer's number format: a real input of 1 is ``scale`` of Loihi's input units."""

    scale: float
    weight_exp: int

    @property
    def weight_step(self) -> float:
        """The distance between neighbouring weights, in real units."""
        return 2 * 2.0**self.weight_exp / self.scale

    def steps_and_limits(self, layer: Layer) -> dict[str, tuple[float, float]]:
        """The spacing and largest magnitude of each kind of the layer's weights, in real units."""
        synapses = self.weight_step, self.weight_step * MAX_WEIGHT / 2
        largest_bias = MAX_DOUBLE_WEIGHT // 2 if _has_current(layer) else MAX_BIAS
        bias = 1 / self.scale, largest_bias / self.scale
        return {"weight": synapses, "recurrent": synapses, "bias": bias}


def why_not_deployable(network: Network) -> str | None:
    """What Loihi cannot do in this network, with the layer and the cure; None if it can run."""
    for layer in network.layers:
        if isinstance(layer.neuron, Activation):
            return (
                f"layer {layer.name}: Loihi runs spiking neurons, not {layer.neuron.function}; "
                "use a spiking model"
            )
        if isinstance(layer.neuron, LIF) and layer.neuron.reset != "zero":
            return (
                f"layer {layer.name}: Loihi resets to zero, not by subtraction, which would "
                "change its spikes; train it with reset to zero (--reset zero)"
            )
    return None


def quantize_network(
    network: Network, weights: Weights, grids: tuple[Grid, ...] | None = None
) -> IntegerNetwork:
    """Round a network onto ``grids``, or onto the finest ones that hold its weights."""
    network, weights = _prepare(network, weights)
    grids = grids or choose_grids(network, weights)
    layers = (
        _quantize_layer(layer, weights, grid)
        for layer, grid in zip(network.layers, grids, strict=True)
    )
    return IntegerNetwork(network, tuple(layers))


def choose_grids(
    network: Network, weights: Weights, frames: Array | None = None, *, precise: bool = False
) -> tuple[Grid, ...]:
    """Return the finest grids that clip no weight and, on ``frames``, overflow no state.

    With ``precise``, large weights get two synapses, so that they do not coarsen all the others.
    """
    network, weights = _prepare(network, weights)
    grids = [
        _grid(layer, weights, _largest_scale(layer, weights, precise), precise)
        for layer in network.layers
    ]
    while frames is not None:
        peaks = run_integer(quantize_network(network, weights, tuple(grids)), frames).peaks
        crowded = np.flatnonzero(peaks.max(axis=0, initial=0) * _HEADROOM > STATE_LIMIT)
        if not len(crowded):
            break
        # Only the first such layer is certain: its overflow may be what upsets the later ones.
        first = crowded[0]
        grids[first] = _grid(network.layers[first], weights, grids[first].scale / 2, precise)
    return tuple(grids)


def round_decays(network: Network) -> Network:
    """Return the network with each alpha and beta at the nearest value that Loihi can hold."""
    layers = []
    for layer in network.layers:
        du, dv = _decays(layer)
        neuron = replace(layer.neuron, alpha=1 - (du + 1) / DECAY_ONE, beta=1 - dv / DECAY_ONE)  # type: ignore[call-arg]
        layers.append(replace(layer, neuron=neuron))
    return replace(network, layers=tuple(layers))


def break_ties(network: Network) -> Network:
    """Raise each threshold by too little to change its integer.

    Weights on a grid often sum to exactly the threshold. Loihi then stays silent, and without this
    margin a floating-point simulator would fire or not by its own rounding.
    """
    return network.with_spiking(lambda lif: replace(lif, threshold=lif.threshold * _TIE_MARGIN))


def _decays(layer: Layer) -> tuple[int, int]:
    """Lava's du and dv. They have 12 bits, so alpha = 1 and beta = 0 land one 4096th away."""
    neuron = cast(LIF | Integrator, layer.neuron)
    du, dv = (
        DECAY_ONE - 1 - round(neuron.alpha * DECAY_ONE),
        DECAY_ONE - round(neuron.beta * DECAY_ONE),
    )
    return max(du, 0), min(dv, DECAY_ONE - 1)


def _prepare(network: Network, weights: Weights) -> tuple[Network, Weights]:
    if reason := why_not_deployable(network):
        raise InputError(reason)
    network.check_weights(weights)
    return fold_batch_norm(network, weights)


def _largest(weights: Weights, layer: Layer, *kinds: str) -> float:
    return max(float(np.abs(weights.get(f"{layer.name}.{kind}", 0)).max()) for kind in kinds)


def _largest_scale(layer: Layer, weights: Weights, precise: bool) -> float:
    scale = MAX_WEIGHT / (_largest(weights, layer, "weight", "recurrent") or 1)
    if isinstance(layer.neuron, LIF):
        in_units = scale * layer.neuron.threshold
        scale *= 2 ** max(0, math.ceil(math.log2(_MIN_VTH / in_units)))
        if precise:
            finer = min(_PRECISE_VTH / layer.neuron.threshold, _safe_scale(layer, weights))
            scale = max(scale, finer)
        scale = min(scale, MAX_VTH / 2 / _HEADROOM / layer.neuron.threshold)
    if _has_current(layer):
        return scale
    # Half the range, since fine-tuning may still raise the bias.
    bias_room = MAX_BIAS / 2
    return min(scale, bias_room / (_largest(weights, layer, "bias") or 1e-30))


def _safe_scale(layer: Layer, weights: Weights) -> float:
    """The scale up to which no binary input can make the layer's current wrap."""
    arrays = [weights.get(f"{layer.name}.{kind}") for kind in ("weight", "recurrent", "bias")]
    rows = np.hstack([array.reshape(layer.channels, -1) for array in arrays if array is not None])
    current = float(np.abs(rows).sum(axis=1).max()) * DECAY_ONE / (_decays(layer)[0] + 1)
    return min(MAX_VTH / (current or 1), MAX_DOUBLE_WEIGHT / 2 / (float(np.abs(rows).max()) or 1))


def _has_current(layer: Layer) -> bool:
    return _decays(layer)[0] < DECAY_ONE - 1


def _grid(layer: Layer, weights: Weights, scale: float, precise: bool) -> Grid:
    if isinstance(layer.neuron, LIF):
        # Weights and threshold share the scale; a whole-number threshold then has no error.
        scale = math.floor(scale * layer.neuron.threshold) / layer.neuron.threshold
    largest = _largest(weights, layer, "weight", "recurrent") * scale
    exponent = _exponent(largest, MAX_WEIGHT, MIN_WEIGHT_EXP)
    if precise and exponent > 0 and 2 * largest <= MAX_DOUBLE_WEIGHT:
        exponent = -1
    require(
        scale > 0 and exponent <= MAX_WEIGHT_EXP,
        f"layer {layer.name}: its weights, bias or voltages are too large beside its threshold for "
        "Loihi's number ranges; raise the threshold, add a leak or train with weight decay",
    )
    return Grid(scale, exponent)


def _exponent(largest: float, limit: int, lowest: int) -> int:
    """The smallest exponent at which ``largest`` has a mantissa within ``limit``."""
    return max(lowest, math.ceil(math.log2(largest / limit) - 1e-6)) if largest else max(lowest, 0)


def _quantize_layer(layer: Layer, weights: Weights, grid: Grid) -> IntegerLayer:
    neuron = layer.neuron
    bias = (
        weights.get(f"{layer.name}.bias", np.zeros(layer.channels)).astype(np.float64) * grid.scale
    )
    du, dv = _decays(layer)
    drive, direct = (bias, 0 * bias) if _has_current(layer) else (0 * bias, bias)
    largest = np.abs(drive).max()
    drive_exp = -1 if 2 * largest <= MAX_DOUBLE_WEIGHT else _exponent(largest, MAX_WEIGHT, 0)
    return IntegerLayer(
        weight=_even(weights[f"{layer.name}.weight"], grid.weight_step),
        recurrent=_even(weights.get(f"{layer.name}.recurrent", np.zeros((0, 0))), grid.weight_step),
        weight_exp=grid.weight_exp,
        bias=np.rint(direct).astype(np.int32),
        drive=_even(drive, 2 * 2.0**drive_exp),
        drive_exp=drive_exp,
        du=du,
        dv=dv,
        vth=round(grid.scale * neuron.threshold) if isinstance(neuron, LIF) else MAX_VTH,
    )


def _even(values: Array, step: float) -> Array:
    return 2 * np.rint(values.astype(np.float64) / step).astype(np.int32)
