"""A finished recording as one image, whatever its place, size, pace and force."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch, SensorSize, check_inside
from stemnist_neuro.transforms.base import STEMNIST_SENSOR_SIZE, Transform

#: A taxel with this many events has half the weight of a very busy one.
_HALF_WEIGHT_EVENTS = 2

#: The squares of an image's cells sum to this, before rounding.
_INK = 1024

#: The standard deviation of the scaled positions, as a share of the image's side.
_SPREAD = 0.24


@dataclass(frozen=True)
class ToStrokeImage(Transform):
    """Whole numbers of [steps, phases * polarities, side, side], the same at each step.

    Column, row and time are each centred and scaled by their spread, and every event is shared
    among the eight cells around it. The narrower axis is stretched only halfway to the wider one,
    so that a 1 stays thin. Events past the image's edge land on it.
    """

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE
    side: int = 12
    phases: int = 5
    steps: int = 4

    def __post_init__(self) -> None:
        require(
            min(self.side, self.phases) >= 2 and self.steps >= 1,
            f"side and phases must be at least 2 and steps at least 1, got {self}",
        )

    @property
    def shape(self) -> tuple[int, int, int]:
        """[channels, rows, columns] of one step."""
        return self.phases * self.sensor_size[2], self.side, self.side

    def apply(self, batch: EventBatch) -> Array:
        events, (columns, rows, polarities) = batch.events, self.sensor_size
        check_inside(events, self.sensor_size)
        taxels = (batch.owners * rows + events["y"]) * columns + events["x"]
        weights = 1 / (np.bincount(taxels)[taxels] + _HALF_WEIGHT_EVENTS)
        weights /= batch.spread(batch.reduce(np.add, weights))

        def centred(field: str, least_variance: float) -> tuple[Array, Array]:
            offsets = events[field] - batch.spread(batch.reduce(np.add, events[field] * weights))
            return offsets, np.sqrt(batch.reduce(np.add, offsets**2 * weights) + least_variance)

        (x, width), (y, height), (t, length) = (
            centred("x", 0.25),
            centred("y", 0.25),
            centred("t", 1),
        )
        size = np.maximum(width, height)
        axes = (
            # Evenly spread times have a standard deviation of their range over the root of 12.
            (t / batch.spread(length * 12**0.5), self.phases, polarities * self.side**2),
            (y * batch.spread(_SPREAD / np.sqrt(height * size)), self.side, self.side),
            (x * batch.spread(_SPREAD / np.sqrt(width * size)), self.side, 1),
        )
        per_sample = self.shape[0] * self.side**2
        cells = batch.owners * per_sample + events["p"] * np.int64((polarities - 1) * self.side**2)
        image = spread_ink(cells, weights * _INK, axes, len(batch) * per_sample)
        levels = np.rint(np.sqrt(image)).astype(np.int16)
        return levels.reshape(len(batch), 1, *self.shape).repeat(self.steps, axis=1)


def spread_ink(
    cells: Array, ink: Array, axes: Iterable[tuple[Array, int, int]], size: int
) -> Array:
    """Share each event's ink among the cells around it, in a flat array of ``size``.

    ``cells`` holds where each event's image begins. An axis is each event's position, from -0.5 to
    0.5, and the axis's extent and stride. The edge takes what overhangs.
    """
    for position, extent, stride in axes:
        if extent > 1:
            position = np.clip(position * extent + (extent - 1) / 2, 0, extent - 1)
            lower = np.minimum(position.astype(np.int64), extent - 2)
            cells, upper = cells + lower * stride, ink * (position - lower)
            cells, ink = np.stack([cells, cells + stride]), np.stack([ink - upper, upper])
    return np.bincount(cells.ravel(), ink.ravel(), size)
