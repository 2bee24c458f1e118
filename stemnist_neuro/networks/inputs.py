"""Events to a network's input."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from stemnist_neuro.errors import InputError
from stemnist_neuro.events import Array, EventBatch
from stemnist_neuro.networks.description import Network
from stemnist_neuro.transforms import Compose, Transform


def to_input(network: Network, transforms: Sequence[Transform], batch: EventBatch) -> Array:
    """Return [samples, steps, *input_shape]. A network with a flat input gets flattened frames."""
    frames = Compose(transforms)(batch)
    if not isinstance(frames, np.ndarray):
        raise InputError("the transforms must end with a framing, such as ToFixedFrames")
    if network.input_shape == (math.prod(frames.shape[2:]), 1, 1):
        frames = frames.reshape(*frames.shape[:2], *network.input_shape)
    network.check_frames(frames.shape)
    return frames


def in_chunks(
    network: Network, transforms: Sequence[Transform], batch: EventBatch, max_values: int
) -> Iterator[Array]:
    """Yield the input of consecutive samples, about ``max_values`` numbers at a time."""
    size = max(max_values // to_input(network, transforms, batch.take([0])).size, 1)
    for first in range(0, len(batch), size):
        yield to_input(network, transforms, batch.take(range(first, min(first + size, len(batch)))))


def calibration_frames(
    network: Network, transforms: Sequence[Transform], batch: EventBatch
) -> Array:
    """The input of a few hundred samples from across ``batch``."""
    return next(in_chunks(network, transforms, batch.take(spread_out(len(batch), 512)), 2**26))


def spread_out(total: int, limit: int | None) -> Array:
    """Up to ``limit`` evenly spaced indices, which cover the classes of sorted samples."""
    count = total if limit is None else min(total, limit)
    return np.arange(count) * total // max(count, 1)
