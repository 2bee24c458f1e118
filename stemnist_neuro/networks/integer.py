"""A network in Loihi 2's number formats, and what running it returns."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import Integrator, Network
from stemnist_neuro.stored import json_as_array, json_from_array

#: Mixed-sign weights have eight bits: the even numbers of this range.
MIN_WEIGHT, MAX_WEIGHT = -256, 254
MIN_WEIGHT_EXP, MAX_WEIGHT_EXP = -8, 7
#: A larger weight takes a second synapse, whose exponent is higher by this much.
COARSE_EXP = 7
MAX_DOUBLE_WEIGHT = MAX_WEIGHT << COARSE_EXP
MAX_BIAS = 2**12 - 1
INPUT_BITS = 16
MAX_VTH = 2**17 - 1
DECAY_BITS = 12
DECAY_ONE = 2**DECAY_BITS

#: Input, threshold and bias are shifted left by this before they meet the voltage. Lava fixes it
#: for the first two, and NetX for the bias.
INPUT_SHIFT = 6

#: Current and voltage have 24 bits. Past this, the current wraps and the voltage saturates.
STATE_LIMIT = 2**23


@dataclass(frozen=True, eq=False)
class IntegerLayer:
    """The parameters of Lava's ``Sparse`` and ``LIF`` for one layer.

    Attributes
    ----------
    weight, recurrent
        Mantissas in torch's layout; their sums are scaled by ``2**weight_exp``. ``recurrent`` is
        empty unless the layer is recurrent. With an exponent of -1 or 0, a mantissa may have
        15 bits; it then takes two synapses.
    bias
        Per channel, added to the voltage.
    drive, drive_exp
        Per channel, added to the current. Loihi's bias bypasses the current, so a layer with a
        synaptic current gets its bias as the weights of a neuron that always fires.
    """

    weight: Array
    recurrent: Array
    weight_exp: int
    bias: Array
    drive: Array
    drive_exp: int
    du: int
    dv: int
    vth: int


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    """What the integer engine and Lava both run. A value that the chip cannot hold is refused."""

    network: Network
    layers: tuple[IntegerLayer, ...]

    def __post_init__(self) -> None:
        for placed, layer in zip(self.network.placed, self.layers, strict=True):
            name, channels = placed.name, (placed.layer.channels,)
            weight, exponent = _weight_range(layer.weight_exp), (MIN_WEIGHT_EXP, MAX_WEIGHT_EXP, 1)
            for field, shape, (low, high, step) in (
                ("weight", placed.weight_shapes[f"{name}.weight"], weight),
                ("recurrent", channels * 2 if placed.recurrent else (0, 0), weight),
                ("drive", channels, _weight_range(layer.drive_exp)),
                ("weight_exp", (), exponent),
                ("drive_exp", (), exponent),
                ("bias", channels, (-MAX_BIAS - 1, MAX_BIAS, 1)),
                ("du", (), (0, DECAY_ONE - 1, 1)),
                ("dv", (), (0, DECAY_ONE - 1, 1)),
                ("vth", (), (0, MAX_VTH, 1)),
            ):
                values = np.asarray(getattr(layer, field))
                require(
                    values.shape == shape,
                    f"layer {name}: {field} has the shape {values.shape}, not {shape}",
                )
                require(
                    values.dtype.kind == "i"
                    and np.all((values >= low) & (values <= high) & (values % step == 0)),
                    f"layer {name}: Loihi holds {field} as integers from {low} to {high} in steps "
                    f"of {step}; use quantize() to choose a scale that fits",
                )

    def flatten_frames(self, frames: Array) -> Array:
        """Check [samples, steps, *input_shape], and return it as int16 [samples, steps, inputs]."""
        frames = np.asarray(frames)
        self.network.check_frames(frames.shape)
        return self.graded(frames).reshape(*frames.shape[:2], math.prod(self.network.input_shape))

    def graded(self, values: Array) -> Array:
        """Return input as contiguous int16, or refuse it if that would change a value."""
        if values.dtype == np.int16:
            return np.ascontiguousarray(values)
        with np.errstate(invalid="ignore"):
            graded = np.ascontiguousarray(values, np.int16)
        if not (graded == values).all():
            raise InputError(
                f"layer {self.network.layers[0].name}: Loihi's input must be whole numbers from "
                "-32768 to 32767; use count or binary frames, or scale and round the input"
            )
        return graded

    def to_arrays(self) -> dict[str, Array]:
        """Everything as named arrays, to send to another process."""
        arrays = {
            f"{index}.{field.name}": np.array(getattr(layer, field.name), order="C")
            for index, layer in enumerate(self.layers)
            for field in fields(layer)
        }
        return arrays | {"network": json_as_array(self.network.to_json())}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> IntegerNetwork:
        network = Network.from_json(json_from_array(arrays["network"]))

        def value(key: str) -> Any:
            return arrays[key] if arrays[key].ndim else arrays[key].item()

        layers = (
            IntegerLayer(*(value(f"{index}.{field.name}") for field in fields(IntegerLayer)))
            for index in range(len(network.layers))
        )
        return cls(network, tuple(layers))


@dataclass(frozen=True, eq=False)
class Response:
    """What an integer network did, on any backend.

    Attributes
    ----------
    spikes
        uint8 [samples, steps, neurons] of the last layer. With ``all_layers``, the other layers
        come before it, each in (row, column, channel) order.
    voltage
        int32 [samples, classes] of the last layer after the last step.
    """

    network: Network
    spikes: Array
    voltage: Array

    @property
    def scores(self) -> Array:
        """Spike counts, or an integrator's voltages, [samples, classes]."""
        if isinstance(self.network.layers[-1].neuron, Integrator):
            return self.voltage
        counts: Array = self.spikes[..., -self.network.outputs :].sum(axis=1, dtype=np.int32)
        return counts

    @property
    def predictions(self) -> Array:
        """The best class of each sample. A tie goes to the first, as in torch."""
        best: Array = self.scores.argmax(axis=1)
        return best

    def differs_from(self, other: Response) -> Array:
        """For each sample, whether any spike or final voltage is not the same."""
        differs: Array = (self.spikes != other.spikes).any(axis=(1, 2)) | (
            self.voltage != other.voltage
        ).any(axis=1)
        return differs


def _weight_range(exponent: int) -> tuple[int, int, int]:
    if exponent in (-1, 0):
        return -MAX_DOUBLE_WEIGHT, MAX_DOUBLE_WEIGHT, 2
    return MIN_WEIGHT, MAX_WEIGHT, 2


def shift(values: Array, exponent: int) -> Array:
    """Scale by ``2**exponent`` as Lava's synapses do, rounding down."""
    return values << exponent if exponent > 0 else values >> -exponent
