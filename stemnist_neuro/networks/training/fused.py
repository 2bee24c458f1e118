"""The same module with snnTorch's per-step operations replaced by event-driven CPU kernels."""

import math
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.networks.description import LIF, Conv, Dense, Layer, Placed
from stemnist_neuro.networks.propagation import MAX_POOL, POOL_CODES
from stemnist_neuro.networks.training import kernels
from stemnist_neuro.networks.training.batch_norm import deferred_norm
from stemnist_neuro.networks.training.buffers import empty, flat, shaped
from stemnist_neuro.networks.training.modules import SnnTorchLayer, SnnTorchNetwork
from stemnist_neuro.networks.wiring import Wiring, wire

#: Past this share of non-zero inputs, torch's dense products are faster than visiting each.
_DENSE_FROM: dict[type[Layer], float] = {Conv: 0.25, Dense: 0.1}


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
        require(
            inputs.device.type == "cpu", "the fused engine runs on the CPU; use the snntorch engine"
        )
        if not isinstance(self.placed.layer.neuron, LIF):
            return super().respond(inputs)
        steps = inputs.shape[1]
        if not self.norm:
            return self._run(inputs, self.weight, self.bias, self.recurrent, steps=steps)
        currents = self.synapses(inputs[:, :1] if self._is_held(inputs) else inputs)
        currents, scaling = deferred_norm(self.norm, currents, steps)
        return self._run(currents, None, None, self.recurrent, steps=steps, scaling=scaling)

    def synapses(self, inputs: Tensor) -> Tensor:
        if not self.is_first:
            some = inputs[:2].detach().numpy()
            if np.count_nonzero(some != 0) > _DENSE_FROM[type(self.placed.layer)] * some.size:
                return super().synapses(inputs)
        return self._run(inputs, self.weight, self.bias, None)

    def _is_held(self, inputs: Tensor) -> bool:
        """Whether an image stays the same at every step, so that one convolution serves for all."""
        if not self.is_first or math.prod(self.placed.neuron_shape[1:]) == 1:
            return False
        frames = inputs.detach().numpy()
        return not inputs.requires_grad and all(
            (some == some[:, :1]).all() for some in (frames[:1], frames)
        )

    def _run(
        self,
        inputs: Tensor,
        *parameters: Tensor | None,
        steps: int = 0,
        scaling: Array | None = None,
    ) -> Tensor:
        outputs: Tensor = _Kernels.apply(inputs, *parameters, self, steps, scaling)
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
        threads = torch.get_num_threads()
        numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
        # As it starts, numba claims every core in the OpenMP runtime that it shares with torch.
        if torch.get_num_threads() != threads:
            torch.set_num_threads(threads)
        return super().trace(frames)


class _Kernels(torch.autograd.Function):
    """Synapses or batch norm's ``scaling``; then, if ``steps`` is not 0, neurons and pooling."""

    @staticmethod
    def forward(
        ctx: Any,
        inputs: Tensor,
        weight: Tensor | None,
        bias: Tensor | None,
        recurrent: Tensor | None,
        layer: FusedLayer,
        steps: int,
        scaling: Array | None,
    ) -> Tensor:
        placed, wiring, samples = layer.placed, layer.wiring, len(inputs)
        absent, width = empty(samples, 0, 0), len(wiring.first_in_window)
        fires, steps = steps > 0, steps or inputs.shape[1]
        sources, packed, currents = absent, empty(0 if weight is None else weight.numel()), absent
        if weight is None:
            currents = flat(inputs)
        else:
            sources = flat(inputs, channels_first=layer.is_first)
            weight.detach().numpy().take(wiring.weight_order, out=packed, mode="clip")
        gains, offsets = per_neuron = np.zeros((2, placed.neurons), np.float32)
        if scaling is not None:
            per_neuron.reshape(2, -1, scaling.shape[1])[:] = scaling[:, None]
        elif bias is not None:
            offsets.reshape(-1, len(bias))[:] = bias.detach().numpy()
        tables = kernels.Tables(
            wiring.first_run,
            wiring.runs,
            packed,
            gains,
            offsets,
            empty(0, 0) if recurrent is None else recurrent.detach().numpy().T.copy(),
            wiring.pooled_into,
            wiring.first_in_window,
            layer.pool_mode,
            placed.layer.channels,
        )
        # From sparse events or stored currents, voltages are found again faster than stored.
        kept = 0 if fires and (layer.is_first or weight is None) else samples
        trace = empty(kept, steps, placed.neurons)
        outputs = empty(samples, steps, width) if fires else absent
        has_winners = fires and layer.pool_mode == MAX_POOL
        winners = np.empty((kept, steps, width if has_winners else 0), np.uint32)
        kernels.forward(tables, layer.dynamics, sources, currents, trace, outputs, winners)
        result = (
            shaped(outputs, placed.output_shape) if fires else shaped(trace, placed.neuron_shape)
        )
        ctx.save_for_backward(
            None if weight is None else inputs,
            weight,
            recurrent,
            None if recurrent is None else result,
        )
        ctx.currents_shape = *inputs.shape[:2], placed.neurons
        ctx.layer, ctx.fires, ctx.arrays = layer, fires, (tables, sources, currents, trace, winners)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_result: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight, recurrent, spikes = ctx.saved_tensors
        tables, sources, currents, trace, winners = ctx.arrays
        layer, placed, wiring = ctx.layer, ctx.layer.placed, ctx.layer.wiring
        needs_inputs, needs_weight, needs_bias, needs_recurrent, *_ = ctx.needs_input_grad
        absent = empty(len(sources), 0, 0)
        if ctx.fires:
            d_outputs = flat(d_result)
            d_currents = empty(*ctx.currents_shape) if needs_inputs or needs_recurrent else absent
        else:
            d_outputs, d_currents = absent, flat(d_result)
        d_packed = empty(kernels.PARTS, len(tables.weights))
        d_packed.fill(0)
        d_offsets = np.zeros((kernels.PARTS, placed.neurons if needs_bias else 0), np.float32)
        feedback = empty(0, 0) if recurrent is None else recurrent.detach().contiguous().numpy()
        kernels.backward(
            *(tables, layer.dynamics, sources, currents, trace, winners, feedback),
            *(d_outputs, d_currents, d_packed, d_offsets),
        )
        d_inputs = d_weight = d_bias = d_recurrent = None
        if needs_inputs:
            d_inputs = shaped(d_currents, placed.neuron_shape)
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
        return d_inputs, d_weight, d_bias, d_recurrent, None, None, None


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
    return shaped((d_currents.flatten(2) @ channels_last).numpy(), placed.input_shape)
