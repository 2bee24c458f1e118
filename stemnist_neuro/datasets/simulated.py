"""Simulated handwriting: raw pressure frames of a finger that draws on a 16x16 skin.

The constants are fitted to the paper's event counts, thresholds and spreads, and to the resting
level, noise and pulse shapes of one official raw file. Nothing here is a real recording.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from stemnist_neuro.datasets.glyphs import GLYPHS
from stemnist_neuro.datasets.hdf5 import Pressure
from stemnist_neuro.datasets.layout import SampleName
from stemnist_neuro.datasets.raw import Loader, RawRecordings
from stemnist_neuro.datasets.recordings import SIMULATED, Recordings, Sample
from stemnist_neuro.datasets.statistics import PAPER_MEANS
from stemnist_neuro.defaults import DEFAULT_WRITERS
from stemnist_neuro.encoding import PAPER_THRESHOLD, ThresholdRule, encode_pressure, is_built_in
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US, STEMNIST_SENSOR_SIZE

MAX_SAMPLES = 1_000_000
FRAMES, SIDE = 240, 16
REST_LEVEL = 81
_POINTS_PER_STROKE = 48
_FOOTPRINT = np.arange(-1, 2)

#: No two taxels of a printed skin are equally sensitive.
_TAXEL_GAIN = np.random.default_rng(0).lognormal(0, 0.25, (SIDE, SIDE))


@dataclass(frozen=True)
class Writer:
    """Habits that stay the same over one writer's samples. Lengths are in taxels."""

    force: float
    finger_radius: float
    size: Array
    offset: Array
    slant: float
    pace: float
    styles: Array

    @classmethod
    def draw(cls, rng: np.random.Generator, force_quantile: float) -> Writer:
        return cls(
            force=54 * (force_quantile / (1 - force_quantile)) ** 0.37,
            finger_radius=rng.normal(0.42, 0.025),
            size=rng.lognormal(0, 0.1) * rng.lognormal(0, [0.12, 0.04]),
            offset=rng.normal(0, [0.66, 0.45]),
            slant=rng.normal(0.03, 0.07),
            pace=rng.lognormal(0, 0.12),
            styles=rng.integers(6, size=128),
        )


def simulate_pressure(
    writers: int = DEFAULT_WRITERS, repetitions: int | None = None, seed: int = 0
) -> RawRecordings:
    """Raw recordings of all 35 characters.

    By default the first ten writers repeat each character ten times and the others five, which
    gives the official 7,700 samples. A sample depends only on its name and the seed.
    """
    repeats = [
        repetitions or (10 if number < 10 else 5) for number in range(min(writers, MAX_SAMPLES))
    ]
    total = len(GLYPHS) * sum(repeats)
    require(
        repetitions != 0 and 0 < total <= MAX_SAMPLES and seed >= 0,
        f"writers and repetitions must be positive and give at most {MAX_SAMPLES:,} samples, "
        "and the seed must not be negative",
    )

    def loaders() -> Iterator[tuple[SampleName, Loader]]:
        for number, repeat in enumerate(repeats):
            # Golden-ratio steps spread even a few writers evenly from light to heavy.
            force_quantile = 0.02 + 0.96 * ((0.5 + number * 0.618034) % 1)
            writer = Writer.draw(np.random.default_rng([seed, number]), force_quantile)
            for character in GLYPHS:
                for repetition in range(1, repeat + 1):
                    entropy = [seed, number, ord(character), repetition]
                    yield (
                        SampleName.of(f"SIM{number + 1:02}", character, repetition),
                        partial(_record, character, writer, entropy),
                    )

    return RawRecordings("Simulating handwriting", total, loaders())


def _record(character: str, writer: Writer, entropy: list[int]) -> Pressure:
    frames = write_character(character, writer, np.random.default_rng(entropy))
    return Pressure(frames, simulated=True)


def _encode(threshold: ThresholdRule, name: SampleName, pressure: Pressure) -> Sample:
    return name.sample(name.sample_id, encode_pressure(pressure.frames, threshold=threshold).events)


def simulate_recordings(
    writers: int = DEFAULT_WRITERS,
    repetitions: int | None = None,
    seed: int = 0,
    threshold: ThresholdRule = PAPER_THRESHOLD,
) -> Recordings:
    """Simulate pressure and pass it through the encoder."""
    raw = simulate_pressure(writers, repetitions, seed)
    samples = raw.map(partial(_encode, threshold), parallel=is_built_in(threshold))
    return Recordings.from_samples(samples, STEMNIST_SENSOR_SIZE, STEMNIST_DURATION_US, SIMULATED)


def write_character(character: str, writer: Writer, rng: np.random.Generator) -> Array:
    """Return one recording, uint8 [240, 16, 16]."""
    position, contact = _move_finger(_shape_strokes(character, writer, rng), writer, rng)
    tremor = np.interp(np.arange(FRAMES), np.linspace(0, FRAMES, 24), rng.normal(0, 0.2, 24))
    force = writer.force * rng.lognormal(0, 0.25) * contact * np.exp(tremor)
    return _sense(position, force, writer.finger_radius, rng)


def _shape_strokes(character: str, writer: Writer, rng: np.random.Generator) -> list[Array]:
    """Evenly spaced (x, y) points of each stroke, in taxels, with this attempt's distortion."""
    styles = GLYPHS[character]
    style = writer.styles[ord(character)] if rng.random() < 0.9 else rng.integers(6)
    # The finger's width adds to the range of the events.
    size = (
        (np.array(PAPER_MEANS[character][4:]) - [0.5, 0.15])
        * writer.size
        * rng.lognormal(0, [0.15, 0.085])
    )
    lean, tilt = writer.slant + rng.normal(0, 0.07), rng.normal(0, 0.07)
    waves, phases = rng.normal(0, 3, (2, 2)), rng.uniform(0, 2 * np.pi, 2)
    strokes = []
    for corners in map(np.array, styles[style % len(styles)]):
        along = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(corners, axis=0).T))])
        even = np.linspace(0, along[-1], _POINTS_PER_STROKE)
        points = np.column_stack([np.interp(even, along, axis) for axis in corners.T]) - 0.5
        points += 0.06 * np.sin(points @ waves + phases) + rng.normal(0, 0.03, 2)
        strokes.append(points * size @ np.array([[1, tilt], [-lean, 1]]))
    everything = np.concatenate(strokes)
    usual = np.array(PAPER_MEANS[character][2:4]) - 1 - everything.mean(0)
    centre = usual + writer.offset + rng.normal(0, [0.62, 0.55])
    centre = np.clip(centre, -everything.min(0), SIDE - 1 - everything.max(0))
    return [stroke + centre for stroke in strokes]


def _move_finger(
    strokes: list[Array], writer: Writer, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The finger's position, [frames, 2], and its contact from 0 to 1, [frames]."""
    lengths = np.array([np.hypot(*np.diff(stroke, axis=0).T).sum() for stroke in strokes])
    drawing = (14 + 11 * lengths**0.7) * rng.lognormal(0, 0.1, len(strokes))
    lifted = rng.uniform(10, 22, len(strokes))
    unhurried = drawing.sum() + lifted[:-1].sum()
    taken = min(unhurried * writer.pace * rng.lognormal(0, 0.08), rng.uniform(180, 210))
    start = np.clip(rng.normal(48, 16), 6, FRAMES - 6 - taken)

    frames = np.arange(FRAMES)
    position, contact = np.zeros((FRAMES, 2)), np.zeros(FRAMES)
    for stroke, duration, pause in zip(
        strokes, drawing * taken / unhurried, lifted * taken / unhurried, strict=True
    ):
        during = (frames >= start) & (frames <= start + duration)
        elapsed = frames[during] - start
        phase = elapsed / duration
        # The finger eases in and out of each stroke.
        progress = (phase - 0.7 * np.sin(2 * np.pi * phase) / (2 * np.pi)) * (len(stroke) - 1)
        for axis in (0, 1):
            position[during, axis] = np.interp(progress, np.arange(len(stroke)), stroke[:, axis])
        contact[during] = np.minimum(np.minimum(elapsed, duration - elapsed) / 5, 1)
        start += duration + pause
    return position, contact


def _sense(position: Array, force: Array, radius: float, rng: np.random.Generator) -> Array:
    """Spread the force over the taxels under the finger, add the ADC's flicker, and digitise."""
    nearest = np.rint(position).astype(int)[:, :, None] + _FOOTPRINT
    share = np.exp(-0.5 * ((nearest - position[:, :, None]) / radius) ** 2)
    share *= (nearest >= 0) & (nearest < SIDE)
    nearest %= SIDE
    rows, columns = nearest[:, 1, :, None], nearest[:, 0, None, :]
    load = force[:, None, None] * share[:, 1, :, None] * share[:, 0, None, :]
    load *= _TAXEL_GAIN[rows, columns] * rng.lognormal(0, 0.04, load.shape)

    frames = np.full((FRAMES, SIDE, SIDE), REST_LEVEL, np.uint8)
    blips = rng.integers(frames.size, size=rng.poisson(450 * rng.lognormal(0, 0.3)))
    frames.reshape(-1)[blips] += rng.choice(
        np.array([1, 2, 3], np.uint8), len(blips), p=[0.8, 0.16, 0.04]
    )
    under_finger = np.arange(FRAMES)[:, None, None], rows, columns
    frames[under_finger] = np.minimum(frames[under_finger] + np.floor(load), 255)
    return frames
