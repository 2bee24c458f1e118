"""Readers for ST-MNIST (See et al., arXiv:2005.04319) and EvTouch (Gu et al., IROS 2020)."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from stemnist_neuro.datasets import limits
from stemnist_neuro.datasets.recordings import Recordings, Sample, collect
from stemnist_neuro.datasets.source import Source, base_name
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, make_events

STMNIST_SENSOR_SIZE = (10, 10, 2)
STMNIST_DURATION_US = 2_000_000
EVTOUCH_STEP_US = 20_000

_EVTOUCH_NAME = re.compile(r"sample_(\d{1,9})_label_(\d{1,9})\.npy", re.IGNORECASE)


def read_stmnist(source: Source, files: list[str]) -> Recordings:
    """Read ``.mat`` files. The class is the name of the folder that a file lies in."""

    def samples() -> Iterator[Sample]:
        for file, events in source.parse(files, _parse_stmnist, "an ST-MNIST .mat file"):
            folder, stem = _folder_of(source, file), Path(base_name(file)).stem
            yield Sample(source.describe(file), f"{folder}/{stem}", folder, events)

    found = collect(samples())
    last_us = max(int(sample.events["t"].max(initial=0)) for sample in found)
    duration_us = max(STMNIST_DURATION_US, -(-last_us // 100_000) * 100_000)
    return Recordings.from_samples(found, STMNIST_SENSOR_SIZE, duration_us)


def read_evtouch(source: Source, files: list[str]) -> Recordings:
    """Read ``sample_N_label_K.npy`` files. Folders named train and test give the split."""
    shapes: list[tuple[int, ...]] = []

    def samples() -> Iterator[Sample]:
        for file, spikes in source.parse(files, _parse_evtouch, "an EvTouch .npy file"):
            where, match = source.describe(file), _EVTOUCH_NAME.fullmatch(base_name(file))
            if not match:
                raise InputError(f"{where}: the name is not sample_N_label_K.npy")
            shapes.append(spikes.shape)
            require(
                spikes.shape == shapes[0], f"{where}: its shape is {spikes.shape}, not {shapes[0]}"
            )
            step, taxel, channel = np.nonzero(spikes.transpose(2, 0, 1))
            folder = _folder_of(source, file).lower()
            subset = folder if folder in ("train", "test") else ""
            yield Sample(
                where,
                f"{subset}/{match[0][:-4].lower()}".lstrip("/"),
                str(int(match[2])),
                make_events(taxel, 0, step * EVTOUCH_STEP_US, channel),
                repetition=int(match[1]),
                subset=subset,
            )

    found = collect(samples())
    taxels, _, steps = shapes[0]
    return Recordings.from_samples(found, (taxels, 1, 2), steps * EVTOUCH_STEP_US)


def _folder_of(source: Source, file: str) -> str:
    parts = file.replace("\\", "/").split("/")
    if len(parts) > 1:
        return parts[-2]
    return (source.path.parent if source.is_single_file else source.path).resolve().stem


def _parse_stmnist(content: bytes) -> Array:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, _ in whosmat(io.BytesIO(content))}
    require("spiketrain" in shapes, "is a MATLAB file with no 'spiketrain' variable")
    shape = shapes["spiketrain"]
    require(
        len(shape) == 2 and shape[0] == 101 and math.prod(shape) <= limits.MAX_ARRAY_CELLS,
        f"spiketrain has the shape {list(shape)}; expected 100 taxel rows and a row of seconds, "
        f"with at most {limits.MAX_ARRAY_CELLS:,} values",
    )
    table = loadmat(io.BytesIO(content), variable_names=["spiketrain"])["spiketrain"]
    seconds = table[-1]
    require(
        np.all((seconds >= 0) & (seconds <= limits.MAX_DURATION_S)),
        f"its times must be 0 to {limits.MAX_DURATION_S} seconds",
    )
    moment, taxel = np.nonzero(table[:-1].T)
    polarity = table[taxel, moment]
    require(np.all(np.abs(polarity) == 1), "its taxel rows must hold only -1, 0 and +1")
    return make_events(taxel % 10, taxel // 10, np.rint(seconds[moment] * 1e6), polarity > 0)


def _parse_evtouch(content: bytes) -> Array:
    stream = io.BytesIO(content)
    version = np.lib.format.read_magic(stream)
    read_header = (
        np.lib.format.read_array_header_1_0
        if version == (1, 0)
        else np.lib.format.read_array_header_2_0
    )
    shape, _, dtype = read_header(stream)
    require(
        len(shape) == 3 and shape[1] == 2 and 0 < shape[0] < 2**15 and dtype.kind in "biuf",
        f"holds {dtype} of shape {list(shape)}; expected numbers of shape [taxels, 2, steps]",
    )
    require(
        0 < math.prod(shape) * dtype.itemsize <= len(content),
        f"declares the shape {list(shape)} but has only {len(content):,} bytes",
    )
    spikes: Array = np.load(io.BytesIO(content), allow_pickle=False)
    require(np.all((spikes == 0) | (spikes == 1)), "must hold only 0 and 1")
    return spikes
