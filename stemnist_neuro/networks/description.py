"""A network as plain data. Every trainer, engine and exporter is built from this."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array

#: (channels, rows, columns). A dense layer's output is (units, 1, 1).
Shape = tuple[int, int, int]

#: Arrays in torch's layout, under ``layer.weight``, ``layer.bias``, ``layer.recurrent`` and
#: ``layer.norm.*``.
Weights = dict[str, Array]

Reset = Literal["zero", "subtract"]
BATCH_NORM_EPS = 1e-5


@dataclass(frozen=True)
class LIF:
    """A leaky integrate-and-fire neuron. Each step, with ``x`` the weighted input plus bias::

        current = alpha * current + x
        voltage = beta * voltage + current
        spike = voltage > threshold

    After a spike the voltage restarts from zero, or loses ``threshold`` on the next step.
    ``beta=1`` has no leak and ``alpha=0`` no synaptic current.
    """

    beta: float = 0.9
    alpha: float = 0.0
    threshold: float = 1.0
    reset: Reset = "zero"


@dataclass(frozen=True)
class Integrator:
    """A readout that follows :class:`LIF` but never fires. Its last voltage is the class score."""

    beta: float = 1.0
    alpha: float = 0.0


@dataclass(frozen=True)
class Activation:
    """A unit with no state, for ordinary CNNs. It cannot be deployed."""

    function: Literal["relu", "identity"] = "relu"


Neuron = LIF | Integrator | Activation


@dataclass(frozen=True)
class Pool:
    """Square windows that do not overlap. Rows and columns that fill no window are ignored."""

    mode: Literal["max", "sum"] = "max"
    size: int = 2


@dataclass(frozen=True)
class Layer:
    """Synapses, then batch norm, neurons, pooling and dropout, where each is present."""

    name: str
    channels: int
    neuron: Neuron = LIF()
    bias: bool = True
    batch_norm: bool = False
    dropout: float = 0.0


@dataclass(frozen=True)
class Conv(Layer):
    """A 2D convolution with a square kernel."""

    kernel: int = 3
    stride: int = 1
    padding: int = 0
    pool: Pool | None = None


@dataclass(frozen=True)
class Dense(Layer):
    """Fully connected to the flattened input and, if recurrent, to its own previous spikes."""

    recurrent: bool = False


@dataclass(frozen=True)
class Placed:
    """A layer with its shapes. A dense layer is a convolution whose kernel covers its input."""

    layer: Layer
    input_shape: Shape
    kernel: tuple[int, int]
    stride: int = 1
    padding: int = 0
    pool: Pool | None = None
    recurrent: bool = False

    @classmethod
    def of(cls, layer: Layer, input_shape: Shape) -> Placed:
        if isinstance(layer, Conv):
            kernel = (layer.kernel, layer.kernel)
            return cls(layer, input_shape, kernel, layer.stride, layer.padding, layer.pool)
        if isinstance(layer, Dense):
            return cls(layer, input_shape, input_shape[1:], recurrent=layer.recurrent)
        raise InputError(f"a layer must be a Conv or a Dense, got {layer!r}")

    @property
    def name(self) -> str:
        return self.layer.name

    @cached_property
    def neuron_shape(self) -> Shape:
        rows, columns = (
            (size + 2 * self.padding - kernel) // self.stride + 1
            for size, kernel in zip(self.input_shape[1:], self.kernel, strict=True)
        )
        return self.layer.channels, rows, columns

    @cached_property
    def output_shape(self) -> Shape:
        channels, rows, columns = self.neuron_shape
        size = self.pool.size if self.pool else 1
        return channels, rows // size, columns // size

    @property
    def neurons(self) -> int:
        return math.prod(self.neuron_shape)

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        """The shape of each of the layer's arrays in :data:`Weights`."""
        layer, channels = self.layer, self.layer.channels
        taps = (self.input_shape[0], *self.kernel)
        shapes: dict[str, tuple[int, ...]] = {
            "weight": (channels, *taps) if isinstance(layer, Conv) else (channels, math.prod(taps))
        }
        if layer.bias:
            shapes["bias"] = (channels,)
        if self.recurrent:
            shapes["recurrent"] = (channels, channels)
        if layer.batch_norm:
            shapes |= {
                f"norm.{n}": (channels,) for n in ("weight", "bias", "running_mean", "running_var")
            }
        return {f"{layer.name}.{key}": shape for key, shape in shapes.items()}


@dataclass(frozen=True)
class Network:
    """A chain of layers that maps frames of [steps, *input_shape] to class scores.

    The score is the last layer's spike count, or its final voltage if it is an integrator.
    """

    input_shape: Shape
    layers: tuple[Layer, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "input_shape", tuple(map(int, self.input_shape)))
        object.__setattr__(self, "layers", tuple(self.layers))
        require(
            len(self.input_shape) == 3 and min(self.input_shape) >= 1,
            f"input_shape must be (channels, rows, columns), got {self.input_shape}",
        )
        names = [layer.name for layer in self.layers]
        require(names and len(set(names)) == len(names), f"layers need distinct names, got {names}")
        for placed in self.placed:
            _check_layer(placed, is_last=placed is self.placed[-1], spiking=self.spiking)

    @cached_property
    def placed(self) -> tuple[Placed, ...]:
        placed, shape = [], self.input_shape
        for layer in self.layers:
            placed.append(Placed.of(layer, shape))
            require(
                min(layer.channels, placed[-1].stride, *placed[-1].kernel) >= 1
                and placed[-1].padding >= 0
                and (not placed[-1].pool or placed[-1].pool.size >= 1),
                f"layer {layer.name}: channels, kernel, stride and pool size must be positive",
            )
            shape = placed[-1].output_shape
            require(
                min(shape) >= 1,
                f"layer {layer.name}: its input {placed[-1].input_shape} is too small",
            )
        return tuple(placed)

    @property
    def spiking(self) -> bool:
        return not isinstance(self.layers[0].neuron, Activation)

    @property
    def outputs(self) -> int:
        return self.layers[-1].channels

    @property
    def weight_shapes(self) -> dict[str, tuple[int, ...]]:
        return {key: shape for placed in self.placed for key, shape in placed.weight_shapes.items()}

    @property
    def parameters(self) -> int:
        return sum(
            math.prod(shape) for key, shape in self.weight_shapes.items() if ".running_" not in key
        )

    def with_reset(self, reset: Reset) -> Network:
        """Return the same network with this reset in every spiking layer."""
        return self.with_spiking(lambda neuron: replace(neuron, reset=reset))

    def with_spiking(self, change: Callable[[LIF], LIF]) -> Network:
        """Return the same network with ``change`` applied to every spiking layer's neuron."""
        layers = [
            replace(layer, neuron=change(layer.neuron)) if isinstance(layer.neuron, LIF) else layer
            for layer in self.layers
        ]
        return replace(self, layers=tuple(layers))

    def check_weights(self, weights: Weights) -> None:
        """Refuse weights that are missing, extra, misshapen or not finite."""
        shapes = self.weight_shapes
        odd = sorted(set(shapes) ^ set(weights))
        require(not odd, f"the weights and the network disagree about {', '.join(odd)}")
        for key, shape in shapes.items():
            require(
                weights[key].shape == shape,
                f"{key} has the shape {weights[key].shape}, not {shape}",
            )
            require(np.isfinite(weights[key]).all(), f"{key} holds NaN or inf")

    def check_frames(self, shape: tuple[int, ...]) -> None:
        """Refuse input that is not [samples, steps, *input_shape]."""
        if len(shape) != 5 or tuple(shape[2:]) != self.input_shape or not shape[1]:
            expected = ", ".join(map(str, self.input_shape))
            raise InputError(f"frames must be [samples, steps, {expected}], got {list(shape)}")

    def to_json(self) -> dict[str, Any]:
        layers = [_tagged(layer) | {"neuron": _tagged(layer.neuron)} for layer in self.layers]
        return {"input_shape": self.input_shape, "layers": layers}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Network:
        layers = []
        for layer in stored["layers"]:
            parts = {"neuron": _untagged(layer["neuron"])}
            if layer.get("pool"):
                parts["pool"] = Pool(**layer["pool"])
            layers.append(_untagged(layer | parts))
        return cls(stored["input_shape"], tuple(layers))


def fold_batch_norm(network: Network, weights: Weights) -> tuple[Network, Weights]:
    """Merge each batch norm into its synapses. At inference the network is the same."""
    folded = {key: array for key, array in weights.items() if ".norm." not in key}
    for name in (layer.name for layer in network.layers if layer.batch_norm):
        gain = weights[f"{name}.norm.weight"] / np.sqrt(
            weights[f"{name}.norm.running_var"] + BATCH_NORM_EPS
        )
        centred = weights.get(f"{name}.bias", 0) - weights[f"{name}.norm.running_mean"]
        folded[f"{name}.weight"] = np.ascontiguousarray((weights[f"{name}.weight"].T * gain).T)
        folded[f"{name}.bias"] = centred * gain + weights[f"{name}.norm.bias"]
    layers = [
        replace(layer, batch_norm=False, bias=layer.bias or layer.batch_norm)
        for layer in network.layers
    ]
    return replace(network, layers=tuple(layers)), folded


def _tagged(part: Layer | Neuron) -> dict[str, Any]:
    return {"type": type(part).__name__, **asdict(part)}


def _untagged(stored: dict[str, Any]) -> Any:
    kinds = {kind.__name__: kind for kind in (Conv, Dense, LIF, Integrator, Activation)}
    return kinds[stored["type"]](**{key: value for key, value in stored.items() if key != "type"})


def _check_layer(placed: Placed, *, is_last: bool, spiking: bool) -> None:
    layer, neuron = placed.layer, placed.layer.neuron

    def check(condition: object, cause: str) -> None:
        require(condition, f"layer {layer.name}: {cause}")

    check(layer.name.isidentifier(), "the name must be letters, digits and underscores")
    check(0 <= layer.dropout < 1, f"dropout must be at least 0 and below 1, got {layer.dropout}")
    check(not is_last or isinstance(layer, Dense), "the last layer must be dense")
    check(not is_last or not layer.dropout, "the last layer's scores cannot be dropped out")
    check(isinstance(neuron, Activation) != spiking, "spiking and ordinary layers cannot be mixed")
    check(isinstance(neuron, LIF) or not placed.recurrent, "only LIF neurons can be recurrent")
    check(is_last or not isinstance(neuron, Integrator), "an integrator can only be the last layer")
    check(not placed.pool or placed.pool.mode in ("max", "sum"), "pooling must be 'max' or 'sum'")
    if isinstance(neuron, Activation):
        check(neuron.function in ("relu", "identity"), "the function must be 'relu' or 'identity'")
    else:
        check(
            0 <= neuron.beta <= 1 and 0 <= neuron.alpha <= 1,
            f"alpha and beta must be 0 to 1, got {neuron}",
        )
    if isinstance(neuron, LIF):
        check(
            0 < neuron.threshold < math.inf,
            f"the threshold must be positive, got {neuron.threshold}",
        )
        check(
            neuron.reset in ("zero", "subtract"),
            f"reset must be 'zero' or 'subtract', got {neuron.reset!r}",
        )
