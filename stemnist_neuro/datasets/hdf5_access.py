"""Arrays in and out of HDF5, through h5py's low-level calls, and never from another file.

STEMNIST's files are tiny, so most of their cost is the Python objects that h5py makes for types
and shapes. Those are made once here.
"""

import math
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5f, h5l, h5p, h5s, h5t
from numpy.typing import ArrayLike

from stemnist_neuro.datasets.limits import MAX_ARRAY_CELLS
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array

_MAX_FACT_CELLS = 1024


class Hdf5Reader:
    """The top level of an open file, given as h5py's ``FileID``."""

    def __init__(self, file: Any) -> None:
        self._file, self._links = file, file.links

    def __contains__(self, name: str) -> bool:
        return bool(self._links.exists(name.encode()))

    def array(self, name: str, max_cells: int) -> Array:
        dataset, shape, stored_type = self._open_dataset(name, max_cells)
        dtype = _numpy_type(stored_type.encode())
        require(not dtype.hasobject, f"'{name}' holds text or references, not numbers")
        array = np.empty(shape, dtype)
        if array.size:
            dataset.read(h5s.ALL, h5s.ALL, array, _hdf5_type(dtype))
        return array

    def numbers(self, name: str, count: int) -> tuple[float, ...] | None:
        """An optional fact, stored as a small dataset or an attribute, and in no other form."""
        values = self.array(name, _MAX_FACT_CELLS) if name in self else self._attribute(name)
        if values is None or values.size != count or values.dtype.kind not in "biuf":
            return None
        return tuple(values.ravel().tolist())

    def text(self, name: str) -> str:
        """An optional attribute of fixed length."""
        values = self._attribute(name)
        return values.item().decode() if values is not None and values.dtype.kind == "S" else ""

    def check_self_contained(self) -> None:
        """Refuse a file that refers to other files, or declares more values than we would load."""
        names: list[bytes] = []
        self._links.visit(names.append)
        total = 0
        for name in map(bytes.decode, names):
            self._check_link(name)
            if isinstance(h5py.h5o.open(self._file, name.encode()), h5d.DatasetID):
                total += math.prod(self._open_dataset(name, MAX_ARRAY_CELLS)[1])
        require(
            total <= MAX_ARRAY_CELLS, f"declares {total:,} values; the limit is {MAX_ARRAY_CELLS:,}"
        )

    def _check_link(self, name: str) -> None:
        stored_here = self._links.get_info(name.encode()).type == h5l.TYPE_HARD
        require(stored_here, f"'{name}' is a link; store the array in the file itself")

    def _open_dataset(self, name: str, max_cells: int) -> tuple[Any, tuple[int, ...], Any]:
        self._check_link(name)
        dataset = h5d.open(self._file, name.encode())
        layout = dataset.get_create_plist()
        require(
            not layout.get_external_count() and layout.get_layout() != h5d.VIRTUAL,
            f"'{name}' points to other files; store the array in the file itself",
        )
        shape, stored_type = dataset.shape, dataset.get_type()
        cells = math.prod(shape)
        if cells > max_cells or cells * stored_type.get_size() > 8 * MAX_ARRAY_CELLS:
            raise InputError(
                f"'{name}' declares the shape {list(shape)}; the limit is {max_cells:,} values"
            )
        require(
            not cells or dataset.get_storage_size(), f"'{name}' is declared but was never written"
        )
        return dataset, shape, stored_type

    def _attribute(self, name: str) -> Array | None:
        """Flattened. None if it is absent or empty, or neither numbers nor fixed-length text."""
        if not h5a.exists(self._file, name.encode()):
            return None
        attribute = h5a.open(self._file, name.encode())
        dtype = _numpy_type(attribute.get_type().encode())
        cells = attribute.get_space().get_simple_extent_npoints()
        if not cells or dtype.kind not in "biufS":
            return None
        values = np.empty(cells, dtype)
        attribute.read(values, _hdf5_type(dtype))
        return values


def write_hdf5(path: Path, datasets: Mapping[str, Any], attributes: Mapping[str, Any]) -> None:
    """Write arrays of numbers or bytes: in memory first, as a full disk makes HDF5 crash."""
    with closing(h5f.create(uuid.uuid4().hex.encode(), h5f.ACC_TRUNC, *_file_settings())) as file:
        for name, values in datasets.items():
            array, kind, space = _described(values)
            with closing(h5d.create(file, name.encode(), kind, space, _timeless())) as dataset:
                dataset.write(h5s.ALL, h5s.ALL, array, kind)
        for name, values in attributes.items():
            array, kind, space = _described(values)
            with closing(h5a.create(file, name.encode(), kind, space)) as attribute:
                attribute.write(array, kind)
        h5f.flush(file)
        image = file.get_file_image()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(image)


@contextmanager
def through_memory(path: Path) -> Iterator[BytesIO]:
    """A stream to give ``h5py.File`` in place of ``path``, for the reason of :func:`write_hdf5`."""
    with BytesIO() as stream:
        yield stream
        path.write_bytes(stream.getvalue())


def _described(values: ArrayLike) -> tuple[Array, Any, Any]:
    array = np.asarray(values, order="C")
    return array, _hdf5_type(array.dtype), _space(array.shape)


@lru_cache
def _numpy_type(encoded: bytes) -> np.dtype[Any]:
    return np.dtype(h5t.decode(encoded).dtype)


def _hdf5_type(dtype: np.dtype[Any]) -> Any:
    # Equal dtypes may differ in their metadata, where h5py keeps enums and the encoding of text.
    return _type_of(dtype, repr(dtype.metadata))


@lru_cache
def _type_of(dtype: np.dtype[Any], _metadata: str) -> Any:
    return h5t.py_create(dtype, logical=True)


@lru_cache(maxsize=1024)
def _space(shape: tuple[int, ...]) -> Any:
    return h5s.create_simple(shape)


@lru_cache
def _timeless(kind: Any = None) -> Any:
    """With no time stamps, the same data gives the same bytes."""
    settings = h5p.create(kind or h5p.DATASET_CREATE)
    settings.set_obj_track_times(False)
    return settings


@lru_cache
def _file_settings() -> tuple[Any, Any]:
    """In memory, and in the oldest format that holds the data, which any HDF5 library reads."""
    access = h5p.create(h5p.FILE_ACCESS)
    access.set_fapl_core(backing_store=False)
    access.set_libver_bounds(h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST)
    return _timeless(h5p.FILE_CREATE), access
