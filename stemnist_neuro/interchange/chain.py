"""Assemble a foreign chain of operations into a description, or refuse it by the node's name."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NoReturn

import numpy as np

from stemnist_neuro.errors import InputError
from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import (
    LIF,
    Conv,
    Dense,
    Integrator,
    Layer,
    Network,
    Pool,
    Shape,
    Weights,
)


def refuse(node: str, cause: str) -> NoReturn:
    raise InputError(f"node {node!r}: {cause}")


def one_value(node: str, name: str, values: Any) -> float:
    """The value that a whole layer shares. Lava's LIF has one decay and one threshold."""
    values = np.asarray(values, np.float64)
    if not values.size or not np.allclose(values, values.flat[0], rtol=1e-6, atol=1e-9):
        refuse(node, f"{name} must be one finite value for the whole layer, as in Lava's LIF")
    return float(values.flat[0])


def square(node: str, name: str, values: Any) -> int:
    """A size that is the same along rows and columns."""
    sizes = set(np.ravel(values).tolist())
    if len(sizes) != 1:
        refuse(node, f"{name} must be the same along rows and columns, got {values}")
    return int(sizes.pop())


@dataclass
class _Synapses:
    """A layer whose neurons are still to come. ``weight`` and ``bias`` are float64."""

    node: str
    layer: Layer
    weight: Array
    bias: Array | None


@dataclass
class Chain:
    """Takes operations in order. Scales, batch norm and a neuron's gain fold into the weights."""

    input_shape: Shape
    layers: list[Layer] = field(default_factory=list)
    weights: Weights = field(default_factory=dict)
    _open: _Synapses | None = None
    _input_gain: float = 1.0

    def dense(self, node: str, weight: Array, bias: Array | None) -> None:
        if np.ndim(weight) != 2:
            refuse(node, f"the weight must be a matrix, got the shape {np.shape(weight)}")
        self._begin(node, Dense(self._name(node), len(weight)), weight, bias)

    def conv(self, node: str, operation: Any, weight: Array, bias: Array | None) -> None:
        """``operation`` has a ``stride``, ``padding``, ``dilation`` and ``groups``, as torch's."""
        if square(node, "the dilation", operation.dilation) != 1 or operation.groups != 1:
            refuse(node, "dilated and grouped convolutions are not supported")
        kernel, padding = square(node, "the kernel", weight.shape[2:]), operation.padding
        if isinstance(padding, str):
            if padding == "same" and kernel % 2 == 0:
                refuse(node, "padding 'same' needs an odd kernel")
            padding = kernel // 2 if padding == "same" else 0
        layer = Conv(
            self._name(node),
            len(weight),
            kernel=kernel,
            stride=square(node, "the stride", operation.stride),
            padding=square(node, "the padding", padding),
        )
        self._begin(node, layer, weight, bias)

    def scale(self, node: str, gain: Any, offset: Any = None) -> None:
        """``gain * x + offset``, each one value or one per channel."""
        if self._open is None:
            if offset is not None:
                refuse(node, "an offset can only come between weights and their neurons")
            self._input_gain *= one_value(node, "the scale", gain)
            return
        synapses, gain = self._open, self._per_channel(node, gain)
        synapses.weight = (synapses.weight.T * gain).T
        synapses.bias = None if synapses.bias is None else synapses.bias * gain
        if offset is not None:
            self.add_bias(node, offset)

    def add_bias(self, node: str, offset: Any) -> None:
        synapses = self._synapses(node)
        synapses.bias = self._per_channel(node, offset) + (
            0 if synapses.bias is None else synapses.bias
        )

    def neurons(
        self, node: str, neuron: LIF | Integrator, gain: Any = 1.0, recurrent: Array | None = None
    ) -> None:
        """End the layer. ``gain`` scales everything that reaches these neurons."""
        synapses = self._synapses(node)
        if recurrent is not None and not isinstance(synapses.layer, Dense):
            refuse(node, "only a dense layer can be recurrent")
        self.scale(node, gain)
        layer = replace(synapses.layer, neuron=neuron, bias=synapses.bias is not None)
        arrays = {"weight": synapses.weight, "bias": synapses.bias}
        if recurrent is not None and isinstance(layer, Dense):
            layer = replace(layer, recurrent=True)
            arrays["recurrent"] = (recurrent.T * self._per_channel(node, gain)).T
        for kind, array in arrays.items():
            if array is not None:
                self.weights[f"{layer.name}.{kind}"] = np.ascontiguousarray(array, np.float32)
        self.layers.append(layer)
        self._open = None

    def pool(
        self, node: str, mode: Literal["max", "sum"], size: Any, stride: Any, padding: Any
    ) -> None:
        last = self.layers[-1] if self.layers else None
        if self._open or not isinstance(last, Conv) or last.pool:
            refuse(
                node,
                "pooling must act once on the spikes of a convolution; put it after the neurons",
            )
        size = square(node, "the window", size)
        if square(node, "the stride", stride) != size or square(node, "the padding", padding):
            refuse(node, "pooling windows must tile the input, with no overlap, gap or padding")
        if mode == "max" and self._input_gain < 0:
            refuse(node, "max-pooling cannot follow a negative scale")
        self.layers[-1] = replace(last, pool=Pool(mode, size))

    @property
    def awaits_neurons(self) -> bool:
        return self._open is not None

    def sum_pool_to_max(self, node: str, threshold: float, gain: float = 1.0) -> None:
        """Memoryless neurons that fire on any spike in a summed window make it a max-pool."""
        last = self.layers[-1] if self.layers else None
        fires_on_one = 0 <= threshold < gain * self._input_gain
        if self._open or not (isinstance(last, Conv) and last.pool and fires_on_one):
            refuse(node, "neurons need their own weights before them, unless they only max-pool")
        self.layers[-1], self._input_gain = replace(last, pool=replace(last.pool, mode="max")), 1.0

    def finish(self) -> tuple[Network, Weights]:
        """Weights with no neurons after them become a readout that sums over time."""
        if self._open:
            self.neurons(self._open.node, Integrator())
        if self._input_gain != 1:
            raise InputError("a scale after the last neurons is not supported; remove it")
        if not self.layers:
            raise InputError("the network has no layer with weights")
        network = Network(self.input_shape, tuple(self.layers))
        network.check_weights(self.weights)
        return network, self.weights

    def _begin(self, node: str, layer: Layer, weight: Array, bias: Array | None) -> None:
        if self._open:
            refuse(node, f"follows {self._open.node!r} with no neurons between them")
        self._open = _Synapses(node, layer, np.asarray(weight, np.float64) * self._input_gain, None)
        self._input_gain = 1.0
        if bias is not None:
            self.add_bias(node, bias)

    def _synapses(self, node: str) -> _Synapses:
        if self._open is None:
            refuse(node, "needs a dense or convolutional layer before it")
        return self._open

    def _per_channel(self, node: str, values: Any) -> Array:
        values, channels = np.asarray(values, np.float64), self._synapses(node).layer.channels
        if values.size == 1:
            return np.full(channels, values.item())
        if len(values) != channels:
            refuse(node, f"has values for {len(values)} channels, and its input has {channels}")
        return np.array([one_value(node, "each channel's gain or offset", row) for row in values])

    def _name(self, node: str) -> str:
        name = re.sub(r"\W", "_", node, flags=re.ASCII)
        name = name if name.isidentifier() else f"layer_{name}"
        while any(layer.name == name for layer in self.layers):
            name += "_"
        return name
