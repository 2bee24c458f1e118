"""Seeded random changes to events. Results stay on the sensor, in the window and in time order."""

import sys
from dataclasses import dataclass, field

import numpy as np

from stemnist_neuro.errors import require
from stemnist_neuro.events import EventBatch, SensorSize, check_inside, make_events
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US, STEMNIST_SENSOR_SIZE, Transform
from stemnist_neuro.transforms.normalisation import nearest_taxel, shift_inside


@dataclass
class Augmentation(Transform):
    """A random transform. Each call draws anew, and a ``seed`` fixes the sequence of draws.

    A DataLoader worker mixes in the seed that torch gave it. Otherwise every worker would repeat
    the same draws in every epoch, since each starts from a copy of the transform.
    """

    seed: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, int | float):
                require(value >= 0, f"{type(self).__name__}: {name} must be 0 or more, got {value}")
                require(
                    name != "probability" or value <= 1, f"probability must be 0 to 1, got {value}"
                )
        self._streams: dict[int, np.random.Generator] = {}

    def apply(self, batch: EventBatch) -> EventBatch:
        torch_data = sys.modules.get("torch.utils.data")
        worker = torch_data.get_worker_info() if torch_data else None
        stream = worker.seed + 1 if worker else 0
        if stream not in self._streams:
            # The class name keeps two kinds of augmentation with one seed independent.
            entropy = [self.seed or 0, stream, *type(self).__name__.encode()]
            self._streams[stream] = np.random.default_rng(None if self.seed is None else entropy)
        return self.perturb(batch, self._streams[stream])

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        """Apply the change with draws from ``rng``."""
        raise NotImplementedError


@dataclass
class RandomAffine(Augmentation):
    """Rotate, stretch and shear each recording about its centre, then shift it.

    Each setting bounds a uniform draw. ``stretch`` is the log of the scale, drawn per axis.
    """

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE
    rotation_degrees: float = 12.0
    stretch: float = 0.2
    shear: float = 0.2
    shift_taxels: float = 2.0

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        check_inside(batch.events, self.sensor_size)
        turn, wide, tall, lean, right, down = rng.uniform(-1, 1, (len(batch), 6)).T
        centre_x, centre_y = (batch.mean(batch.events[axis]) for axis in "xy")
        x = batch.events["x"] - batch.spread(centre_x)
        y = batch.events["y"] - batch.spread(centre_y)
        y = y * batch.spread(np.exp(tall * self.stretch))
        x = x * batch.spread(np.exp(wide * self.stretch)) + y * batch.spread(lean * self.shear)
        angle = np.radians(turn * self.rotation_degrees)
        cos, sin = batch.spread(np.cos(angle)), batch.spread(np.sin(angle))
        columns, rows, _ = self.sensor_size
        return batch.with_fields(
            x=shift_inside(batch, cos * x - sin * y, centre_x + right * self.shift_taxels, columns),
            y=shift_inside(batch, sin * x + cos * y, centre_y + down * self.shift_taxels, rows),
        )


@dataclass
class RandomTimeWarp(Augmentation):
    """Change each recording's pace, keeping the order of its events.

    ``stretch`` bounds the log of the change in length, ``bend`` the log of the exponent that
    hurries the start or the end, and ``shift_us`` the move of the whole stroke.
    """

    duration_us: int = STEMNIST_DURATION_US
    stretch: float = 0.25
    bend: float = 0.25
    shift_us: float = 200_000.0

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        longer, bent, later = rng.uniform(-1, 1, (len(batch), 3)).T
        times = batch.events["t"]
        first = batch.reduce(np.minimum, times)
        span = batch.reduce(np.maximum, times) - first
        phase = (times - batch.spread(first)) / batch.spread(np.maximum(span, 1))
        new_span = np.minimum(span * np.exp(longer * self.stretch), self.duration_us - 1)
        new_first = first + (span - new_span) / 2 + later * self.shift_us
        new_first = np.clip(new_first, 0, self.duration_us - 1 - new_span)
        phase **= batch.spread(np.exp(bent * self.bend))
        return batch.with_fields(
            t=np.rint(batch.spread(new_first) + phase * batch.spread(new_span))
        )


@dataclass
class RandomJitter(Augmentation):
    """Move each event by unbiased Gaussian noise in space and in time."""

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE
    duration_us: int = STEMNIST_DURATION_US
    std_taxels: float = 0.3
    std_us: float = 10_000.0

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        events = batch.events
        check_inside(events, self.sensor_size)
        dx, dy, dt = rng.standard_normal((len(events), 3)).T
        return batch.with_fields(
            x=nearest_taxel(events["x"] + dx * self.std_taxels, self.sensor_size[0]),
            y=nearest_taxel(events["y"] + dy * self.std_taxels, self.sensor_size[1]),
            t=np.clip(np.rint(events["t"] + dt * self.std_us), 0, self.duration_us - 1),
        ).in_time_order()


@dataclass
class RandomDrop(Augmentation):
    """Remove each event with this probability or, if ``varied``, with a random share of it."""

    probability: float = 0.1
    varied: bool = False

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        share = batch.spread(rng.random(len(batch))) if self.varied else 1
        return batch.keep(rng.random(len(batch.events)) >= self.probability * share)


@dataclass
class RandomDeadTaxels(Augmentation):
    """Silence each taxel of each recording with the given probability."""

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE
    probability: float = 0.1

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        check_inside(batch.events, self.sensor_size)
        alive = rng.random((len(batch), *self.sensor_size[:2])) >= self.probability
        return batch.keep(alive[batch.owners, batch.events["x"], batch.events["y"]])


@dataclass
class RandomStrokeOrder(Augmentation):
    """Draw the same shape in another order, as another writer might.

    With ``probability`` each, a stretch of the recording is played backwards, and its end is moved
    to the front. Polarities stay as they are.
    """

    probability: float = 0.2

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        times = batch.events["t"]
        first = batch.reduce(np.minimum, times)
        span = batch.reduce(np.maximum, times) - first
        reverses, rotates = rng.random((2, len(batch))) < self.probability
        # The ends are drawn past the recording's own, so that a stretch often reaches them.
        ends = np.sort(rng.uniform(-0.3, 1.3, (2, len(batch))), axis=0).clip(0, 1)
        start, stop = (batch.spread((end * span * reverses).astype(np.int64)) for end in ends)
        elapsed = times - batch.spread(first)
        elapsed = np.where((elapsed >= start) & (elapsed <= stop), start + stop - elapsed, elapsed)
        elapsed += batch.spread((rng.random(len(batch)) * span * rotates).astype(np.int64))
        return batch.with_fields(
            t=batch.spread(first) + elapsed % batch.spread(span + 1)
        ).in_time_order()


@dataclass
class RandomNoise(Augmentation):
    """Add a Poisson number of events, uniform over taxels, polarities and time."""

    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE
    duration_us: int = STEMNIST_DURATION_US
    mean_events: float = 5.0

    def perturb(self, batch: EventBatch, rng: np.random.Generator) -> EventBatch:
        added = rng.poisson(self.mean_events, len(batch))
        columns, rows, polarities = self.sensor_size
        x, y, t, p = rng.integers(
            [columns, rows, self.duration_us, polarities], size=(added.sum(), 4)
        ).T
        if polarities == 1:
            p += batch.events["p"].max(initial=0)
        events = np.insert(
            batch.events, np.repeat(batch.offsets[1:], added), make_events(x, y, t, p)
        )
        return EventBatch.from_counts(events, batch.counts + added).in_time_order()
