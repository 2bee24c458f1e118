"""One STEMNIST file: raw pressure frames or spikes, read and written."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from stemnist_neuro.datasets import limits
from stemnist_neuro.datasets.hdf5_access import Hdf5Reader, write_hdf5
from stemnist_neuro.encoding import STEMNIST_RATE_HZ, Encoded
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, frame_times_us, make_events

#: Written as an attribute of our files. The official files have none and count as version 1.
FORMAT_VERSION = 1
SPIKE_DTYPE = np.dtype([("timestamp", "<f4"), ("taxel_id", "<i4"), ("polarity", "<i2")])
_VERSION_KEY = "stemnist_neuro_format"


@dataclass(frozen=True, eq=False)
class Pressure:
    """A raw recording: ``frames`` is [frames, rows, columns]."""

    frames: Array
    rate_hz: float = STEMNIST_RATE_HZ
    simulated: bool = False

    @property
    def array_size(self) -> tuple[int, int]:
        return self.frames.shape[1], self.frames.shape[2]

    @property
    def duration_us(self) -> int:
        return int(frame_times_us(len(self.frames), self.rate_hz))


@dataclass(frozen=True, eq=False)
class Spikes:
    """A spike file as stored. ``array_size`` and ``duration_us`` are None unless it states them."""

    table: Array
    rate_hz: float
    simulated: bool
    array_size: tuple[int, int] | None
    duration_us: int | None
    rule: str

    def to_events(self, array_size: tuple[int, int]) -> Array:
        """Check the table against an array of (rows, columns), and convert it."""
        seconds, taxel, polarity = (
            self.table[name] for name in ("timestamp", "taxel_id", "polarity")
        )
        rows, columns = array_size
        in_time = (seconds >= 0) & (seconds <= limits.MAX_DURATION_S)
        _check_column("timestamp", seconds, in_time, f"0 to {limits.MAX_DURATION_S} seconds")
        _check_column(
            "taxel_id",
            taxel,
            (taxel >= 1) & (taxel <= rows * columns) & (taxel == np.floor(taxel)),
            f"1 to {rows * columns} on a {rows}x{columns} array (see --array-size)",
        )
        _check_column("polarity", polarity, np.abs(polarity) == 1, "-1 or +1")

        # float32 stores frame 63 of 120 Hz as 0.524999976 s, which would fall in an earlier bin.
        exact = seconds.astype(np.float64)
        frame = np.rint(exact * self.rate_hz)
        on_frame = np.abs(frame / self.rate_hz - exact) <= exact * 2**-22
        times = np.where(on_frame, frame_times_us(frame, self.rate_hz), np.rint(exact * 1e6))
        row, column = np.divmod(taxel.astype(np.int64) - 1, columns)
        return make_events(column, row, times, polarity > 0)


def parse_hdf5(content: bytes) -> Pressure | Spikes:
    """Parse the bytes of a raw or a spike file."""
    with closing(h5py.h5f.open_file_image(content)) as opened:
        file = Hdf5Reader(opened)
        version = file.numbers(_VERSION_KEY, 1)
        require(
            not version or version[0] <= FORMAT_VERSION,
            "was written by a newer stemnist-neuro; upgrade to read it",
        )
        (rate_hz,) = file.numbers("sampling_rate", 1) or (STEMNIST_RATE_HZ,)
        require(0 < rate_hz <= 1e6, f"sampling_rate is {rate_hz}; expected above 0, up to 1 MHz")
        simulated = file.numbers("simulated", 1) == (1,)
        return (_read_spikes if "spikes" in file else _read_pressure)(file, rate_hz, simulated)


def parse_pressure(content: bytes) -> Pressure:
    found = parse_hdf5(content)
    if not isinstance(found, Pressure):
        raise InputError("holds spikes, not raw pressure")
    return found


def write_pressure(path: Path, pressure: Pressure) -> None:
    """Write a raw file in the official schema."""
    datasets = {"pressure_data": pressure.frames, "frame_count": len(pressure.frames)}
    write_hdf5(path, datasets | _geometry(pressure), _our_attributes(pressure))


def write_spikes(path: Path, encoded: Encoded, pressure: Pressure) -> None:
    """Write a spike file in the official schema, with the geometry of its recording."""
    events = encoded.events
    table = np.empty(len(events), SPIKE_DTYPE)
    table["timestamp"] = np.rint(events["t"] * pressure.rate_hz / 1e6) / pressure.rate_hz
    table["taxel_id"] = events["y"].astype(np.int32) * pressure.array_size[1] + events["x"] + 1
    table["polarity"] = 2 * events["p"] - 1
    rule = {"threshold": encoded.threshold, "threshold_rule": np.bytes_(encoded.rule)}
    write_hdf5(path, {"spikes": table}, _our_attributes(pressure) | rule | _geometry(pressure))


def _geometry(pressure: Pressure) -> dict[str, Any]:
    return {"array_size": pressure.array_size, "sampling_rate": pressure.rate_hz}


def _our_attributes(pressure: Pressure) -> dict[str, Any]:
    always = {_VERSION_KEY: FORMAT_VERSION, "total_duration_seconds": pressure.duration_us / 1e6}
    return always | {"simulated": 1} if pressure.simulated else always


def _read_pressure(file: Hdf5Reader, rate_hz: float, simulated: bool) -> Pressure:
    require(
        "pressure_data" in file, "is HDF5, but has neither a 'spikes' nor a 'pressure_data' dataset"
    )
    frames = file.array("pressure_data", limits.MAX_ARRAY_CELLS)
    if not (frames.ndim == 3 and frames.size and frames.dtype.kind in "iuf"):
        raise InputError(
            f"pressure_data is {frames.dtype} of shape {list(frames.shape)}; "
            "expected numbers of shape [frames, rows, columns]"
        )
    check_extent(frames.shape[1:], len(frames) / rate_hz)
    return Pressure(frames, rate_hz, simulated)


def _read_spikes(file: Hdf5Reader, rate_hz: float, simulated: bool) -> Spikes:
    table = file.array("spikes", limits.MAX_EVENTS_PER_SAMPLE)
    fields: Any = table.dtype.fields or {}
    require(
        table.ndim == 1
        and all(
            name in fields and fields[name][0].kind in "iuf" for name in SPIKE_DTYPE.names or ()
        ),
        "'spikes' must be a table with the numeric columns timestamp, taxel_id and polarity",
    )
    size, duration = file.numbers("array_size", 2), file.numbers("total_duration_seconds", 1)
    check_extent(size or (), duration[0] if duration else 1)
    return Spikes(
        table,
        rate_hz,
        simulated,
        (int(size[0]), int(size[1])) if size else None,
        round(duration[0] * 1e6) if duration else None,
        file.text("threshold_rule"),
    )


def check_extent(array_size: tuple[float, ...], duration_s: float) -> None:
    """Refuse a sensor or a recording beyond the limits."""
    require(
        all(1 <= side <= limits.MAX_SIDE_TAXELS for side in array_size),
        f"the array size is {list(array_size)}; each side must be 1 to {limits.MAX_SIDE_TAXELS}",
    )
    require(
        0 < duration_s <= limits.MAX_DURATION_S,
        f"lasts {duration_s:g} s; expected above 0, up to {limits.MAX_DURATION_S} s",
    )


def _check_column(name: str, values: Array, valid: Array, expected: str) -> None:
    if not valid.all():
        row = int(np.argmin(valid))
        raise InputError(f"spike {row} has the {name} {values[row]:g}; expected {expected}")
