"""What the emulator plays: raw files, recordings in memory, or simulated handwriting."""

from __future__ import annotations

import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stemnist_neuro.datasets import simulated
from stemnist_neuro.datasets.hdf5 import Pressure
from stemnist_neuro.datasets.layout import (
    SampleName,
    name_of,
    raw_and_spike_files,
)
from stemnist_neuro.datasets.load import open_source
from stemnist_neuro.datasets.raw import read_one
from stemnist_neuro.datasets.recordings import STEMNIST_CLASSES
from stemnist_neuro.errors import require
from stemnist_neuro.files import PathLike
from stemnist_neuro.hardware.sensor.settings import DEFAULT_SETTINGS, SensorSettings

DEFAULT_WRITER = "W1"

#: Uncued simulated handwriting is numbered from here, so that it never repeats a cued sample.
_FREE_REPETITION = 1_000_001


@dataclass(frozen=True)
class Playlist:
    """``names`` are played in order unless a host sends cues. ``load`` reads one when it is due.

    Attributes
    ----------
    is_endless
        Whether ``load`` makes a new recording for any repetition, as the simulator does.
    """

    names: Sequence[SampleName]
    load: Callable[[SampleName], Pressure]
    is_endless: bool = False

    @classmethod
    def of(cls, recordings: Sequence[tuple[SampleName, Pressure]]) -> Playlist:
        """From (name, pressure) pairs, as ``load_pressure`` yields them."""
        by_name = dict(recordings)
        require(by_name, "there are no recordings to play")
        return cls([name for name, _ in recordings], by_name.__getitem__)

    @classmethod
    def open(
        cls,
        data: PathLike = "simulated",
        characters: Sequence[str] | None = None,
        *,
        settings: SensorSettings = DEFAULT_SETTINGS,
        writer: str = DEFAULT_WRITER,
        seed: int = 0,
    ) -> Playlist:
        """Every raw file of ``data``, or just the ``characters``, in that order.

        ``"simulated"`` is one ``writer``, whose name and the ``seed`` fix the hand, resampled to
        the array size and frame rate of ``settings``.
        """
        if data == "simulated":
            names = [SampleName.of(writer, name, _FREE_REPETITION) for name in STEMNIST_CLASSES]
            playlist = cls(names, lambda name: _simulate(name, settings, seed), is_endless=True)
        else:
            playlist = _open_files(data)
        if characters is None:
            return playlist
        first = _FREE_REPETITION if playlist.is_endless else 1
        wanted = [
            SampleName.of(writer, name, first + characters[:index].count(name))
            for index, name in enumerate(characters)
        ]
        return replace(playlist, names=[playlist.find(name) for name in wanted])

    def find(self, wanted: SampleName) -> SampleName:
        """The sample to play for a cue: that very one, or else one of its class."""
        of_class = [
            n for n in self.names if n.class_name.casefold() == wanted.class_name.casefold()
        ]
        require(
            of_class or (self.is_endless and wanted.class_name in STEMNIST_CLASSES),
            f"the emulator has no recording of {wanted.class_name!r}; it has "
            f"{', '.join(dict.fromkeys(name.class_name for name in self.names))}",
        )
        if self.is_endless or wanted in of_class:
            return wanted
        return of_class[(wanted.repetition - 1) % len(of_class)]

    def order(self, *, loop: bool) -> Iterator[SampleName]:
        for lap in itertools.count() if loop else [0]:
            for name in self.names:
                repetition = name.repetition + lap * len(self.names)
                fresh = SampleName.of(name.writer, name.class_name, repetition)
                yield fresh if self.is_endless else name


def _open_files(data: PathLike) -> Playlist:
    source = open_source(data)
    files = {name_of(source, file): file for file in raw_and_spike_files(source)[0]}
    require(files, f"{source.path}: holds no raw pressure files; spike files cannot be played")
    return Playlist(list(files), lambda name: read_one(source, files[name]))


def _simulate(name: SampleName, settings: SensorSettings, seed: int) -> Pressure:
    hand = np.random.default_rng([seed, zlib.crc32(name.writer.encode())])
    writer = simulated.Writer.draw(hand, force_quantile=hand.uniform(0.2, 0.9))
    attempt = np.random.default_rng([seed, zlib.crc32(name.sample_id.encode()), 1])
    recording = Pressure(simulated.write_character(name.class_name, writer, attempt))
    frames = recording.frames
    shape = settings.frames_in(recording.duration_us / 1e6), *settings.array_size
    for axis, size in enumerate(shape):
        frames = frames.take(np.arange(size) * frames.shape[axis] // size, axis)
    return Pressure(frames, settings.rate_hz, simulated=True)
