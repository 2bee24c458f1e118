"""A description as a torch module, with snnTorch's own neurons."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import snntorch
import torch
from torch import Tensor, nn
from torch.nn import functional

from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import (
    BATCH_NORM_EPS,
    LIF,
    Activation,
    Conv,
    Integrator,
    Network,
    Placed,
    Weights,
)


class SnnTorchLayer(nn.Module):
    """One layer over all steps, from [samples, steps, *input_shape] to its output shape."""

    def __init__(self, placed: Placed) -> None:
        super().__init__()
        self.placed = placed
        layer, shapes = placed.layer, placed.weight_shapes
        fan_in = torch.Size(shapes[f"{layer.name}.weight"][1:]).numel()

        def drawn(key: str, inputs: int) -> nn.Parameter | None:
            # The distribution that torch's Conv2d and Linear start from.
            shape = shapes.get(f"{layer.name}.{key}")
            return nn.Parameter(torch.empty(shape).uniform_(-1, 1) / inputs**0.5) if shape else None

        self.weight: Any = drawn("weight", fan_in)
        self.bias = drawn("bias", fan_in)
        self.recurrent = drawn("recurrent", layer.channels)
        self.norm = nn.BatchNorm2d(layer.channels, BATCH_NORM_EPS) if layer.batch_norm else None
        if isinstance(layer.neuron, LIF):
            neuron = layer.neuron
            self.lif = snntorch.Leaky(neuron.beta, neuron.threshold, reset_mechanism=neuron.reset)
            # snnTorch lists every neuron in a class variable, which would keep its graph alive.
            self.lif.instances.remove(self.lif)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.respond(inputs)
        return _drop(outputs, self.placed.layer.dropout) if self.training else outputs

    def respond(self, inputs: Tensor) -> Tensor:
        """Everything but dropout."""
        currents = self.synapses(inputs)
        if self.norm:
            currents = self.norm(currents.flatten(0, 1)).unflatten(0, inputs.shape[:2])
        neuron = self.placed.layer.neuron
        if isinstance(neuron, Integrator):
            return _decayed_sums(_decayed_sums(currents, neuron.alpha), neuron.beta)
        if isinstance(neuron, Activation):
            return self.pool(currents.relu() if neuron.function == "relu" else currents)
        return self.fire(currents, neuron)

    def synapses(self, inputs: Tensor) -> Tensor:
        """Weighted input plus bias. It has no state, so all steps go through in one call."""
        placed, inputs = self.placed, inputs.float()
        if not isinstance(placed.layer, Conv):
            return functional.linear(inputs.flatten(2), self.weight, self.bias)[..., None, None]
        images = inputs.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        currents = functional.conv2d(images, self.weight, self.bias, placed.stride, placed.padding)
        return currents.unflatten(0, inputs.shape[:2])

    def fire(self, currents: Tensor, neuron: LIF) -> Tensor:
        """Step the neurons through time and pool their spikes."""
        # snnTorch's Synaptic neuron ignores its input on the step after a reset to zero, which
        # Loihi does not. So the synaptic current is kept here, in front of a Leaky neuron.
        voltage = current = torch.zeros_like(currents[:, 0])
        spikes: list[Tensor] = []
        for drive in currents.unbind(1):
            if self.recurrent is not None and spikes:
                drive = (
                    drive
                    + functional.linear(spikes[-1].flatten(1), self.recurrent)[..., None, None]
                )
            current = neuron.alpha * current + drive if neuron.alpha else drive
            spike, voltage = self.lif(current, voltage)
            spikes.append(spike)
        self.lif.reset_mem()
        return self.pool(torch.stack(spikes, 1))

    def pool(self, values: Tensor) -> Tensor:
        pool = self.placed.pool
        if not pool:
            return values
        images = values.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        if pool.mode == "max":
            return functional.max_pool2d(images, pool.size).unflatten(0, values.shape[:2])
        return functional.avg_pool2d(images, pool.size, divisor_override=1).unflatten(
            0, values.shape[:2]
        )


class SnnTorchNetwork(nn.Module):
    """Maps frames of [samples, steps, channels, rows, columns] to scores of [samples, classes]."""

    def __init__(self, network: Network, weights: Weights | None = None) -> None:
        super().__init__()
        self.network = network
        # Loading weights must not move the caller's random numbers on.
        with torch.random.fork_rng([], enabled=weights is not None):
            self.layers = nn.ModuleList(map(self._make_layer, range(len(network.layers))))
        if weights is not None:
            network.check_weights(weights)
            with torch.no_grad():
                for key, tensor in self.named_weights().items():
                    tensor.copy_(torch.tensor(weights[key]))

    def _make_layer(self, index: int) -> SnnTorchLayer:
        return SnnTorchLayer(self.network.placed[index])

    def layer_outputs(self, frames: Tensor) -> Iterator[Tensor]:
        """Yield each layer's output after pooling, [samples, steps, channels, rows, columns]."""
        self.network.check_frames(frames.shape)
        values = frames
        for layer in self.layers:
            values = layer(values)
            yield values

    def trace(self, frames: Tensor) -> Tensor:
        """The last layer's spikes, or an integrator's voltages, [samples, steps, classes]."""
        *_, last = self.layer_outputs(frames)
        return last.flatten(2)

    def forward(self, frames: Tensor) -> Tensor:
        trace = self.trace(frames)
        return (
            trace[:, -1] if isinstance(self.network.layers[-1].neuron, Integrator) else trace.sum(1)
        )

    @torch.no_grad()
    def predict(self, frames: Array) -> Array:
        """Switch to evaluation mode and return the best class of each sample."""
        device = next(self.parameters()).device
        best: Array = self.eval()(torch.as_tensor(frames, device=device)).argmax(1).cpu().numpy()
        return best

    def named_weights(self) -> dict[str, Tensor]:
        """The live tensors, under the description's names."""
        tensors = {
            f"{layer.name}.{key}": tensor
            for layer, module in zip(self.network.layers, self.layers, strict=True)
            for key, tensor in module.state_dict(keep_vars=True).items()
        }
        return {key: tensors[key] for key in self.network.weight_shapes}

    def weights(self) -> Weights:
        """A numpy copy of the weights."""
        return {
            key: tensor.detach().cpu().numpy().copy()
            for key, tensor in self.named_weights().items()
        }


def _decayed_sums(values: Tensor, decay: float) -> Tensor:
    """``out[t] = decay * out[t - 1] + values[t]`` along the steps."""
    if decay == 0:
        return values
    if decay == 1:
        return values.cumsum(1)
    sums: list[Tensor] = []
    for value in values.unbind(1):
        sums.append(decay * sums[-1] + value if sums else value)
    return torch.stack(sums, 1)


def _drop(values: Tensor, probability: float) -> Tensor:
    """Dropout with a new mask each step, drawn 16 bits at a time: torch's own is 7 times slower."""
    if not probability:
        return values
    samples, steps, channels, rows, columns = values.shape
    words = torch.empty(-(-values.numel() // 4), dtype=torch.int64, device=values.device)
    draws = words.random_(-(2**63), None).view(torch.int16)[: values.numel()]
    kept = (
        draws.view(samples, steps, rows, columns, channels)
        >= min(round(probability * 2**16), 2**16 - 1) - 2**15
    )
    return values * kept.view(torch.uint8).to(values.dtype).div_(1 - probability).permute(
        0, 1, 4, 2, 3
    )
