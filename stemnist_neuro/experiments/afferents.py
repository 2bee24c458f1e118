"""A file or a dataset through the afferents, and into spike files that every command reads."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.adapters.brian import STEP_RATE_HZ
from stemnist_neuro.datasets.hdf5 import Pressure, write_spikes
from stemnist_neuro.datasets.layout import SampleName
from stemnist_neuro.datasets.load import has_pressure, load_pressure
from stemnist_neuro.datasets.recordings import SIMULATED, Recordings
from stemnist_neuro.datasets.writing import each_once, sample_paths
from stemnist_neuro.encoding import CUSTOM_THRESHOLD, Encoded
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike, write_csv
from stemnist_neuro.networks.biophysical.afferent_models import Afferents
from stemnist_neuro.networks.biophysical.afferents import (
    as_responses,
    respond_to_pressure,
    step_rate_for,
    stream_from_events,
)

SPLIT_FILE = "split.csv"

Responses = Iterator[tuple[SampleName, Array]]


@dataclass(frozen=True, eq=False)
class AfferentFiles:
    """``spikes`` counts each population's, and ``shown`` holds one sample's response."""

    drive: str
    samples: int
    spikes: dict[str, int]
    shown: Recordings


def write_afferent_files(
    path: PathLike,
    data: Recordings,
    afferents: Afferents,
    folder: Path,
    drive: str | None = None,
    shown: int = 0,
    **options: Any,
) -> AfferentFiles:
    """Write spike files in the official layout, and any split of the data's own as a CSV file.

    ``data`` is what ``path`` loads as. ``drive`` is ``"pressure"`` or ``"events"``; None takes the
    pressure where there is any. ``options`` are ``seed``, ``mode`` and ``workers``. Responses are
    written as they come, because together they may not fit in memory.
    """
    drive = drive or ("pressure" if has_pressure(path) else "events")
    names = [_name(data, index) for index in range(len(data))]
    if drive == "events":
        step_rate_hz = STEP_RATE_HZ
        responses: Responses = zip(
            names, stream_from_events(data, afferents, **options), strict=True
        )
    else:
        step_rate_hz, responses = _from_pressure(path, afferents, options)

    (columns, rows, _), populations = data.sensor_size, [p.name for p in afferents.populations]
    steps = int(np.ceil(round(data.duration_us * step_rate_hz / 1e6, 3)))
    # Spike files take their geometry from a recording of pressure.
    shape = steps, rows * len(populations), columns
    geometry = Pressure(np.broadcast_to(0, shape), step_rate_hz, SIMULATED in data.origin)
    written, spikes, kept = 0, np.zeros(len(populations), np.int64), None
    for name, events in each_once(responses):
        written += 1
        encoded = Encoded(events, np.nan, CUSTOM_THRESHOLD)
        write_spikes(sample_paths(folder, name)[1], encoded, geometry)
        spikes += np.bincount(events["y"] // rows, minlength=len(populations))
        if name.sample_id.casefold() == names[shown].sample_id.casefold():
            kept = events
    if kept is None:
        raise InputError(f"{path}: has no raw file of {data.sample_ids[shown]}; see --sample")
    if (data.subsets != "").all():
        subsets = zip((name.sample_id for name in names), data.subsets, strict=True)
        write_csv(folder / SPLIT_FILE, [("sample_id", "split"), *subsets])
    response = as_responses(data.take([shown]), afferents, [kept])
    counts = dict(zip(populations, spikes.tolist(), strict=True))
    return AfferentFiles(drive, written, counts, response)


def _name(data: Recordings, index: int) -> SampleName:
    writer, class_name = str(data.writers[index]), data.classes[data.labels[index]]
    return SampleName.of(writer or "X", class_name, data.repetitions[index] if writer else index)


def _from_pressure(
    path: PathLike, afferents: Afferents, options: dict[str, Any]
) -> tuple[float, Responses]:
    raw = load_pressure(path)
    first = next(raw)
    rate_hz, waiting = first[1].rate_hz, deque[SampleName]()

    def frames(name: SampleName, pressure: Pressure) -> Array:
        require(pressure.rate_hz == rate_hz, f"{name.sample_id}: is not at {rate_hz:g} Hz")
        waiting.append(SampleName.of(name.writer or "X", name.class_name, name.repetition))
        return pressure.frames

    stream = (frames(*pair) for pair in chain([first], raw))
    responses = respond_to_pressure(stream, rate_hz, afferents, **options)
    return step_rate_for(rate_hz), ((waiting.popleft(), events) for events in responses)
