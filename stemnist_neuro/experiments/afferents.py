"""A file or a dataset through the afferents, and into spike files that every command reads."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.adapters.brian import STEP_RATE_HZ
from stemnist_neuro.datasets.hdf5 import Pressure, write_spikes
from stemnist_neuro.datasets.layout import SampleName
from stemnist_neuro.datasets.load import has_pressure, load_pressure
from stemnist_neuro.datasets.recordings import SIMULATED, Recordings
from stemnist_neuro.datasets.writing import sample_paths
from stemnist_neuro.encoding import CUSTOM_THRESHOLD, Encoded
from stemnist_neuro.errors import require
from stemnist_neuro.files import PathLike, write_csv
from stemnist_neuro.networks.biophysical.afferent_models import Afferents
from stemnist_neuro.networks.biophysical.afferents import (
    respond_to_events,
    respond_to_pressure,
    step_rate_for,
)
from stemnist_neuro.progress import track

SPLIT_FILE = "split.csv"


def encode_with_afferents(
    path: PathLike, data: Recordings, afferents: Afferents, drive: str | None, **options: Any
) -> tuple[Recordings, str, float]:
    """Return the afferents' events, what drove them, and their steps per second.

    ``data`` is what ``path`` loads as. ``drive`` is ``"pressure"`` or ``"events"``; None takes the
    pressure where there is any. ``options`` are ``seed``, ``mode`` and ``workers``.
    """
    drive = drive or ("pressure" if has_pressure(path) else "events")
    if drive == "events":
        return respond_to_events(data, afferents, **options), drive, STEP_RATE_HZ
    raw = load_pressure(path)
    first = next(raw)
    rate_hz, names = first[1].rate_hz, []

    def frames(name: SampleName, pressure: Pressure) -> Any:
        require(pressure.rate_hz == rate_hz, f"{name.sample_id}: is not at {rate_hz:g} Hz")
        names.append(name)
        return pressure.frames

    stream = (frames(*pair) for pair in chain([first], raw))
    responses = respond_to_pressure(stream, rate_hz, afferents, **options)
    samples = [
        names[index].sample(names[index].sample_id, events)
        for index, events in enumerate(responses)
    ]
    columns, rows, _ = data.sensor_size
    size = columns, rows * len(afferents.populations), 1
    found = Recordings.from_samples(samples, size, data.duration_us, f"afferents on {data.origin}")
    return found, drive, step_rate_for(rate_hz)


def write_afferent_files(data: Recordings, step_rate_hz: float, folder: Path) -> None:
    """Write spike files in the official layout, and any split of the data's own as a CSV file."""
    columns, rows, _ = data.sensor_size
    steps = int(np.ceil(round(data.duration_us * step_rate_hz / 1e6, 3)))
    # Spike files take their geometry from a recording of pressure.
    geometry = Pressure(
        np.broadcast_to(0, (steps, rows, columns)), step_rate_hz, SIMULATED in data.origin
    )
    ids = []
    for index in track(range(len(data)), "Writing", len(data), "file"):
        writer, class_name = str(data.writers[index]), data.classes[data.labels[index]]
        name = SampleName.of(
            writer or "X", class_name, data.repetitions[index] if writer else index
        )
        path = sample_paths(folder, name)[1]
        path.parent.mkdir(parents=True, exist_ok=True)
        write_spikes(path, Encoded(data.batch[index], np.nan, CUSTOM_THRESHOLD), geometry)
        ids.append(name.sample_id)
    if (data.subsets != "").all():
        write_csv(
            folder / SPLIT_FILE, [("sample_id", "split"), *zip(ids, data.subsets, strict=True)]
        )
