"""Pressure or events to the spikes of afferents.

The result is ordinary ON events of a sensor with the populations stacked along its rows:
``y = population * rows + row``.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from stemnist_neuro.adapters.brian import STEP_RATE_HZ, to_steps
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.encoding import STEMNIST_RATE_HZ, check_pressure
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch, check_inside, frame_times_us, make_events
from stemnist_neuro.networks.biophysical.afferent_models import Afferents
from stemnist_neuro.networks.biophysical.jobs import (
    CLEAR,
    MAX_SAMPLES_PER_JOB,
    WORK_PER_JOB,
    Blueprint,
    Job,
    cue_spikes,
)
from stemnist_neuro.networks.biophysical.parameters import in_si, units_of
from stemnist_neuro.networks.biophysical.simulator import Mode, open_simulator
from stemnist_neuro.progress import track

#: In one recording: 22 minutes of writing, or 13 s in which all of 256 taxels change every frame.
MAX_CHANGES = 2**22
MAX_AFFERENTS = 2**16
_NOISE_DRAWS = 2**21
#: An afferent's step takes about as long as this many synaptic events.
_WORK_PER_STEP = 8


@dataclass(frozen=True, eq=False)
class _Stimulus:
    """One recording as changes of indentation, sorted by step. No taxel has two in a step."""

    length: int
    steps: Array
    taxels: Array
    changes_mm: Array


def step_rate_for(rate_hz: float) -> float:
    """The simulation's steps per second for pressure at this frame rate: a multiple of it."""
    require(1 <= rate_hz <= 1e5, f"the frame rate must be 1 to 100,000 Hz, got {rate_hz}")
    return float(rate_hz * math.ceil(STEP_RATE_HZ / rate_hz))


def respond_to_pressure(
    recordings: Iterable[Array],
    rate_hz: float = STEMNIST_RATE_HZ,
    afferents: Afferents = Afferents(),
    *,
    seed: int = 0,
    mode: Mode = "auto",
    workers: int | None = None,
) -> Iterator[Array]:
    """Yield the afferents' events for each recording of [frames, rows, columns].

    Frames are interpolated linearly. ``seed`` draws the noise, if there is any.
    """
    step_rate_hz, checked = step_rate_for(rate_hz), map(check_pressure, recordings)
    first = next(checked, None)
    if first is None:
        return
    per_frame, size = round(step_rate_hz / rate_hz), first.shape[1:]

    def stimulus(frames: Array) -> _Stimulus:
        require(frames.shape[1:] == size, f"a recording has {frames.shape[1:]} taxels, not {size}")
        before, after = (part.reshape(-1, math.prod(size)) for part in (frames[:-1], frames[1:]))
        frame, taxel = np.divmod(np.flatnonzero(before != after), before.shape[1])
        _check_changes(len(frame) * per_frame)
        change = (after[frame, taxel].astype(float) - before[frame, taxel]) * afferents.mm_per_unit
        steps = (frame[:, None] * per_frame + np.arange(per_frame)).ravel()
        order = np.argsort(steps, kind="stable")
        parts = steps, taxel.repeat(per_frame), (change / per_frame).repeat(per_frame)
        return _Stimulus(len(frames) * per_frame, *(part[order] for part in parts))

    skin = _Skin(afferents, (size[0], size[1]), step_rate_hz, leak_hz=0.0, seed=seed)
    yield from skin.respond(map(stimulus, chain([first], checked)), mode, workers)


def respond_to_events(
    data: Recordings,
    afferents: Afferents = Afferents(),
    *,
    seed: int = 0,
    mode: Mode = "auto",
    workers: int | None = None,
) -> Recordings:
    """Return the same samples with the afferents' events in place of the sensor's."""
    responses = stream_from_events(data, afferents, seed=seed, mode=mode, workers=workers)
    return as_responses(data, afferents, responses)


def as_responses(data: Recordings, afferents: Afferents, responses: Iterable[Array]) -> Recordings:
    columns, rows, _ = data.sensor_size
    return replace(
        data,
        batch=EventBatch.from_samples(responses),
        sensor_size=(columns, rows * len(afferents.populations), 1),
        origin=f"afferents on {data.origin}",
    )


def stream_from_events(
    data: Recordings, afferents: Afferents, *, seed: int, mode: Mode, workers: int | None
) -> Iterable[Array]:
    """As :func:`respond_to_events`, a sample at a time."""
    columns, rows, polarities = data.sensor_size
    check_inside(data.batch.events, data.sensor_size)
    length = int(to_steps(np.array(data.duration_us - 1), STEP_RATE_HZ)) + 1

    def stimulus(events: Array) -> _Stimulus:
        steps = np.minimum(to_steps(events["t"], STEP_RATE_HZ), length - 1)
        cells = (steps * rows + events["y"]) * columns + events["x"]
        cells, which = np.unique(cells, return_inverse=True)
        _check_changes(len(cells))
        signs = np.where((events["p"] > 0) | (polarities == 1), 1.0, -1.0)
        changes = np.bincount(which, signs, len(cells)) * afferents.mm_per_event
        return _Stimulus(length, cells // (rows * columns), cells % (rows * columns), changes)

    skin = _Skin(afferents, (rows, columns), STEP_RATE_HZ, 1000 / afferents.tau_event_ms, seed)
    responses = skin.respond(map(stimulus, data.batch), mode, workers)
    return track(responses, "Afferents", len(data), "sample")


def _check_changes(count: int) -> None:
    require(
        count <= MAX_CHANGES,
        f"a recording changes {count:,} times over taxels and steps, and the limit is "
        f"{MAX_CHANGES:,}; cut it into parts",
    )


class _Skin:
    """Plays stimuli in a row, a few seconds' work to a job, and cuts the spikes apart again."""

    def __init__(
        self,
        afferents: Afferents,
        array_size: tuple[int, int],
        step_rate_hz: float,
        leak_hz: float,
        seed: int,
    ) -> None:
        self.columns, self.taxels = array_size[1], math.prod(array_size)
        self.step_rate_hz, self.populations = step_rate_hz, len(afferents.populations)
        require(
            self.taxels * self.populations <= MAX_AFFERENTS,
            f"{self.taxels:,} taxels would take over {MAX_AFFERENTS:,} afferents",
        )
        parameters: dict[str, float] = {}
        for index, population in enumerate(afferents.populations):
            noise = {"noise_mv": afferents.noise * population.parameters["noise_mv"]}
            own = {**population.parameters, **noise, "leak_hz": leak_hz}
            parameters |= {f"p{index}_{key}": value for key, value in own.items()}
        self.rng = np.random.default_rng(seed) if afferents.noise else None
        self.values = {f"settings.{name}": value for name, value in in_si(parameters).items()}
        self.white = self.rng.standard_normal(_NOISE_DRAWS) if self.rng else np.zeros(0)
        self.arguments = {
            "populations": [(p.transduction, p.field_mm) for p in afferents.populations],
            "positions_mm": afferents.positions(*array_size).tolist(),
            "units": units_of(parameters),
            "step_rate_hz": step_rate_hz,
            "changes": MAX_CHANGES,
            "noise_draws": len(self.white),
        }

    def respond(
        self, stimuli: Iterable[_Stimulus], mode: Mode, workers: int | None
    ) -> Iterator[Array]:
        blueprint = Blueprint("afferent_circuit", self.arguments)
        simulator = open_simulator(blueprint, MAX_CHANGES, mode, workers)
        work = _WORK_PER_STEP * self.taxels * self.populations
        max_steps = min(simulator.max_steps, WORK_PER_JOB / work)
        timelines: deque[Array] = deque()

        def jobs() -> Iterator[Job]:
            for part in _in_parts(stimuli, max_steps):
                timelines.append(np.cumsum([0, *(stimulus.length for stimulus in part)]))
                yield self._job(part, timelines[-1])

        for result in simulator.run(jobs()):
            yield from self._events(result, timelines.popleft())

    def _job(self, part: list[_Stimulus], starts: Array) -> Job:
        steps = np.concatenate([s.steps + start for s, start in zip(part, starts, strict=False)])
        taxels = np.concatenate([stimulus.taxels for stimulus in part])
        changes_m = np.concatenate([stimulus.changes_mm for stimulus in part]) / 1000
        counts = np.bincount(taxels, minlength=self.taxels)
        # numpy sorts 16 bits by radix, several times faster.
        by_taxel = np.argsort(taxels.astype(np.uint16), kind="stable")
        values = self.values | {
            "changes.values": changes_m[by_taxel],
            "cursors.cursor": np.cumsum(counts) - counts,
        }
        if self.rng:
            shifts = np.floor(self.rng.random(len(part)) * _NOISE_DRAWS)
            values["shifts.values"] = shifts
            values["white.values"] = self.white
        spikes = {"taxels": (taxels, steps), "cues": cue_spikes({CLEAR: starts[:-1]})}
        outputs = (f"population{n}_spikes.{name}" for n in range(self.populations) for name in "it")
        return Job(int(starts[-1]), spikes, values, tuple(outputs))

    def _events(self, result: dict[str, Array], starts: Array) -> EventBatch:
        names = [f"population{n}_spikes" for n in range(self.populations)]
        fired = np.concatenate([result[f"{m}.i"] + n * self.taxels for n, m in enumerate(names)])
        steps = np.rint(np.concatenate([result[f"{m}.t"] for m in names]) * self.step_rate_hz)
        order = np.argsort(steps, kind="stable")
        fired, steps = fired[order], steps[order]
        counts = np.diff(np.searchsorted(steps, starts))
        times = frame_times_us(steps - starts[:-1].repeat(counts), self.step_rate_hz)
        events = make_events(fired % self.columns, fired // self.columns, times, 1)
        return EventBatch.from_counts(events, counts)


def _in_parts(stimuli: Iterable[_Stimulus], max_steps: float) -> Iterator[list[_Stimulus]]:
    part: list[_Stimulus] = []
    steps = changes = 0
    for stimulus in stimuli:
        steps, changes = steps + stimulus.length, changes + len(stimulus.steps)
        if part and (
            steps > max_steps or changes > MAX_CHANGES or len(part) == MAX_SAMPLES_PER_JOB
        ):
            yield part
            part, steps, changes = [], stimulus.length, len(stimulus.steps)
        part.append(stimulus)
    if part:
        yield part
