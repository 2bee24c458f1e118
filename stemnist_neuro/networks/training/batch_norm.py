"""Batch norm that writes no output: the neurons' kernel scales the currents as it reads them.

The kernels take a row of the image at a time, [rows, columns * channels], which is long enough to
vectorise and short enough to fold into channels quickly.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor
from torch.autograd.function import once_differentiable

from stemnist_neuro.compiling import compiled
from stemnist_neuro.events import Array
from stemnist_neuro.networks.propagation import parallel_kernel
from stemnist_neuro.networks.training.buffers import flat, shaped
from stemnist_neuro.networks.training.kernels import PARTS

#: The rows of a layer's statistics, [4, channels].
_GAIN, _SHIFT, _MEAN, _DEVIATION = range(4)


def deferred_norm(norm: Any, currents: Tensor, steps: int) -> tuple[Tensor, Array]:
    """Return ``currents`` as they are, and each channel's gain and shift as [2, channels].

    The gradient that comes back must be that of ``gain * currents + shift``, and is overwritten.
    ``currents`` has either ``steps`` steps, or one that stands for them all.
    """
    rows = flat(currents).reshape(-1, currents.shape[4] * norm.num_features)
    own = (
        t.detach().numpy() for t in (norm.weight, norm.bias, norm.running_mean, norm.running_var)
    )
    count = rows.size // norm.num_features * steps // currents.shape[1] if norm.training else 0
    statistics = _statistics(rows, count, norm.momentum, norm.eps, *own)
    passed = _Backward.apply(currents, norm.weight, norm.bias, rows, statistics, norm.training)
    return passed, statistics[:_MEAN]


class _Backward(torch.autograd.Function):
    """Passes the currents on, and takes their gradient back through batch norm."""

    @staticmethod
    def forward(ctx: Any, currents: Tensor, weight: Tensor, bias: Tensor, *facts: Any) -> Tensor:
        ctx.facts = facts
        return currents.detach()

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, d_normed: Tensor) -> tuple[Tensor | None, ...]:
        gradient = flat(d_normed)
        d_own = _backpropagate(gradient.reshape(ctx.facts[0].shape), *ctx.facts)
        d_currents = shaped(gradient, d_normed.shape[2:])
        return d_currents, *map(torch.from_numpy, d_own), None, None, None


@compiled
def _statistics(
    rows: Array,
    count: int,
    momentum: float,
    eps: float,
    weight: Array,
    bias: Array,
    running_mean: Array,
    running_var: Array,
) -> Array:
    """From a batch of ``count`` values per channel, which moves the running ones; or from those."""
    statistics, origin = np.empty((4, len(weight)), np.float32), rows[0, : len(weight)]
    # Measured from a value of its own, a channel's variance does not cancel away.
    measured = rows if count else rows[:0]
    sums = _sums(measured, origin, measured, origin)
    for c in range(len(weight)):
        mean, variance = running_mean[c], running_var[c]
        if count:
            offset = sums[0, c] * len(weight) / rows.size
            mean = origin[c] + offset
            variance = max(sums[1, c] * len(weight) / rows.size - offset**2, 0)
            running_mean[c] += momentum * (mean - running_mean[c])
            running_var[c] += momentum * (variance * count / max(count - 1, 1) - running_var[c])
        deviation = np.sqrt(variance + eps)
        statistics[_MEAN, c], statistics[_DEVIATION, c] = mean, deviation
        statistics[_GAIN, c] = weight[c] / deviation
        statistics[_SHIFT, c] = bias[c] - mean * weight[c] / deviation
    return statistics


@compiled
def _backpropagate(gradient: Array, rows: Array, statistics: Array, from_batch: bool) -> Array:
    """Turn ``gradient`` into the currents'. Return the weight's and the bias's, [2, channels]."""
    channels = statistics.shape[1]
    sums = _sums(gradient, np.zeros(channels, np.float32), rows, statistics[_MEAN])
    d_own, factors = np.empty((2, channels), np.float32), np.empty((4, rows.shape[1]), np.float32)
    for i in range(rows.shape[1]):
        c = i % channels
        gain, deviation = statistics[_GAIN, c], statistics[_DEVIATION, c]
        d_own[0, c], d_own[1, c] = sums[1, c] / deviation, sums[0, c]
        share = from_batch * gain * channels / rows.size
        factors[0, i], factors[1, i] = gain, share * d_own[0, c] / deviation
        factors[2, i], factors[3, i] = statistics[_MEAN, c], share * d_own[1, c]
    _combine(gradient, rows, factors[0], factors[1], factors[2], factors[3])
    return d_own


@compiled
def _sums(a: Array, a_origin: Array, b: Array, b_origin: Array) -> Array:
    """Per channel, the sums of ``a`` and of ``a * b``, each measured from its origin."""
    channels, width = len(a_origin), a.shape[1]
    origins, parts = np.empty((2, width), np.float32), np.zeros((PARTS, 2, width), np.float32)
    for i in range(width):
        origins[0, i], origins[1, i] = a_origin[i % channels], b_origin[i % channels]
    _accumulate(a, origins[0], b, origins[1], parts)
    sums = np.zeros((2, channels))
    for part in range(PARTS):
        for first in range(0, width, channels):
            for c in range(channels):
                sums[0, c] += parts[part, 0, first + c]
                sums[1, c] += parts[part, 1, first + c]
    return sums


@parallel_kernel
def _accumulate(a: Array, a_origin: Array, b: Array, b_origin: Array, parts: Array) -> None:
    for part in prange(PARTS):
        plain, products = parts[part, 0], parts[part, 1]
        for row in range(part * len(a) // PARTS, (part + 1) * len(a) // PARTS):
            for i in range(a.shape[1]):
                plain[i] += a[row, i] - a_origin[i]
                products[i] += (a[row, i] - a_origin[i]) * (b[row, i] - b_origin[i])


@parallel_kernel
def _combine(
    gradient: Array, rows: Array, gain: Array, slope: Array, mean: Array, offset: Array
) -> None:
    for row in prange(len(gradient)):
        for i in range(gradient.shape[1]):
            through_statistics = slope[i] * (rows[row, i] - mean[i]) + offset[i]
            gradient[row, i] = gain[i] * gradient[row, i] - through_statistics
