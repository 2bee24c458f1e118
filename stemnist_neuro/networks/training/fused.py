"""The same module with snnTorch's per-step operations replaced by event-driven CPU kernels."""

from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import LIF, Conv, Placed, Shape
from stemnist_neuro.networks.propagation import MAX_POOL, POOL_CODES
from stemnist_neuro.networks.training import kernels
from stemnist_neuro.networks.training.modules import SnnTorchLayer, SnnTorchNetwork
from stemnist_neuro.networks.wiring import Wiring, wire

_NO_VECTOR, _NO_MATRIX, _NO_SEQUENCE = (np.zeros((0,) * axes, np.float32) for axes in (1, 2, 3))


class FusedLayer(SnnTorchLayer):
    """A spiking layer that visits only non-zero inputs and runs all steps in one pass."""

    def __init__(self, placed: Placed, wiring: Wiring, *, is_first: bool) -> None:
        super().__init__(placed)
        self.wiring, self.is_first = wiring, is_first
        self.pool_mode = POOL_CODES[placed.pool.mode if placed.pool else None]
        neuron = placed.layer.neuron if isinstance(placed.layer.neuron, LIF) else LIF()
        after_spike = (neuron.beta, neuron.threshold) if neuron.reset == "subtract" else (0, 0)
        self.dynamics = kernels.Dynamics(
            *map(np.float32, (neuron.alpha, neuron.beta, neuron.threshold, *after_spike))
        )

    def respond(self, inputs: Tensor) -> Tensor:
        if self.norm or not isinstance(self.placed.layer.neuron, LIF):
            return super().respond(inputs)
        return self._run(inputs, self.weight, self.bias, self.recurrent, fires=True)

    def synapses(self, inputs: Tensor) -> Tensor:
        return self._run(inputs, self.weight, self.bias, None, fires=False)

    def fire(self, currents: Tensor, neuron: LIF) -> Tensor:
        return self._run(currents, None, None, self.recurrent, fires=True)

    def _run(self, inputs: Tensor, *parameters: Tensor | None, fires: bool) -> Tensor:
        require(
            inputs.device.type == "cpu", "the fused engine runs on the CPU; use the snntorch engine"
        )
        outputs: Tensor = _Kernels.apply(inputs, *parameters, self, fires)
        return outputs


class FusedNetwork(SnnTorchNetwork):
    """Gives the spikes and gradients of :class:`SnnTorchNetwork`, on as many threads as torch."""

    def _make_layer(self, index: int) -> SnnTorchLayer:
        if not self.network.spiking:
            return super()._make_layer(index)
        return FusedLayer(
            self.network.placed[index], wire(self.network)[index], is_first=index == 0
        )

    def trace(self, frames: Tensor) -> Tensor:
        numba.set_num_threads(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))
        return super().trace(frames)


class _Kernels(torch.autograd.Function):
    """Synapses if ``weight`` is given, and then neurons and pooling if ``fires``."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        recurrent: Tensor | None,
        layer: FusedLayer,
        fires: bool,
    ) -> Tensor:
        placed, wiring, sequence = layer.placed, layer.wiring, tuple(inputs.shape[:2])
        if weight is None:
            # Nothing reads batch norm's output again, so the voltages can overwrite it.
            sources, packed, trace = _NO_SEQUENCE, _NO_VECTOR, _flat(inputs)
        else:
            sources = _flat(inputs, channels_first=layer.is_first)
            packed = weight.detach().numpy().take(wiring.weight_order)
            trace = np.empty((*sequence, placed.neurons), np.float32)
        offsets = np.zeros(placed.neurons, np.float32)
        if bias is not None:
            offsets.reshape(-1, len(bias))[:] = bias.detach().numpy()
        width = len(wiring.first_in_window)
        outputs = np.empty((*sequence, width), np.float32) if fires else _NO_SEQUENCE
        winners = np.empty((*sequence, width if layer.pool_mode == MAX_POOL else 0), np.uint32)
        kernels.forward(
            sources,
            wiring.first_run,
            wiring.runs,
            packed,
            offsets,
            layer.dynamics,
            _NO_MATRIX if recurrent is None else recurrent.detach().numpy().T.copy(),
            wiring.pooled_into,
            wiring.first_in_window,
            layer.pool_mode,
            trace,
            outputs,
            winners,
        )
        result = (
            _shaped(outputs, placed.output_shape) if fires else _shaped(trace, placed.neuron_shape)
        )
        ctx.save_for_backward(
            None if weight is None else inputs,
            weight,
            recurrent,
            None if recurrent is None else result,
        )
        ctx.layer, ctx.fires, ctx.arrays = layer, fires, (sources, trace, winners)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight, recurrent, spikes), (sources, trace, winners) = (
            ctx.saved_tensors,
            ctx.arrays,
        )
        layer, placed, wiring = ctx.layer, ctx.layer.placed, ctx.layer.wiring
        needs_inputs, needs_weight, needs_bias, needs_recurrent, *_ = ctx.needs_input_grad
        if ctx.fires:
            d_outputs = _flat(d_result)
            d_currents = np.empty_like(trace) if needs_inputs or needs_recurrent else _NO_SEQUENCE
        else:
            d_outputs, d_currents = _NO_SEQUENCE, _flat(d_result)
        d_packed = np.zeros((kernels.PARTS, 0 if weight is None else weight.numel()), np.float32)
        d_offsets = np.zeros((kernels.PARTS, placed.neurons), np.float32)
        kernels.backward(
            sources,
            wiring.first_run,
            wiring.runs,
            layer.dynamics,
            _NO_MATRIX if recurrent is None else recurrent.detach().contiguous().numpy(),
            wiring.pooled_into,
            layer.pool_mode,
            trace,
            winners,
            d_outputs,
            d_currents,
            d_packed,
            d_offsets,
        )

        d_inputs = d_weight = d_bias = d_recurrent = None
        if needs_inputs:
            d_inputs = _shaped(d_currents, placed.neuron_shape)
            if weight is not None:
                d_inputs = _input_gradient(placed, inputs, weight, d_inputs)
        if needs_weight:
            unpacked = np.empty(weight.shape, np.float32)
            unpacked.put(wiring.weight_order, d_packed.sum(0))
            d_weight = torch.from_numpy(unpacked)
        if needs_bias:
            d_bias = torch.from_numpy(d_offsets.sum(0).reshape(-1, len(weight)).sum(0))
        if needs_recurrent:
            d_recurrent = torch.einsum(
                "bti,btj->ij", torch.from_numpy(d_currents[:, 1:]), spikes[:, :-1].flatten(2)
            )
        return d_inputs, d_weight, d_bias, d_recurrent, None, None


def _flat(values: Tensor, *, channels_first: bool = False) -> Array:
    """[samples, steps, C, H, W] as the kernels' [samples, steps, neurons]; as a rule not a copy."""
    array = values.detach().numpy()
    ordered = np.ascontiguousarray(array if channels_first else array.transpose(0, 1, 3, 4, 2))
    return ordered.reshape(*array.shape[:2], -1)


def _shaped(flat: Array, shape: Shape) -> Tensor:
    channels, rows, columns = shape
    return torch.from_numpy(
        flat.reshape(*flat.shape[:2], rows, columns, channels).transpose(0, 1, 4, 2, 3)
    )


def _input_gradient(placed: Placed, inputs: Tensor, weight: Tensor, d_currents: Tensor) -> Tensor:
    """Silent neurons get a surrogate gradient too, so this product is dense: torch's job."""
    if isinstance(placed.layer, Conv):
        d_images: Tensor = torch.ops.aten.convolution_backward(
            d_currents.flatten(0, 1),
            inputs.flatten(0, 1),
            weight.contiguous(memory_format=torch.channels_last),
            *(None, [placed.stride] * 2, [placed.padding] * 2, [1, 1], False, [0, 0], 1),
            (True, False, False),
        )[0]
        return d_images.unflatten(0, inputs.shape[:2])
    channels_last = weight.view(-1, *placed.input_shape).permute(0, 2, 3, 1).flatten(1)
    return _shaped((d_currents.flatten(2) @ channels_last).numpy(), placed.input_shape)
