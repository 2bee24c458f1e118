"""Batch norm that writes no output: the neurons' kernel scales the currents as it reads them."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from stemnist_neuro.events import Array
from stemnist_neuro.networks.propagation import parallel_kernel
from stemnist_neuro.networks.training.buffers import flat, shaped
from stemnist_neuro.networks.training.kernels import PARTS


def deferred_norm(norm: nn.BatchNorm2d, currents: Tensor, steps: int) -> tuple[Tensor, Array]:
    """Return ``currents`` as they are, and each channel's gain and shift as [2, channels].

    The gradient that comes back must be that of ``gain * currents + shift``, and is overwritten.
    ``currents`` has either ``steps`` steps, or one that stands for them all.
    """
    running_mean, running_var = norm.running_mean.numpy(), norm.running_var.numpy()  # type: ignore[union-attr]
    if norm.training:
        rows = _rows(flat(currents), currents)
        # Measured from a value of its own, a channel's variance does not cancel away.
        origin = rows[0, : norm.num_features]
        offset, square = _moments(rows, origin, rows, origin)
        mean, variance = origin + offset, np.maximum(square - offset**2, 0)
        count = rows.size // norm.num_features * steps // currents.shape[1]
        running_mean += norm.momentum * (mean - running_mean)
        running_var += norm.momentum * (variance * count / max(count - 1, 1) - running_var)
    else:
        mean, variance = running_mean.astype(float), running_var.astype(float)
    deviation = np.sqrt(variance + norm.eps)
    gain = norm.weight.detach().numpy() / deviation
    passed = _Backward.apply(currents, norm.weight, norm.bias, mean, deviation, gain, norm.training)
    return passed, np.array([gain, norm.bias.detach().numpy() - mean * gain], np.float32)


class _Backward(torch.autograd.Function):
    """Passes the currents on, and takes their gradient back through batch norm."""

    @staticmethod
    def forward(ctx: Any, currents: Tensor, weight: Tensor, bias: Tensor, *facts: Any) -> Tensor:
        ctx.save_for_backward(currents)
        ctx.facts = facts
        return currents.view_as(currents)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_normed: Tensor) -> tuple[Tensor | None, ...]:
        (currents,), (mean, deviation, gain, from_batch) = ctx.saved_tensors, ctx.facts
        gradient = flat(d_normed)
        d_rows, rows = _rows(gradient, currents), _rows(flat(currents), currents)
        d_shift, d_gain = _moments(d_rows, 0 * mean, rows, mean)
        d_gain /= deviation
        slope, offset = from_batch * gain * d_gain / deviation, from_batch * gain * d_shift
        _combine(d_rows, rows, _along(rows, [gain, slope, mean, offset]))
        d_weight, d_bias = torch.tensor(np.array([d_gain, d_shift]) * (rows.size // len(gain)))
        d_currents = shaped(gradient, currents.shape[2:])
        return d_currents, d_weight.float(), d_bias.float(), *(None for _ in ctx.facts)


def _rows(values: Array, like: Tensor) -> Array:
    """A row of the image at a time: long enough to vectorise, and short enough to sum quickly."""
    _, _, channels, _, columns = like.shape
    return values.reshape(-1, columns * channels)


def _along(rows: Array, per_channel: list[Array]) -> Array:
    return np.tile(np.array(per_channel, np.float32), rows.shape[1] // len(per_channel[0]))


def _moments(a: Array, a_origin: Array, b: Array, b_origin: Array) -> Array:
    """Per channel, the means of ``a`` and of ``a * b``, each measured from its origin."""
    sums = np.zeros((PARTS, 2, a.shape[1]), np.float32)
    _accumulate(a, b, _along(a, [a_origin, b_origin]), sums)
    means: Array = sums.sum(0, float).reshape(2, -1, len(a_origin)).mean(1) / len(a)
    return means


@parallel_kernel
def _accumulate(a: Array, b: Array, origins: Array, sums: Array) -> None:
    for part in prange(PARTS):
        plain, products, a_origin, b_origin = sums[part, 0], sums[part, 1], origins[0], origins[1]
        for row in range(part * len(a) // PARTS, (part + 1) * len(a) // PARTS):
            for i in range(a.shape[1]):
                plain[i] += a[row, i] - a_origin[i]
                products[i] += (a[row, i] - a_origin[i]) * (b[row, i] - b_origin[i])


@parallel_kernel
def _combine(gradient: Array, currents: Array, factors: Array) -> None:
    gain, slope, mean, offset = factors[0], factors[1], factors[2], factors[3]
    for row in prange(len(gradient)):
        for i in range(gradient.shape[1]):
            through_statistics = slope[i] * (currents[row, i] - mean[i]) + offset[i]
            gradient[row, i] = gain[i] * gradient[row, i] - through_statistics
