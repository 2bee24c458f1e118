"""Write encoded, simulated or captured recordings in the official layout."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from stemnist_neuro.datasets import simulated
from stemnist_neuro.datasets.hdf5 import Pressure, write_pressure, write_spikes
from stemnist_neuro.datasets.layout import RAW_FOLDER, SPIKE_FOLDER, SampleName
from stemnist_neuro.datasets.load import load_pressure, open_raw, open_source
from stemnist_neuro.datasets.raw import RawRecordings
from stemnist_neuro.defaults import DEFAULT_WRITERS
from stemnist_neuro.encoding import (
    PAPER_THRESHOLD,
    ThresholdRule,
    encode_pressure,
    is_built_in,
)
from stemnist_neuro.errors import blame, require
from stemnist_neuro.files import PathLike, new_file, new_folder

T = TypeVar("T")

#: A recording's ON events, all its events, and its threshold.
_Counts = tuple[int, int, float]


def encode_files(
    raw: PathLike,
    out: PathLike,
    threshold: ThresholdRule = PAPER_THRESHOLD,
    *,
    overwrite: bool = False,
) -> dict[str, float]:
    """Encode raw files into ``out/ProcessedSpikes``, or one raw file into an ``out`` named ``.h5``.

    Returns the number of ``samples`` and of ``on`` and ``off`` events, and the thresholds' mean
    and standard deviation.
    """
    if Path(out).suffix.lower() not in (".h5", ".hdf5"):
        recordings = open_raw(raw)
        with new_folder(out, overwrite=overwrite) as folder:
            return _tally(_write_layout(folder, recordings, threshold, keep_raw=False))
    require(
        raw != "simulated" and open_source(raw).is_single_file,
        f"{out}: many recordings need a folder, not one .h5 file",
    )
    require(
        not (Path(out).exists() and Path(out).samefile(raw)),
        f"{out}: is the raw file itself; choose another path",
    )
    ((name, pressure),) = load_pressure(raw)
    with new_file(out, overwrite=overwrite) as path:
        return _tally([_encode_into(path, name, pressure, threshold)])


def simulate_files(
    out: PathLike,
    writers: int = DEFAULT_WRITERS,
    repetitions: int | None = None,
    seed: int = 0,
    *,
    overwrite: bool = False,
) -> dict[str, float]:
    """Write raw and spike files, marked as simulated. Returns as :func:`encode_files`."""
    recordings = simulated.simulate_pressure(writers, repetitions, seed)
    with new_folder(out, overwrite=overwrite) as folder:
        return _tally(_write_layout(folder, recordings, PAPER_THRESHOLD, keep_raw=True))


def sample_paths(folder: Path, name: SampleName) -> tuple[Path, Path]:
    """Where the layout keeps a sample's raw file and its spike file."""
    require(name.class_name.strip("."), f"{name.sample_id}: the class cannot name a folder")
    return (
        folder.joinpath(RAW_FOLDER, f"{name.sample_id}.h5"),
        folder.joinpath(SPIKE_FOLDER, name.class_name, f"{name.sample_id}_spikes.h5"),
    )


def each_once(samples: Iterable[tuple[SampleName, T]]) -> Iterator[tuple[SampleName, T]]:
    """Refuse a sample whose files would replace an earlier one's."""
    seen = set()
    for name, content in samples:
        key = name.sample_id.casefold()
        require(key not in seen, f"sample {name.sample_id} occurs twice; remove one")
        seen.add(key)
        yield name, content


def add_sample(folder: Path, name: SampleName, pressure: Pressure) -> None:
    """Add a raw file and then its spike file to a layout. Each appears whole; none is replaced."""
    with _new_durable_file(sample_paths(folder, name)[0]) as path:
        write_pressure(path, pressure)
    add_spikes(folder, name, pressure)


def add_spikes(folder: Path, name: SampleName, pressure: Pressure) -> None:
    """Add only the spike file, by the paper's rule."""
    with _new_durable_file(sample_paths(folder, name)[1]) as path:
        _encode_into(path, name, pressure, PAPER_THRESHOLD)


@contextmanager
def _new_durable_file(target: Path) -> Iterator[Path]:
    """A recording cannot be made again, so it reaches the disk before it gets its name."""
    with new_file(target) as path:
        yield path
        with path.open("r+b") as file:
            os.fsync(file.fileno())


def _write_layout(
    folder: Path, raw: RawRecordings, threshold: ThresholdRule, *, keep_raw: bool
) -> list[_Counts]:
    write = partial(_write_sample, folder, threshold, keep_raw)
    return replace(raw, loaders=each_once(raw.loaders)).map(write, parallel=is_built_in(threshold))


def _write_sample(
    folder: Path, threshold: ThresholdRule, keep_raw: bool, name: SampleName, pressure: Pressure
) -> _Counts:
    raw_path, path = sample_paths(folder, name)
    if keep_raw:
        write_pressure(raw_path, pressure)
    return _encode_into(path, name, pressure, threshold)


def _encode_into(
    path: Path, name: SampleName, pressure: Pressure, threshold: ThresholdRule
) -> _Counts:
    with blame(name.sample_id, "pressure"):
        encoded = encode_pressure(pressure.frames, pressure.rate_hz, threshold)
    write_spikes(path, encoded, pressure)
    return np.count_nonzero(encoded.events["p"]), len(encoded.events), encoded.threshold


def _tally(results: list[_Counts]) -> dict[str, float]:
    on, total, thresholds = np.array(results).T
    return {
        "samples": len(on),
        "on": int(on.sum()),
        "off": int(total.sum() - on.sum()),
        "threshold": float(thresholds.mean()),
        "threshold_std": float(thresholds.std()),
    }
