"""The STEMNIST folder layout: ``WRITER_CLASS_REPETITION.h5``, and ``..._spikes.h5`` beside it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stemnist_neuro.datasets.hdf5 import Pressure, check_extent, parse_hdf5, parse_pressure
from stemnist_neuro.datasets.recordings import (
    FOUR_Q,
    OFFICIAL,
    SIMULATED,
    STEMNIST_CLASSES,
    Recordings,
    Sample,
    collect,
)
from stemnist_neuro.datasets.source import Source, base_name
from stemnist_neuro.encoding import (
    CUSTOM_THRESHOLD,
    PAPER_THRESHOLD,
    ThresholdRule,
    encode_pressure,
    is_built_in,
)
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US

RAW_FOLDER, SPIKE_FOLDER = "RawCharacters", "ProcessedSpikes"
STEMNIST_ARRAY_SIZE = (16, 16)

#: Samples, events and ON events of the published datasets.
KNOWN_COUNTS = {OFFICIAL: (7700, 1_005_592, 498_230), FOUR_Q: (6545, 1_193_114, 1_193_114)}

_FILE_NAME = re.compile(r"([^_]+)_(.+)_(\d{1,9})(_spikes)?\.(?:h5|hdf5)", re.IGNORECASE)
EXPECTED = "a STEMNIST HDF5 file"


@dataclass(frozen=True)
class ReadOptions:
    """What to read, and facts that spike files may not state.

    Attributes
    ----------
    threshold
        Encode the raw pressure with this rule. By default spike files are read where there are
        any, and raw files are encoded with the paper's rule where there are none.
    array_size
        (rows, columns) of the sensor.
    duration_us
        The length of a recording.
    """

    threshold: ThresholdRule | None = None
    array_size: tuple[int, int] | None = None
    duration_us: int | None = None

    def __post_init__(self) -> None:
        check_extent(
            self.array_size or (), 1 if self.duration_us is None else self.duration_us / 1e6
        )


@dataclass(frozen=True)
class SampleName:
    """What a file's name says. The official files' attributes are wrong in places."""

    writer: str
    class_name: str
    repetition: int
    sample_id: str

    @classmethod
    def of(cls, writer: str, class_name: str, repetition: int | str) -> SampleName:
        """Spell the names of STEMNIST's own classes in capitals, as the official files do."""
        sample_id = f"{writer}_{class_name}_{repetition}"
        if class_name.upper() in STEMNIST_CLASSES:
            class_name, sample_id = class_name.upper(), sample_id.upper()
        return cls(writer.upper(), class_name, int(repetition), sample_id)

    def sample(self, file: str, events: Array) -> Sample:
        return Sample(file, self.sample_id, self.class_name, events, self.writer, self.repetition)


def name_of(source: Source, file: str) -> SampleName:
    """Parse a file's name. A file opened on its own may be called anything."""
    match = _FILE_NAME.fullmatch(base_name(file))
    if match:
        return SampleName.of(*match.group(1, 2, 3))
    require(
        source.is_single_file,
        f"{source.describe(file)}: the name is not WRITER_CLASS_REPETITION.h5 or "
        "WRITER_CLASS_REPETITION_spikes.h5; rename the file or move it out",
    )
    return SampleName("", "unknown", 0, Path(file).stem)


def raw_and_spike_files(source: Source) -> tuple[list[str], list[str]]:
    """Sort the HDF5 files by the ending of their names."""
    files = [name for name in source.names if name.lower().endswith((".h5", ".hdf5"))]
    spikes = {name for name in files if name.lower().rpartition(".")[0].endswith("_spikes")}
    return [name for name in files if name not in spikes], [
        name for name in files if name in spikes
    ]


def read_layout(source: Source, options: ReadOptions) -> Recordings:
    """Read recordings in the STEMNIST format, of any classes, array size and duration."""
    raw_files, spike_files = raw_and_spike_files(source)
    files = raw_files if options.threshold or not spike_files else spike_files
    require(files, f"{source.path}: holds no raw pressure files to encode with another threshold")
    names = {file: name_of(source, file) for file in raw_files + spike_files}
    stated_size = options.array_size
    if raw_files and files is spike_files and not stated_size:
        stated_size = next(source.parse(raw_files[:1], parse_pressure, EXPECTED))[1].array_size

    sizes: dict[tuple[int, int], str] = {}
    durations_us: list[int | None] = []
    simulated: list[bool] = []
    rules: set[str] = set()

    def samples() -> Iterator[Sample]:
        read = partial(_read_file, stated_size or STEMNIST_ARRAY_SIZE, options.threshold)
        parallel = is_built_in(options.threshold or PAPER_THRESHOLD)
        for file, content in source.parse(files, read, EXPECTED, parallel=parallel):
            where, size = source.describe(file), content.array_size
            sizes.setdefault(size, where)
            if len(sizes) > 1 or options.array_size not in (None, size):
                raise InputError(
                    f"{where}: its array is {size}, not {options.array_size or next(iter(sizes))} "
                    "as elsewhere"
                )
            durations_us.append(content.duration_us)
            simulated.append(content.simulated)
            rules.add(content.rule)
            yield names[file].sample(where, content.events)

    found = collect(samples())
    rows, columns = next(iter(sizes))
    duration_us = _common_duration_us(found, durations_us, options.duration_us)
    recordings = Recordings.from_samples(found, (columns, rows, 2), duration_us)

    notes = []
    read_ids = recordings.index_by_id()
    if unread := [
        file for file, name in names.items() if name.sample_id.casefold() not in read_ids
    ]:
        kind = (
            "raw files have no spike file"
            if files is spike_files
            else "spike files have no raw file"
        )
        notes.append(f"{len(unread)} {kind} and were not read, such as {base_name(unread[0])}")
    return replace(
        recordings,
        origin=_origin(recordings, simulated),
        notes=tuple(notes),
        encoded_with=CUSTOM_THRESHOLD if len(rules) > 1 else "".join(rules),
    )


class _Content(NamedTuple):
    """``rule`` is the one that a spike file says it came from."""

    events: Array
    array_size: tuple[int, int]
    duration_us: int | None
    simulated: bool
    rule: str


def _read_file(
    usual_size: tuple[int, int], threshold: ThresholdRule | None, content: bytes
) -> _Content:
    found = parse_hdf5(content)
    size = found.array_size or usual_size
    if isinstance(found, Pressure):
        events = encode_pressure(found.frames, found.rate_hz, threshold or PAPER_THRESHOLD).events
        return _Content(events, size, found.duration_us, found.simulated, "")
    require(not threshold, "holds spikes, so it cannot be encoded again")
    return _Content(found.to_events(size), size, found.duration_us, found.simulated, found.rule)


def _common_duration_us(
    samples: list[Sample], stated_us: list[int | None], given_us: int | None
) -> int:
    """The window that holds every recording. Two seconds, unless the data says otherwise."""
    lengths_us = []
    for sample, stated in zip(samples, stated_us, strict=True):
        last_us = int(sample.events["t"].max(initial=0))
        limit_us = given_us or stated
        if limit_us and last_us > limit_us:
            raise InputError(
                f"{sample.file}: has an event at {last_us / 1e6:g} s, after the recording's end "
                f"at {limit_us / 1e6:g} s; see --duration-s"
            )
        lengths_us.append(limit_us or max(STEMNIST_DURATION_US, -(-last_us // 100_000) * 100_000))
    longest = int(np.argmax(lengths_us))
    # One stray time stamp must not squeeze every other recording into the first few bins.
    require(
        stated_us[longest] or lengths_us[longest] <= 2 * np.median(lengths_us),
        f"{samples[longest].file}: runs to {lengths_us[longest] / 1e6:g} s, over twice as long as "
        "most recordings; if that is right, pass --duration-s",
    )
    return lengths_us[longest]


def _origin(recordings: Recordings, simulated: list[bool]) -> str:
    if any(simulated):
        return SIMULATED if all(simulated) else f"partly {SIMULATED}"
    events = recordings.batch.events
    counts = (len(recordings), len(events), int(events["p"].sum()))
    return next((name for name, known in KNOWN_COUNTS.items() if known == counts), "")
