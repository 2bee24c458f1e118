"""Spikes, labels and wavelength shifts from numpy's files. No pickle is loaded."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from stemnist_neuro.errors import blame, require
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter
from stemnist_neuro.spiketact.patterns import TOUCHES

SUFFIXES = (".npy", ".npz")

#: An .npz is unpacked into memory. An .npy is mapped, and has no limit.
MAX_NPZ_BYTES = 2**32

_SHIFTS_NAME = re.compile(r"fbg(?:_(\d{1,9}))?")


def read_spikes(path: PathLike) -> Array:
    """The array of an .npy, or ``spikes`` of an .npz."""
    with _arrays(path, "spikes") as arrays:
        return _entry(arrays, "spikes")


def read_shifts(path: PathLike) -> list[Array]:
    """Recordings of [frames, 21]: one or a stack in an .npy, or ``fbg_0``, ... of an .npz."""
    with _arrays(path, "fbg") as arrays:
        numbers = {n: int(m[1] or -1) for n in arrays if (m := _SHIFTS_NAME.fullmatch(n))}
        stacks = [_entry(arrays, n) for n in sorted(numbers, key=numbers.__getitem__) or ["fbg"]]
        shifts = [one for stack in stacks for one in (stack if stack.ndim == 3 else [stack])]
        require(shifts, "holds no recording")
        return shifts


def read_labelled_spikes(path: PathLike) -> tuple[Array, Array, tuple[str, ...]]:
    """``spikes`` [samples, 84, steps], ``labels`` from 0, and the names of the classes.

    The file's ``labels`` are names or whole numbers. Numbers index its ``classes`` if it has them;
    else 0 to 3 and 0 to 5 are the paper's touches.
    """
    with _arrays(path, "spikes") as arrays:
        labels, spikes = _entry(arrays, "labels"), _entry(arrays, "spikes")
        SpikeTactFormatter().check_shape(spikes)
        require(
            spikes.ndim == 3 and labels.shape == spikes.shape[:1],
            f"needs one label per sample, but spikes are {list(spikes.shape)} and labels "
            f"{list(labels.shape)}",
        )
        values, indices = np.unique(labels, return_inverse=True)
        names = _class_names(values, arrays.get("classes"))
    in_order = TOUCHES[: len(names)]
    if sorted(name.lower() for name in names) != sorted(in_order):
        return spikes, indices, names
    return (
        spikes,
        np.array([in_order.index(name.lower()) for name in names], int)[indices],
        in_order,
    )


def _class_names(values: Array, classes: Array | None) -> tuple[str, ...]:
    if values.dtype.kind in "US":
        return tuple(values.astype(str).tolist())
    require(
        values.dtype.kind in "biuf"
        and np.all((np.abs(values) < 2**31) & (values == values.round())),
        "labels must be names or whole numbers",
    )
    numbers = values.astype(int).tolist()
    if classes is not None:
        require(
            classes.ndim == 1 and all(0 <= number < len(classes) for number in numbers),
            f"labels must index the {classes.size} classes",
        )
        return tuple(classes[numbers].astype(str).tolist())
    if len(numbers) in (4, len(TOUCHES)) and numbers == list(range(len(numbers))):
        return TOUCHES[: len(numbers)]
    return tuple(map(str, numbers))


def _entry(arrays: Mapping[str, Array], name: str) -> Array:
    require(name in arrays, f"has no array {name!r}, only {', '.join(list(arrays)[:8]) or 'none'}")
    return np.asarray(arrays[name])


@contextmanager
def _arrays(path: PathLike, lone_name: str) -> Iterator[Mapping[str, Array]]:
    """A file's arrays by name. Every error inside the block names the file."""
    path = Path(path).expanduser()
    require(path.is_file(), f"{path}: {'is not a file' if path.exists() else 'no such file'}")
    with blame(path, "numpy arrays"), path.open("rb") as file:
        start = file.read(6)
        if start == np.lib.format.MAGIC_PREFIX:
            yield {lone_name: np.load(path, mmap_mode="r", allow_pickle=False)}
            return
        require(start[:2] == b"PK", "is not an .npy or .npz file; write one with numpy.save(z)")
        file.seek(0)
        with np.load(file, allow_pickle=False) as archive:
            require(
                sum(member.file_size for member in archive.zip.infolist()) <= MAX_NPZ_BYTES,
                f"unpacks to over {MAX_NPZ_BYTES:,} bytes",
            )
            yield archive
