"""One STEMNIST file: raw pressure frames or spikes, read and written."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from stemnist_neuro.datasets import limits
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
    """Parse the bytes of a raw or a spike file. h5py's low-level calls halve the time per file."""
    file = h5py.h5f.open_file_image(content)
    try:
        version = _numbers(file, _VERSION_KEY, 1)
        require(
            not version or version[0] <= FORMAT_VERSION,
            "was written by a newer stemnist-neuro; upgrade to read it",
        )
        (rate_hz,) = _numbers(file, "sampling_rate", 1) or (STEMNIST_RATE_HZ,)
        require(0 < rate_hz <= 1e6, f"sampling_rate is {rate_hz}; expected above 0, up to 1 MHz")
        simulated = _numbers(file, "simulated", 1) == (1,)
        if file.links.exists(b"spikes"):
            return _read_spikes(file, rate_hz, simulated)
        require(
            file.links.exists(b"pressure_data"),
            "is HDF5, but has neither a 'spikes' nor a 'pressure_data' dataset",
        )
        frames = _read_array(file, "pressure_data", limits.MAX_ARRAY_CELLS)
        require(
            frames.ndim == 3 and frames.size and frames.dtype.kind in "iuf",
            f"pressure_data is {frames.dtype} of shape {list(frames.shape)}; "
            "expected numbers of shape [frames, rows, columns]",
        )
        check_extent(frames.shape[1:], len(frames) / rate_hz)
        return Pressure(frames, rate_hz, simulated)
    finally:
        file.close()


def write_pressure(path: Path, pressure: Pressure) -> None:
    """Write a raw file in the official schema."""
    with _create(path, pressure) as file:
        file["pressure_data"] = pressure.frames
        file["array_size"] = pressure.array_size
        file["frame_count"] = len(pressure.frames)
        file["sampling_rate"] = pressure.rate_hz


def write_spikes(path: Path, encoded: Encoded, pressure: Pressure) -> None:
    """Write a spike file in the official schema, with the geometry of its recording."""
    events = encoded.events
    table = np.empty(len(events), SPIKE_DTYPE)
    table["timestamp"] = np.rint(events["t"] * pressure.rate_hz / 1e6) / pressure.rate_hz
    table["taxel_id"] = events["y"].astype(np.int32) * pressure.array_size[1] + events["x"] + 1
    table["polarity"] = 2 * events["p"] - 1
    with _create(path, pressure) as file:
        file["spikes"] = table
        file.attrs.update(
            threshold=encoded.threshold,
            threshold_rule=np.bytes_(encoded.rule),
            array_size=pressure.array_size,
            sampling_rate=pressure.rate_hz,
        )


def _create(path: Path, pressure: Pressure) -> h5py.File:
    file = h5py.File(path, "w")
    file.attrs[_VERSION_KEY] = FORMAT_VERSION
    file.attrs["total_duration_seconds"] = pressure.duration_us / 1e6
    if pressure.simulated:
        file.attrs["simulated"] = 1
    return file


def _read_spikes(file: Any, rate_hz: float, simulated: bool) -> Spikes:
    table = _read_array(file, "spikes", limits.MAX_EVENTS_PER_SAMPLE)
    fields: Any = table.dtype.fields or {}
    require(
        table.ndim == 1
        and all(
            name in fields and fields[name][0].kind in "iuf" for name in SPIKE_DTYPE.names or ()
        ),
        "'spikes' must be a table with the numeric columns timestamp, taxel_id and polarity",
    )
    size, duration = _numbers(file, "array_size", 2), _numbers(file, "total_duration_seconds", 1)
    check_extent(size or (), duration[0] if duration else 1)
    rule = _attribute(file, "threshold_rule")
    return Spikes(
        table,
        rate_hz,
        simulated,
        (int(size[0]), int(size[1])) if size else None,
        round(duration[0] * 1e6) if duration else None,
        rule.item().decode() if rule is not None and rule.dtype.kind == "S" else "",
    )


def check_self_contained(file: h5py.File) -> None:
    """Refuse a file that refers to other files, or declares more values than we would load."""
    names: list[bytes] = []
    file.id.links.visit(names.append)
    total = 0
    for name in names:
        _check_link(file.id, name.decode())
        if isinstance(file[name], h5py.Dataset):
            total += math.prod(_open_dataset(file.id, name.decode(), limits.MAX_ARRAY_CELLS).shape)
    require(
        total <= limits.MAX_ARRAY_CELLS,
        f"declares {total:,} values; the limit is {limits.MAX_ARRAY_CELLS:,}",
    )


def _check_link(file: Any, name: str) -> None:
    stored_here = file.links.get_info(name.encode()).type == h5py.h5l.TYPE_HARD
    require(stored_here, f"'{name}' is a link; store the array in the file itself")


def _open_dataset(file: Any, name: str, max_cells: int) -> Any:
    _check_link(file, name)
    dataset = h5py.h5d.open(file, name.encode())
    layout = dataset.get_create_plist()
    require(
        not layout.get_external_count() and layout.get_layout() != h5py.h5d.VIRTUAL,
        f"'{name}' points to other files; store the array in the file itself",
    )
    shape = dataset.shape
    cells = math.prod(shape)
    if cells > max_cells or cells * dataset.get_type().get_size() > 8 * limits.MAX_ARRAY_CELLS:
        raise InputError(
            f"'{name}' declares the shape {list(shape)}; the limit is {max_cells:,} values"
        )
    require(not cells or dataset.get_storage_size(), f"'{name}' is declared but was never written")
    return dataset


def _read_array(file: Any, name: str, max_cells: int) -> Array:
    dataset = _open_dataset(file, name, max_cells)
    array = np.empty(dataset.shape, dataset.dtype)
    require(not array.dtype.hasobject, f"'{name}' holds text or references, not numbers")
    if array.size:
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
    return array


def _numbers(file: Any, name: str, count: int) -> tuple[float, ...] | None:
    """An optional fact, stored as a small dataset or an attribute. Other forms are not facts."""
    is_dataset = file.links.exists(name.encode())
    values = _read_array(file, name, 1024) if is_dataset else _attribute(file, name)
    if values is None or values.size != count or values.dtype.kind not in "biuf":
        return None
    return tuple(values.ravel().tolist())


def _attribute(file: Any, name: str) -> Array | None:
    if not h5py.h5a.exists(file, name.encode()):
        return None
    attribute = h5py.h5a.open(file, name.encode())
    if attribute.shape is None or attribute.dtype.kind not in "biufS":
        return None
    values = np.empty(attribute.shape, attribute.dtype)
    attribute.read(values)
    return values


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
