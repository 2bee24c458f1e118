"""Record a dataset by the STEMNIST paper's protocol (section 3.2)."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from stemnist_neuro.datasets.hdf5 import Pressure
from stemnist_neuro.datasets.layout import SampleName, name_of, raw_and_spike_files
from stemnist_neuro.datasets.limits import MAX_ARRAY_CELLS, MAX_FILES
from stemnist_neuro.datasets.load import load_pressure
from stemnist_neuro.datasets.recordings import STEMNIST_CLASSES
from stemnist_neuro.datasets.source import Source
from stemnist_neuro.datasets.writing import add_sample, add_spikes
from stemnist_neuro.encoding import encode_pressure
from stemnist_neuro.errors import require
from stemnist_neuro.files import PathLike, check_free_folder
from stemnist_neuro.hardware.sensor.control import Cue
from stemnist_neuro.hardware.sensor.parser import Frame
from stemnist_neuro.hardware.sensor.playlist import DEFAULT_WRITER
from stemnist_neuro.hardware.sensor.port import (
    RATE_TOLERANCE,
    RateMeter,
    SensorError,
    SerialSensor,
)
from stemnist_neuro.hardware.sensor.settings import SensorSettings

SET_SIZE = 5

_NAME = re.compile(r"[^\W_](?:[^\W_]|-){0,39}")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Protocol:
    """One writer goes through the ``characters``, in sets of five, ``repetitions`` times.

    Attributes
    ----------
    on_s, off_s
        The window that is recorded, and the rest before it.
    break_s
        A further rest between one repetition of all the sets and the next.
    attempts
        How often one sample is asked for before the sitting is given up.
    """

    writer: str = DEFAULT_WRITER
    characters: Sequence[str] = STEMNIST_CLASSES
    repetitions: int = 5
    on_s: float = 2.0
    off_s: float = 1.0
    break_s: float = 10.0
    attempts: int = 10

    def __post_init__(self) -> None:
        for name in (self.writer, *self.characters):
            require(
                _NAME.fullmatch(name),
                f"{name!r} cannot be part of a file's name; use up to 40 letters, digits and -",
            )
        require(
            0 < len({name.casefold() for name in self.characters}) == len(self.characters),
            "give at least one character, and each only once",
        )
        require(
            1 <= self.repetitions <= MAX_FILES // (2 * len(self.characters)) and self.attempts >= 1,
            f"repetitions and attempts must be positive, and give at most {MAX_FILES:,} files",
        )
        for name, seconds, least in (
            ("on", self.on_s, 0.1),
            ("off", self.off_s, 0.1),
            ("break", self.break_s, 0),
        ):
            require(least <= seconds <= 3600, f"{name} must last {least} to 3600 s, got {seconds}")

    def samples(self) -> list[SampleName]:
        return [
            SampleName.of(self.writer, character, repetition)
            for repetition in range(1, self.repetitions + 1)
            for character in self.characters
        ]

    def set_of(self, name: SampleName) -> tuple[int, Sequence[str]]:
        """The number, from 1, and the characters of the set that a sample belongs to."""
        index = [c.casefold() for c in self.characters].index(name.class_name.casefold())
        first = index - index % SET_SIZE
        return first // SET_SIZE + 1, self.characters[first : first + SET_SIZE]


@dataclass
class Sitting:
    """How far a recording has come. ``retakes`` counts the windows asked for again, by cause."""

    total: int
    already_there: int
    recorded: int = 0
    retakes: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Prompt:
    """What to show the writer at one frame. ``again`` says why the last window was not kept."""

    name: SampleName
    phase: Literal["rest", "write"]
    left_s: float
    again: str | None
    frame: Frame
    sitting: Sitting


def record(
    sensor: SerialSensor,
    out: PathLike,
    protocol: Protocol = Protocol(),
    show: Callable[[Prompt], None] = lambda prompt: None,
) -> Sitting:
    """Record the samples that ``out`` lacks. Each is saved as soon as its window is over.

    A window that lost frames, came too slowly or holds no touch is asked for again. Time is
    counted in the sensor's frames, so every recording has the same length. ``show`` is called for
    every frame, and must give the writer the cues.
    """
    folder, settings = Path(out).expanduser(), sensor.settings
    check_free_folder(folder, overwrite=True)
    on, off, pause = map(settings.frames_in, (protocol.on_s, protocol.off_s, protocol.break_s))
    require(
        on >= 2 and on * math.prod(settings.array_size) <= MAX_ARRAY_CELLS,
        f"a window must hold at least 2 frames and at most {MAX_ARRAY_CELLS:,} values",
    )
    wanted = protocol.samples()
    there = _resume(folder, settings, on, simulated=sensor.simulated)
    missing = [name for name in wanted if name.sample_id.casefold() not in there]
    sitting = Sitting(len(wanted), len(wanted) - len(missing))

    now = 0
    for before, name in zip(missing[:1] + missing, missing, strict=False):
        now += pause * (name.repetition != before.repetition)
        problem = None
        for _ in range(protocol.attempts):
            cue = Cue(name, now + off, on)
            sensor.cue(cue)
            frames, meter = [], RateMeter(math.inf)
            for frame in _until(sensor, cue.start + on):
                writing = frame.number >= cue.start
                left_s = (cue.start + on * writing - frame.number) / settings.rate_hz
                show(Prompt(name, "write" if writing else "rest", left_s, problem, frame, sitting))
                if writing and frame.number < cue.start + on:
                    frames.append(frame.pressure)
                    meter.add(sensor.received_s, frame.number)
                now = frame.number + 1
            pressure = Pressure(np.array(frames), settings.rate_hz, sensor.simulated)
            if not (found := _inspect(pressure, on, meter, sensor)):
                break
            cause, problem = found
            sitting.retakes[cause] = sitting.retakes.get(cause, 0) + 1
        else:
            raise SensorError(
                f"gave up on {name.sample_id} after {protocol.attempts} attempts ({problem})"
            )
        add_sample(folder, name, pressure)
        sitting.recorded += 1
    return sitting


def _until(sensor: SerialSensor, end: int) -> Iterator[Frame]:
    """The frames numbered below ``end``; if the last of them was lost, one more."""
    for frame in sensor:
        yield frame
        if frame.number >= end - 1:
            return
    raise SensorError(f"{sensor.port}: the stream ended")


def _inspect(
    pressure: Pressure, frames: int, meter: RateMeter, sensor: SerialSensor
) -> tuple[str, str] | None:
    """The cause and the description of what is wrong with a window, or None."""
    if lost := frames - len(pressure.frames):
        return "lost_frames", f"{lost} frames were lost"
    # Whole frames that vanish leave the markers in step, and show only on the clock.
    rate_hz = meter.rate_hz
    if rate_hz and rate_hz < (1 - RATE_TOLERANCE) * pressure.rate_hz:
        return "slow", sensor.why_off_rate(rate_hz)
    if not len(encode_pressure(pressure.frames, pressure.rate_hz).events):
        return "no_touch", "nothing touched the sensor"
    return None


def _resume(folder: Path, settings: SensorSettings, frames: int, *, simulated: bool) -> set[str]:
    """The case-folded ids of the samples there. Completes any whose spike file is missing."""
    visible = (path for path in folder.rglob("[!.]*") if path.suffix.lower() in (".h5", ".hdf5"))
    if not any(visible):
        return set()
    source = Source(folder)
    raw, spikes = (
        {name_of(source, file).sample_id.casefold(): file for file in files}
        for files in raw_and_spike_files(source)
    )
    ours = _describe(
        Pressure(np.empty((frames, *settings.array_size)), settings.rate_hz, simulated)
    )
    for index, (sample_id, file) in enumerate(raw.items()):
        if index and sample_id in spikes:
            continue
        ((name, pressure),) = load_pressure(folder / file)
        require(
            _describe(pressure) == ours,
            f"{folder}: holds {_describe(pressure)}, and these would be {ours}; choose another "
            "folder",
        )
        if sample_id not in spikes:
            add_spikes(folder, name, pressure)
            logger.info("%s: wrote the missing spike file", name.sample_id)
    return {*raw, *spikes}


def _describe(pressure: Pressure) -> str:
    return "{} recordings of {} frames of {}x{} at {:g} Hz".format(
        "simulated" if pressure.simulated else "real", *pressure.frames.shape, pressure.rate_hz
    )
