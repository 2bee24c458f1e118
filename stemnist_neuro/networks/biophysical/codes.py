"""How a recording reaches a competitive layer: as a map, played as one volley of spikes.

A stronger cell fires later, at ``-tau * ln(value)`` before the volley's end. A membrane and an STDP
trace with the same ``tau`` then hold the map's dot product with the weights, and the map.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from stemnist_neuro.adapters.brian import SpikeTrains
from stemnist_neuro.events import Array, EventBatch, SensorSize, check_inside
from stemnist_neuro.transforms import ToFixedFrames
from stemnist_neuro.transforms.stroke_image import spread_ink

VOLLEY_RATE_HZ = 1000.0
VOLLEY_STEPS, VOLLEY_TAU_MS = 13, 8.0

#: Chosen on a validation part of the Four-Q re-encoding's training set.
_DWELL_EXPONENT, _SPREAD, _BLUR_CELLS, _STROKE_EXPONENT = 0.75, 0.25, 0.4, 0.35


def stroke_maps(batch: EventBatch, sensor_size: SensorSize, side: int, phases: int) -> Array:
    """Where the finger was in each phase of a character, [samples, phases, side, side].

    The character is centred, set upright and scaled. Both polarities count alike. Events count
    for less where they pile up on one taxel, so that a pause or a hard press does not skew it.
    """
    check_inside(batch.events, sensor_size)
    batch = batch.in_time_order()
    x, y = (batch.events[axis].astype(np.int64) for axis in "xy")
    taxel = (batch.owners * sensor_size[1] + y) * sensor_size[0] + x
    _, which, repeats = np.unique(taxel, return_inverse=True, return_counts=True)
    weight = repeats[which] ** -_DWELL_EXPONENT
    total = batch.spread(batch.reduce(np.add, weight))

    def mean(values: Array) -> Array:
        return batch.spread(batch.reduce(np.add, values * weight)) / total

    x, y = x - mean(x), y - mean(y)
    x -= y * mean(x * y) / (mean(y * y) + 1)
    width, height = (np.sqrt(mean(axis * axis) + 0.25) for axis in (x, y))
    larger = np.maximum(width, height)
    # Halfway between keeping the aspect and filling the grid: a 1 stays thinner than an O.
    x, y = (axis / np.sqrt(extent * larger) * _SPREAD for axis, extent in ((x, width), (y, height)))
    so_far = np.concatenate([[0], np.cumsum(weight)])
    progress = (so_far[1:] - batch.spread(so_far[batch.offsets[:-1]])) / total

    axes = (progress - 0.5, phases, side**2), (y, side, side), (x, side, 1)
    per_sample = phases * side**2
    maps = spread_ink(batch.owners * per_sample, weight, axes, len(batch) * per_sample)
    maps = maps.reshape(len(batch), phases, side, side)
    for axis in (2, 3):
        maps = gaussian_filter1d(maps, _BLUR_CELLS, axis, mode="constant")
    return maps**_STROKE_EXPONENT


def count_maps(batch: EventBatch, sensor_size: SensorSize, duration_us: int, bins: int) -> Array:
    """The root of each count per time bin, [samples, bins * polarities, rows, columns]."""
    counts = ToFixedFrames(sensor_size, bins, duration_us)(batch)
    return np.sqrt(counts, dtype=float).reshape(len(batch), -1, *counts.shape[-2:])


def to_volleys(maps: Array) -> SpikeTrains:
    """One spike per cell. Cells under a fifth of their map's peak stay silent."""
    values = maps.reshape(len(maps), -1)
    owners, cells = np.nonzero(values)
    share = values[owners, cells] / values.max(axis=1)[owners]
    steps = VOLLEY_STEPS - 1 + np.rint(VOLLEY_TAU_MS * np.log(share)).astype(np.int64)
    lengths, fires = np.full(len(maps), VOLLEY_STEPS), steps >= 0
    return SpikeTrains.from_samples(
        owners[fires], cells[fires], steps[fires], lengths, values.shape[1], VOLLEY_RATE_HZ
    )


def volley_values(volleys: SpikeTrains) -> Array:
    """What the volleys say, [samples, channels]: the input exactly as a network receives it."""
    values = np.zeros((len(volleys), volleys.channels))
    age = VOLLEY_STEPS - 1 - (volleys.steps - volleys.starts[volleys.owners])
    values[volleys.owners, volleys.indices] = np.exp(-age / VOLLEY_TAU_MS)
    return values
