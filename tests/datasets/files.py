"""Files as other programs write them."""

import zipfile

import h5py
import numpy as np

from stemnist_neuro.datasets.hdf5 import SPIKE_DTYPE


def zip_folder(folder, path, rename=str, extras=()):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*.h5"), reverse=True):
            archive.write(file, rename(str(file.relative_to(folder.parent))))
        for name in extras:
            archive.writestr(name, b"\0\5\26\7")
    return path


def write_table(path, rows):
    """A spike file with no attributes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["spikes"] = np.array(rows, SPIKE_DTYPE)


def a_spike_file(folder):
    return sorted(folder.rglob("*_spikes.h5"))[5]
