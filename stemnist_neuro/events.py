"""The event dtype, and the ragged batch that carries many recordings in one array."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stemnist_neuro.errors import InputError, require

Array = NDArray[Any]

#: Column, row, microseconds, polarity (0 = OFF, 1 = ON). Tonic merges polarities of -1 and +1.
EVENT_DTYPE = np.dtype([("x", "<i2"), ("y", "<i2"), ("t", "<i8"), ("p", "i1")])

#: (columns, rows, polarities), in Tonic's order.
SensorSize = tuple[int, int, int]


def make_events(x: ArrayLike, y: ArrayLike, t_us: ArrayLike, p: ArrayLike) -> Array:
    """Pack columns into an event array. ``t_us`` sets the length; the others broadcast."""
    events = np.empty(np.shape(t_us), EVENT_DTYPE)
    events["x"], events["y"], events["t"], events["p"] = x, y, t_us, p
    return events


def as_events(array: Array) -> Array:
    """Convert any of Tonic's event dtypes to ours. ``y`` may be absent; -1/+1 becomes 0/1."""
    if getattr(array, "dtype", None) == EVENT_DTYPE:
        return array
    fields = getattr(getattr(array, "dtype", None), "names", None) or ()
    require(
        {"x", "t", "p"} <= set(fields) and array.ndim == 1,
        "expected events, a structured array with the fields x, t, p and optionally y; "
        f"got {type(array).__name__} of {getattr(array, 'dtype', 'unknown type')}",
    )
    x, t, p = array["x"], array["t"], array["p"]
    y = array["y"] if "y" in fields else np.zeros_like(x)
    for name, column in (("x", x), ("y", y)):
        require(
            np.all((column >= 0) & (column < 2**15) & (column == np.floor(column))),
            f"event field {name} must hold whole numbers from 0 to 32767",
        )
    if t.dtype.kind == "f" and len(t):
        require(np.isfinite(t).all(), "event times must be finite")
        require(
            t.max() >= 1000 or np.all(t == np.floor(t)),
            f"event times end at {t.max():g}, which looks like seconds; give microseconds",
        )
    require(
        np.all((p == 0) | (p == 1)) or np.all(np.abs(p) == 1),
        "event polarities must be 0/1 or -1/+1",
    )
    return make_events(x, y, t, p > 0)


def check_inside(events: Array, sensor_size: SensorSize) -> None:
    """Refuse events that a sensor of this size cannot have produced."""
    if not len(events):
        return
    for field, size in zip("xyp", sensor_size, strict=True):
        # Tonic's one-polarity sensors mark their events with 0 or with 1.
        limit = 2 if field == "p" else size
        low, high = events[field].min(), events[field].max()
        if low < 0 or high >= limit or (field == "p" and high - low >= size):
            raise InputError(
                f"event field {field} spans {low} to {high}, which does not fit a sensor of "
                f"{sensor_size[0]} columns, {sensor_size[1]} rows and {sensor_size[2]} polarities"
            )


def frame_times_us(frames: ArrayLike, rate_hz: float) -> Array:
    """Time stamps of frame indices, rounded up so that a frame never falls in an earlier bin."""
    return np.ceil(np.asarray(frames) * 1e6 / rate_hz).astype(np.int64)


@dataclass(frozen=True, eq=False)
class EventBatch:
    """Recordings end to end: number ``i`` is ``events[offsets[i]:offsets[i + 1]]``."""

    events: Array
    offsets: Array

    @classmethod
    def from_samples(cls, samples: Iterable[Array]) -> EventBatch:
        """Join event arrays, in any of Tonic's dtypes, into one batch."""
        arrays = [as_events(sample) for sample in samples]
        # Joining raw bytes skips numpy's field-by-field copy, which is ten times slower.
        joined = bytearray().join(array.tobytes() for array in arrays)
        return cls.from_counts(np.frombuffer(joined, EVENT_DTYPE), [len(array) for array in arrays])

    @classmethod
    def from_counts(cls, events: Array, counts: ArrayLike) -> EventBatch:
        """Cut ``events`` into recordings of the given lengths."""
        return cls(events, np.concatenate([[0], np.cumsum(counts)]).astype(np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Array:
        """Return a copy of one recording, because several of Tonic's transforms write in place."""
        index = range(len(self))[index]
        return _copy(self.events[self.offsets[index] : self.offsets[index + 1]])

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    @cached_property
    def counts(self) -> Array:
        """Events per recording, [samples]."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The recording that each event belongs to, [events]."""
        return self.spread(np.arange(len(self)))

    def spread(self, per_sample: Array) -> Array:
        """Repeat one value per recording for each of its events."""
        return np.repeat(per_sample, self.counts, axis=0)

    def reduce(self, operation: np.ufunc, per_event: Array) -> Array:
        """Reduce one value per event to one per recording. An empty recording gets zero."""
        filled = self.counts > 0
        reduced = np.zeros(len(self), per_event.dtype)
        reduced[filled] = operation.reduceat(per_event, self.offsets[:-1][filled])
        return reduced

    def mean(self, per_event: Array) -> Array:
        """Average one value per event within each recording. An empty recording gets zero."""
        return self.reduce(np.add, per_event.astype(np.float64)) / np.maximum(self.counts, 1)

    def take(self, indices: ArrayLike) -> EventBatch:
        """Return the recordings at ``indices``, in that order."""
        indices = np.asarray(indices, np.int64)
        counts = self.counts[indices]
        shifts = self.offsets[:-1][indices] - (np.cumsum(counts) - counts)
        rows = np.arange(counts.sum()) + np.repeat(shifts, counts)
        return EventBatch.from_counts(self.events.take(rows), counts)

    def keep(self, mask: Array) -> EventBatch:
        """Return the batch with only the events where ``mask`` is true."""
        counts = self.reduce(np.add, mask.astype(np.int64))
        return EventBatch.from_counts(self.events.take(np.flatnonzero(mask)), counts)

    def with_fields(self, **fields: Array) -> EventBatch:
        """Return the batch with some of ``x``, ``y``, ``t`` and ``p`` replaced."""
        events = _copy(self.events)
        for name, values in fields.items():
            events[name] = values
        return EventBatch(events, self.offsets)

    def in_time_order(self) -> EventBatch:
        """Return the batch with each recording sorted by time. Ties keep their order."""
        times = self.events["t"]
        if np.all((np.diff(times) >= 0) | (np.diff(self.owners) > 0)):
            return self
        return EventBatch(self.events.take(np.lexsort((times, self.owners))), self.offsets)


def _copy(events: Array) -> Array:
    return np.frombuffer(bytearray(events.tobytes()), EVENT_DTYPE)
