"""One door for every kind of data: a path, a keyword or a Tonic dataset."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from stemnist_neuro.datasets import download, simulated
from stemnist_neuro.datasets.cache import cache_folder, cached, cached_source
from stemnist_neuro.datasets.hdf5 import Pressure
from stemnist_neuro.datasets.layout import (
    ReadOptions,
    SampleName,
    name_of,
    raw_and_spike_files,
    read_layout,
)
from stemnist_neuro.datasets.other_sensors import read_evtouch, read_stmnist
from stemnist_neuro.datasets.raw import RawRecordings, raw_files_of, read_lone_pressure, read_one
from stemnist_neuro.datasets.recordings import Recordings, Sample, collect
from stemnist_neuro.datasets.source import Source
from stemnist_neuro.defaults import DEFAULT_WRITERS
from stemnist_neuro.encoding import (
    PAPER_THRESHOLD,
    ThresholdRule,
    is_built_in,
    threshold_name,
)
from stemnist_neuro.errors import InputError, blame, require
from stemnist_neuro.events import as_events, check_inside
from stemnist_neuro.files import PathLike
from stemnist_neuro.progress import track

logger = logging.getLogger(__name__)


def load_recordings(
    data: Any,
    *,
    threshold: ThresholdRule | None = None,
    array_size: tuple[int, int] | None = None,
    duration_us: int | None = None,
) -> Recordings:
    """Load a dataset, through the cache where it comes from files.

    Parameters
    ----------
    data
        A zip, folder or file in the STEMNIST, ST-MNIST or EvTouch format; ``"stemnist"`` for the
        official archive; ``"simulated"``; or any Tonic dataset that yields events.
    threshold, array_size, duration_us
        For the STEMNIST format; see :class:`~stemnist_neuro.datasets.layout.ReadOptions`.
    """
    options = ReadOptions(threshold, array_size, duration_us)
    if isinstance(data, str) and data == "simulated":
        require(not array_size and not duration_us, "simulated data is always 16x16 and 2 s long")
        return load_simulated(threshold=threshold or PAPER_THRESHOLD)
    if not isinstance(data, str) and not hasattr(data, "__fspath__"):
        require(
            options == ReadOptions(), "threshold, array_size and duration_us apply to files only"
        )
        return data if isinstance(data, Recordings) else _from_dataset(data)

    source, rule = open_source(data), threshold_name(threshold) if threshold else ""
    if is_built_in(threshold or PAPER_THRESHOLD):
        # ST-MNIST and EvTouch files can take their class or subset from the folder's own name.
        place = source.path.resolve().parts[-2:]
        recordings = cached_source(source, f"{options} {place}", lambda: _read(source, options))
    else:
        recordings = _read(source, options)
    for note in recordings.notes:
        logger.warning("%s: %s", source.path, note)
    return replace(
        recordings, origin=recordings.origin or source.path.resolve().name, threshold=rule
    )


def load_simulated(
    writers: int = DEFAULT_WRITERS,
    repetitions: int | None = None,
    seed: int = 0,
    threshold: ThresholdRule = PAPER_THRESHOLD,
) -> Recordings:
    """Return simulated handwriting, through the cache."""

    def build() -> Recordings:
        return simulated.simulate_recordings(writers, repetitions, seed, threshold)

    rule = threshold_name(threshold)
    key = f"simulated {writers} {repetitions} {seed} {rule}"
    recordings = cached(key, build) if is_built_in(threshold) else build()
    return replace(recordings, threshold="" if threshold == PAPER_THRESHOLD else rule)


def load_pressure(data: PathLike) -> Iterator[tuple[SampleName, Pressure]]:
    """Yield the raw recordings of a path, ``"stemnist"`` or ``"simulated"``, one at a time."""
    return iter(open_raw(data))


def open_raw(data: PathLike) -> RawRecordings:
    return simulated.simulate_pressure() if data == "simulated" else raw_files_of(open_source(data))


def has_pressure(data: PathLike) -> bool:
    """Whether :func:`load_pressure` has anything to yield."""
    if data == "simulated":
        return True
    source = open_source(data)
    return bool(
        read_lone_pressure(source) if source.is_single_file else raw_and_spike_files(source)[0]
    )


def find_pressure(data: PathLike, sample_id: str) -> Pressure | None:
    """Return one sample's raw recording, or None if ``data`` has only its spikes."""
    if data == "simulated":
        return next(load() for name, load in open_raw(data).loaders if name.sample_id == sample_id)
    source = open_source(data)
    if source.is_single_file:
        return read_lone_pressure(source)
    files = [
        file
        for file in raw_and_spike_files(source)[0]
        if name_of(source, file).sample_id.casefold() == sample_id.casefold()
    ]
    return read_one(source, files[0]) if files else None


def open_source(data: PathLike) -> Source:
    """Open a path, or the official archive for ``"stemnist"``."""
    return Source(download.find_or_download(cache_folder()) if data == "stemnist" else data)


def _read(source: Source, options: ReadOptions) -> Recordings:
    mat_files, npy_files = (
        [n for n in source.names if n.lower().endswith(s)] for s in (".mat", ".npy")
    )
    if len(mat_files) + len(npy_files) < len(source.names):
        recordings = read_layout(source, options)
        if strays := mat_files + npy_files:
            note = f"{len(strays)} files of other formats were not read, such as {strays[0]}"
            return replace(recordings, notes=(*recordings.notes, note))
        return recordings
    require(
        not (mat_files and npy_files),
        f"{source.path}: holds both .mat and .npy files; name one dataset",
    )
    require(
        options == ReadOptions(),
        f"{source.path}: a threshold, array size or duration applies to the STEMNIST format only",
    )
    return read_stmnist(source, mat_files) if mat_files else read_evtouch(source, npy_files)


def _from_dataset(dataset: Any) -> Recordings:
    """Read every sample once, through the dataset's own transforms."""
    name = type(dataset).__name__
    require(
        hasattr(dataset, "__getitem__") and hasattr(dataset, "__len__") and len(dataset),
        f"expected a path or a dataset of (events, label) with samples in it, got {name}",
    )
    own = getattr(dataset, "recordings", None)
    hooks = (
        getattr(dataset, hook, None) for hook in ("transform", "target_transform", "transforms")
    )
    if isinstance(own, Recordings) and not any(hooks):
        return own

    def samples() -> Iterator[Sample]:
        for index in track(range(len(dataset)), f"Reading {name}", len(dataset), "sample"):
            events, label = dataset[index]
            where = f"{name}[{index}]"
            with blame(where, "events"):
                require(np.ndim(label) == 0, f"the label must be one number or name, got {label!r}")
                events = as_events(events)
                require(np.all(events["t"] >= 0), "has a negative time")
            label = label.item() if hasattr(label, "item") else label
            yield Sample(where, str(index), str(label), events, repetition=index)

    found = collect(samples())
    columns, rows, last_us = (max(int(s.events[f].max(initial=0)) for s in found) for f in "xyt")
    sensor_size = tuple(getattr(dataset, "sensor_size", None) or (columns + 1, rows + 1, 2))
    if len(sensor_size) != 3:
        raise InputError(
            f"{name}.sensor_size must be (columns, rows, polarities), got {sensor_size}"
        )
    duration_us = max(getattr(dataset, "duration_us", 0), last_us + 1)
    origin = own.origin if isinstance(own, Recordings) else name
    recordings = Recordings.from_samples(found, sensor_size, duration_us, origin)
    with blame(name, "events"):
        check_inside(recordings.batch.events, sensor_size)
    names = getattr(dataset, "classes", None)
    numbered = all(label.isdecimal() for label in recordings.classes)
    if (
        isinstance(names, list | tuple)
        and numbered
        and not getattr(dataset, "target_transform", None)
    ):
        return replace(recordings, classes=tuple(str(names[int(n)]) for n in recordings.classes))
    return recordings
