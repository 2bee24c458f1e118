"""torch's tensors as the kernels' arrays, and back."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from stemnist_neuro.events import Array


def empty(*shape: int) -> Array:
    """Unlike numpy, torch aligns memory to cache lines. A vector that straddles two is slow."""
    if 0 in shape:
        return np.empty(shape, np.float32)
    return torch.empty(shape, dtype=torch.float32).numpy()


def flat(values: Tensor, *, channels_first: bool = False) -> Array:
    """[samples, steps, C, H, W] as the kernels' [samples, steps, neurons]; as a rule not a copy."""
    array = values.detach().numpy()
    ordered = array if channels_first else array.transpose(0, 1, 3, 4, 2)
    return np.ascontiguousarray(ordered, np.float32).reshape(*array.shape[:2], -1)


def shaped(values: Array, shape: Sequence[int]) -> Tensor:
    """The inverse of :func:`flat`, for a ``shape`` of (C, H, W)."""
    channels, rows, columns = shape
    return torch.from_numpy(
        values.reshape(*values.shape[:2], rows, columns, channels).transpose(0, 1, 4, 2, 3)
    )
