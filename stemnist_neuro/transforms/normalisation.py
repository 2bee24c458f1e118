"""Remove where, how large and how fast a character was written. No event is lost."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch, SensorSize, check_inside
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US, STEMNIST_SENSOR_SIZE, Transform


def nearest_taxel(position: Array, size: int) -> Array:
    """Round positions along one axis; those beyond the edge land on it."""
    return np.clip(np.floor(position + 0.5), 0, size - 1)


def shift_inside(batch: EventBatch, position: Array, shift: Array, size: int) -> Array:
    """Move each recording along one axis by ``shift``, or as far as the sensor's edge allows."""
    low, high = batch.reduce(np.minimum, position), batch.reduce(np.maximum, position)
    # A recording wider than the sensor overhangs both edges equally.
    overhang = np.maximum(high - low - (size - 1), 0) / 2
    allowed = np.clip(shift, -low - overhang, size - 1 - high + overhang)
    return nearest_taxel(position + batch.spread(allowed), size)


@dataclass(frozen=True)
class Centre(Transform):
    """Move the mean event position to the middle of the sensor, by whole taxels."""

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE

    def apply(self, batch: EventBatch) -> EventBatch:
        check_inside(batch.events, self.sensor_size)
        moved = {}
        for axis, size in zip("xy", self.sensor_size, strict=False):
            position = batch.events[axis].astype(np.float64)
            moved[axis] = shift_inside(batch, position, (size - 1) / 2 - batch.mean(position), size)
        return batch.with_fields(**moved)


@dataclass(frozen=True)
class Rescale(Transform):
    """Centre and scale each recording onto a grid of ``output_size``.

    Parameters
    ----------
    output_size
        The sensor size of the result; it may be coarser or finer than the input's.
    spread
        The standard deviation of the scaled positions, as a share of the grid's side.
    keep_aspect
        Scale both axes alike, so that a 1 stays thin.
    """

    output_size: SensorSize = STEMNIST_SENSOR_SIZE
    spread: float = 0.25
    keep_aspect: bool = True

    def __post_init__(self) -> None:
        require(self.spread > 0, f"spread must be positive, got {self.spread}")

    def apply(self, batch: EventBatch) -> EventBatch:
        offsets = [batch.events[a] - batch.spread(batch.mean(batch.events[a])) for a in "xy"]
        # Under one taxel, the spread is mostly the width of the finger.
        deviations = [np.maximum(np.sqrt(batch.mean(offset**2)), 1) for offset in offsets]
        if self.keep_aspect:
            deviations = [np.maximum(*deviations)] * 2
        x, y = (
            nearest_taxel(offset * batch.spread(self.spread * size / width) + (size - 1) / 2, size)
            for offset, width, size in zip(offsets, deviations, self.output_size, strict=False)
        )
        return batch.with_fields(x=x, y=y)


@dataclass(frozen=True)
class FromFirstContact(Transform):
    """Count time from each recording's first event. It needs no look ahead, as in a stream."""

    def apply(self, batch: EventBatch) -> EventBatch:
        times = batch.events["t"]
        return batch.with_fields(t=times - batch.spread(batch.reduce(np.minimum, times)))


@dataclass(frozen=True)
class ToStrokePhase(Transform):
    """Replace time with progress through the stroke, stretched over ``duration_us``.

    With ``by="events"``, progress is the share of events so far, so pauses vanish. With
    ``by="time"``, it runs evenly from the first event to the last. Simultaneous events stay so.
    """

    duration_us: int = STEMNIST_DURATION_US
    by: Literal["events", "time"] = "events"

    def __post_init__(self) -> None:
        require(self.by in ("events", "time"), f"by must be 'events' or 'time', got {self.by!r}")

    def apply(self, batch: EventBatch) -> EventBatch:
        batch = batch.in_time_order()
        times = batch.events["t"]
        if self.by == "time":
            elapsed = times - batch.spread(batch.reduce(np.minimum, times))
            phase = elapsed / batch.spread(batch.reduce(np.maximum, elapsed) + 1)
        else:
            starts = (np.diff(times, prepend=-1) != 0) | (np.diff(batch.owners, prepend=-1) != 0)
            first_of_tie = np.maximum.accumulate(np.where(starts, np.arange(len(times)), 0))
            phase = (first_of_tie - batch.spread(batch.offsets[:-1])) / batch.spread(batch.counts)
        return batch.with_fields(t=phase * self.duration_us)
