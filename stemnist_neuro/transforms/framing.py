"""Events to dense arrays, over a fixed window that starts at time zero."""

from dataclasses import dataclass

import numpy as np

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, EventBatch, SensorSize, check_inside
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US, STEMNIST_SENSOR_SIZE, Transform

MAX_CELLS_PER_SAMPLE = 2**28


@dataclass(frozen=True)
class Framing(Transform):
    """A grid of [bins, polarities, rows, columns]. An event outside it is an error, never lost.

    Bins are half-open, except that the last one also takes an event at exactly ``duration_us``.
    """

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE
    n_bins: int = 20
    duration_us: int = STEMNIST_DURATION_US

    def __post_init__(self) -> None:
        require(
            min(*self.shape, self.duration_us) >= 1,
            f"sensor_size, n_bins and duration_us must be positive, got {self}",
        )
        require(
            np.prod(self.shape, dtype=float) <= MAX_CELLS_PER_SAMPLE,
            f"frames of shape {self.shape} exceed the limit of {MAX_CELLS_PER_SAMPLE:,} cells",
        )

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """[bins, polarities, rows, columns] of one sample."""
        columns, rows, polarities = self.sensor_size
        return self.n_bins, polarities, rows, columns

    def cells(self, batch: EventBatch) -> Array:
        """Each event's index into the flattened [samples, bins, polarities, rows, columns]."""
        events = batch.events
        check_inside(events, self.sensor_size)
        times = events["t"]
        if len(times) and not 0 <= times.min() <= times.max() <= self.duration_us:
            raise InputError(
                f"events span {times.min()} to {times.max()} us, outside the framing window of "
                f"0 to {self.duration_us} us; raise duration_us or crop the recording"
            )
        bins, polarities, rows, columns = self.shape
        time_bin = np.minimum(times * bins // self.duration_us, bins - 1)
        plane = (batch.owners * bins + time_bin) * polarities
        if polarities > 1:
            plane += events["p"]
        return (plane * rows + events["y"]) * columns + events["x"]

    def count(self, batch: EventBatch) -> Array:
        """Events per cell, as int16 like Tonic's frames, or int32 where that would overflow."""
        cells = self.cells(batch)
        crowded = batch.counts.max(initial=0) >= 2**15 and np.bincount(cells).max() >= 2**15
        frames = np.zeros((len(batch), *self.shape), np.int32 if crowded else np.int16)
        np.add.at(frames.reshape(-1), cells, frames.dtype.type(1))
        return frames


@dataclass(frozen=True)
class ToFixedFrames(Framing):
    """Event counts, [bins, polarities, rows, columns]. The frames sum to the number of events."""

    def apply(self, batch: EventBatch) -> Array:
        return self.count(batch)


@dataclass(frozen=True)
class ToBinaryFrames(Framing):
    """One where a cell holds any event, [bins, polarities, rows, columns]."""

    def apply(self, batch: EventBatch) -> Array:
        frames = np.zeros((len(batch), *self.shape), np.int16)
        frames.reshape(-1)[self.cells(batch)] = 1
        return frames


@dataclass(frozen=True)
class ToRootFrames(Framing):
    """The rounded root of each count, [bins, polarities, rows, columns].

    A network can take that as a graded spike, and the root evens out light and heavy touches.
    """

    def apply(self, batch: EventBatch) -> Array:
        return _rounded_roots(self.count(batch), 1.0)


@dataclass(frozen=True)
class ToHeldFrames(Framing):
    """A recording as one image, held still: [steps, bins * polarities, rows, columns].

    A cell is ``gain * sqrt(count)``, rounded, for the reasons of :class:`ToRootFrames`.
    """

    steps: int = 4
    gain: float = 4.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.steps >= 1 and 0 < self.gain <= 10,
            f"steps must be positive and gain 0 to 10, got {self}",
        )

    def apply(self, batch: EventBatch) -> Array:
        bins, polarities, rows, columns = self.shape
        levels = _rounded_roots(self.count(batch), self.gain)
        return levels.reshape(len(batch), 1, bins * polarities, rows, columns).repeat(self.steps, 1)


def _rounded_roots(counts: Array, gain: float) -> Array:
    """In place. Most cells are empty, so only the others are visited."""
    cells = counts.reshape(-1)
    filled = np.flatnonzero(cells != 0)
    cells[filled] = np.rint(gain * np.sqrt(cells[filled], dtype=np.float64))
    return counts


@dataclass(frozen=True)
class ToTimeSurfaces(Framing):
    """``exp(-age / tau_us)`` of each taxel's latest event at the end of each bin, as float32."""

    tau_us: float = 200_000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.tau_us > 0, f"tau_us must be positive, got {self.tau_us}")

    def apply(self, batch: EventBatch) -> Array:
        cells = self.cells(batch)
        bin_us = self.duration_us / self.n_bins
        time_bin = cells // np.prod(self.shape[1:]) % self.n_bins
        age_us = (time_bin + 1) * bin_us - batch.events["t"]
        surfaces = np.zeros((len(batch), *self.shape), np.float32)
        np.maximum.at(surfaces.reshape(-1), cells, np.exp(-age_us / self.tau_us, dtype=np.float32))
        decay = np.float32(np.exp(-bin_us / self.tau_us))
        for step in range(1, self.n_bins):
            np.maximum(surfaces[:, step], surfaces[:, step - 1] * decay, out=surfaces[:, step])
        return surfaces


@dataclass(frozen=True)
class ToPolarityMap(Transform):
    """The paper's CNN input: whole-recording counts, [2, rows, columns], with ON in channel 0."""

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE

    def apply(self, batch: EventBatch) -> Array:
        timeless = batch.with_fields(t=np.zeros(len(batch.events), np.int64))
        counts = Framing(self.sensor_size, n_bins=1).count(timeless)
        return np.ascontiguousarray(counts[:, 0, ::-1])
