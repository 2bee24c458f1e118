"""STEMNIST's files, read and encoded with plain h5py and numpy."""

from pathlib import Path

import h5py
import numpy as np

from stemnist_neuro.datasets.hdf5 import SPIKE_DTYPE


def read_table(path):
    with h5py.File(path) as file:
        return file["spikes"][:]


def read(folder):
    return [read_table(path) for path in Path(folder).glob("*/*_spikes.h5")]


def encode(folder, out):
    """The paper's equations. Unlike ours, it checks nothing and writes no attributes."""
    Path(out).mkdir()
    for path in Path(folder).glob("RawCharacters/*.h5"):
        with h5py.File(path) as file:
            changes = np.diff(file["pressure_data"][:].astype(np.int16), axis=0).reshape(-1, 256)
        sizes = np.abs(changes)
        frame, taxel = np.nonzero(sizes > max(np.percentile(sizes[sizes > 0], 90), 4))
        columns = (frame + 1) / 120, taxel + 1, np.sign(changes[frame, taxel])
        with h5py.File(Path(out, f"{path.stem}_spikes.h5"), "w") as file:
            file["spikes"] = np.rec.fromarrays(columns, dtype=SPIKE_DTYPE)
