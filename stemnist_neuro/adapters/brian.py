"""Events and pressure as Brian2 takes them, for one sample or many in a row.

Time is kept in whole steps until the last moment, so no frame moves. Brian2 is imported only by
the methods that make its objects.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from stemnist_neuro.encoding import check_pressure, check_rate
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, EventBatch, SensorSize, check_inside
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US, STEMNIST_SENSOR_SIZE

#: Ten steps per frame of 120 Hz. Steps of 1 ms would move two thirds of the frames.
STEP_RATE_HZ = 1200.0

#: Brian2's spike generator counts steps in 32 bits.
MAX_STEPS = 2**31 - 2


@dataclass(frozen=True, eq=False)
class SpikeTrains:
    """The spikes of samples that play one after another.

    Attributes
    ----------
    indices, steps
        [spikes]: each spike's channel and its step within the whole run, sorted by step.
    starts
        [samples + 1]: each sample's first step, and the end of the last.
    """

    indices: Array
    steps: Array
    starts: Array
    channels: int
    step_rate_hz: float

    @classmethod
    def from_samples(
        cls, owners: Array, indices: Array, steps: Array, lengths: Array, channels: int, rate: float
    ) -> SpikeTrains:
        """Join samples of ``lengths`` steps. ``steps`` count from the start of each owner."""
        starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)
        steps, indices = np.divmod(np.sort((starts[owners] + steps) * channels + indices), channels)
        return cls(indices, steps, starts, channels, rate)

    @classmethod
    def join(cls, runs: Sequence[SpikeTrains]) -> SpikeTrains:
        """Play runs of the same channels and step rate one after another."""
        shifts = np.cumsum([0, *(run.starts[-1] for run in runs)])
        shifted = list(zip(runs, shifts, strict=False))
        return cls(
            np.concatenate([run.indices for run in runs]),
            np.concatenate([run.steps + shift for run, shift in shifted]),
            np.concatenate([*(run.starts[:-1] + shift for run, shift in shifted), shifts[-1:]]),
            runs[0].channels,
            runs[0].step_rate_hz,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def offsets(self) -> Array:
        """[samples + 1]: where each sample's spikes begin in ``indices`` and ``steps``."""
        return np.searchsorted(self.steps, self.starts)

    @property
    def owners(self) -> Array:
        """[spikes]: the sample that each spike belongs to."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def take(self, samples: Sequence[int] | Array) -> SpikeTrains:
        """Return these samples, in this order, as a run of their own."""
        samples = np.asarray(samples, np.int64)
        taken, indices = (
            EventBatch(column, self.offsets).take(samples) for column in (self.steps, self.indices)
        )
        starts = np.concatenate([[0], np.cumsum(np.diff(self.starts)[samples])])
        steps = taken.events + taken.spread(starts[:-1] - self.starts[samples])
        return SpikeTrains(indices.events, steps, starts, self.channels, self.step_rate_hz)

    def counts(self) -> Any:
        """Spikes per sample and channel, as a sparse [samples, channels] array."""
        from scipy.sparse import csr_matrix

        ones = np.ones(len(self.steps))
        return csr_matrix((ones, (self.owners, self.indices)), (len(self), self.channels))

    def with_spikes(self, indices: Array, seconds: Array, channels: int) -> SpikeTrains:
        """Return other spikes on the same timeline."""
        steps = np.rint(seconds * self.step_rate_hz).astype(np.int64)
        return SpikeTrains(indices, steps, self.starts, channels, self.step_rate_hz)

    def recorded(self, monitor: Any) -> SpikeTrains:
        """Return what a ``SpikeMonitor`` saw while these samples played."""
        return self.with_spikes(np.array(monitor.i), np.array(monitor.t_), len(monitor.source))

    @property
    def dt(self) -> Any:
        """The step as a Brian2 quantity. Give it to ``defaultclock.dt``."""
        from brian2 import second

        return second / self.step_rate_hz

    @property
    def duration(self) -> Any:
        """The length of all samples as a Brian2 quantity."""
        return int(self.starts[-1]) * self.dt

    def generator(self, name: str = "taxels", clock: Any = None) -> Any:
        """A ``SpikeGeneratorGroup`` that plays the spikes, from time zero."""
        return self._generator(self.channels, self.indices, self.steps, name, clock, "thresholds")

    def at_each_start(self, group: Any, statements: str, clock: Any = None) -> list[Any]:
        """Brian2 objects that run ``statements`` on ``group`` before each sample's first step.

        ``run_regularly`` would need a second clock, and in C++ standalone two clocks drift out of
        order unless the step is exact in binary. These objects use the network's one clock.
        """
        from brian2 import Synapses

        first = self.starts[:-1]
        cue = self._generator(1, np.zeros_like(first), first, f"{group.name}_cue*", clock, "start")
        link = Synapses(cue, group, on_pre=statements, clock=cue.clock, name=f"{cue.name}_link")
        link.connect()
        link.pre.when, link.pre.order = "start", 1
        return [cue, link]

    def _generator(
        self, size: int, indices: Array, steps: Array, name: str, clock: Any, when: str
    ) -> Any:
        from brian2 import SpikeGeneratorGroup, defaultclock

        clock = defaultclock if clock is None else clock
        require(
            abs(float(clock.dt_) * self.step_rate_hz - 1) < 1e-13,
            f"the clock's step is {float(clock.dt_):g} s, but these spikes are laid out at "
            f"{self.step_rate_hz:g} steps a second; set defaultclock.dt = trains.dt first",
        )
        require(
            self.starts[-1] <= MAX_STEPS,
            f"the run has {self.starts[-1]:,} steps, and Brian2 can play {MAX_STEPS:,}; split it",
        )
        return SpikeGeneratorGroup(
            size, indices, steps * self.dt, clock=clock, when=when, sorted=True, name=name
        )


def to_spike_trains(
    events: Array | EventBatch,
    sensor_size: SensorSize = STEMNIST_SENSOR_SIZE,
    duration_us: int = STEMNIST_DURATION_US,
    *,
    step_rate_hz: float = STEP_RATE_HZ,
    defer_collisions: bool = False,
    tail_us: int | None = None,
) -> SpikeTrains:
    """Lay out one recording or a batch. Channel = (polarity * rows + y) * columns + x.

    Parameters
    ----------
    step_rate_hz
        Steps per second. Frames keep their exact times if it is a multiple of the frame rate.
    defer_collisions
        A channel fires at most once in a step. A second event there is an error, unless this
        moves it to the next free step.
    tail_us
        Skip silence: each sample begins at its first event and ends this long after its last.
        None plays all of ``duration_us``. A sample always lasts until its last spike has played.
    """
    batch = events if isinstance(events, EventBatch) else EventBatch.from_samples([events])
    require(0 < step_rate_hz <= 1e6, f"step_rate_hz must be above 0, up to 1e6, got {step_rate_hz}")
    require(duration_us > 0, f"duration_us must be positive, got {duration_us}")
    require(tail_us is None or tail_us >= 0, f"tail_us must be 0 or more, got {tail_us}")
    check_inside(batch.events, sensor_size)
    times = batch.events["t"]
    require(
        times.min(initial=0) >= 0 and times.max(initial=0) <= duration_us,
        f"events must lie within 0 to {duration_us} us; raise duration_us or crop the recording",
    )
    columns, rows, polarities = sensor_size
    channels = columns * rows * polarities
    plane = batch.events["p"].astype(np.int64) * (polarities > 1)
    indices = (plane * rows + batch.events["y"]) * columns + batch.events["x"]
    wanted = to_steps(times, step_rate_hz)
    steps = _free_steps(batch.owners * channels + indices, wanted)
    if not defer_collisions and (steps != wanted).any():
        first = np.argmax(steps != wanted)
        raise InputError(
            f"sample {batch.owners[first]} has two events on channel {indices[first]} in the step "
            f"at {times[first]} us; raise step_rate_hz or pass defer_collisions=True"
        )
    if tail_us is not None:
        steps = steps - batch.spread(batch.reduce(np.minimum, steps))
    lengths = batch.reduce(np.maximum, steps) + 1
    if tail_us is None:
        lengths = np.maximum(lengths, to_steps(np.array(duration_us - 1), step_rate_hz) + 1)
    else:
        lengths += to_steps(np.array(tail_us), step_rate_hz)
    return SpikeTrains.from_samples(batch.owners, indices, steps, lengths, channels, step_rate_hz)


def to_steps(times_us: Array, rate_hz: float) -> Array:
    """The step that each time falls in."""
    # The nudge keeps a product that should be whole from falling just short.
    return np.floor((times_us + 1e-3) * rate_hz / 1e6).astype(np.int64)


def _free_steps(lines: Array, steps: Array) -> Array:
    """The earliest steps, none before those given, at which no line fires twice."""
    order = np.lexsort((steps, lines))
    # Each line's values lie above all earlier lines', so one running maximum serves them all.
    line_rank = np.cumsum(np.diff(lines[order], prepend=-1) != 0)
    shift = line_rank * (steps.max(initial=0) + 1) - np.arange(len(steps))
    shift += line_rank * len(steps)
    free = np.empty_like(steps)
    free[order] = np.maximum.accumulate(steps[order] + shift) - shift
    return free


def to_timed_array(
    pressure: Array | Sequence[Array], rate_hz: float, *, unit: Any = 1, name: str = "pressure"
) -> Any:
    """A ``TimedArray`` to call as ``pressure(t, taxel)``, where taxel = row * columns + column.

    ``pressure`` is one array of [frames, rows, columns], or many to play in a row. Each value is
    multiplied by ``unit`` and holds from the start of its frame to the start of the next.
    """
    from brian2 import TimedArray, second

    lone = isinstance(pressure, np.ndarray) and pressure.ndim != 4
    samples = [check_pressure(frames) for frames in ([pressure] if lone else pressure)]
    require(len({s.shape[1:] for s in samples}) == 1, "give one or more samples, all of one size")
    check_rate(rate_hz)
    values = np.concatenate(samples, dtype=np.float64)
    return TimedArray(values.reshape(len(values), -1) * unit, second / rate_hz, name=name)
