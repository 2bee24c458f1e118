"""Raw recordings that are read or simulated only in the process that needs them, when it does."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from stemnist_neuro.datasets.hdf5 import Pressure, parse_hdf5, parse_pressure
from stemnist_neuro.datasets.layout import EXPECTED, SampleName, name_of, raw_and_spike_files
from stemnist_neuro.datasets.parallel import starmap
from stemnist_neuro.datasets.source import Source, parse_or_blame
from stemnist_neuro.errors import require
from stemnist_neuro.progress import track

T = TypeVar("T")

Loader = Callable[[], Pressure]


@dataclass(frozen=True)
class RawRecordings:
    """``loaders`` may be gone through once. ``title`` is for the progress bar."""

    title: str
    total: int
    loaders: Iterable[tuple[SampleName, Loader]]

    def __iter__(self) -> Iterator[tuple[SampleName, Pressure]]:
        return (
            (name, load()) for name, load in track(self.loaders, self.title, self.total, "sample")
        )

    def map(self, work: Callable[[SampleName, Pressure], T], *, parallel: bool = True) -> list[T]:
        """The results of ``work``, in order. They should be far smaller than the recordings."""
        results = starmap(partial(_load_and, work), self.loaders, self.total * parallel)
        with closing(results):
            return list(track(results, self.title, self.total, "sample"))


def raw_files_of(source: Source) -> RawRecordings:
    files = raw_and_spike_files(source)[0]
    require(files, f"{source.path}: holds no raw pressure files (WRITER_CLASS_REPETITION.h5)")
    parse = partial(parse_or_blame, parse_pressure, EXPECTED)
    loaders = (
        (name_of(source, file), partial(parse, source.describe(file), content))
        for file, content in source.read(files, EXPECTED)
    )
    return RawRecordings(f"Reading {source.path.name}", len(files), loaders)


def read_one(source: Source, file: str) -> Pressure:
    return next(source.parse([file], parse_pressure, EXPECTED))[1]


def read_lone_pressure(source: Source) -> Pressure | None:
    """The raw recording in a source of one file, or None if that file holds something else."""
    raw_files, spike_files = raw_and_spike_files(source)
    for _, content in source.parse(raw_files + spike_files, parse_hdf5, EXPECTED):
        return content if isinstance(content, Pressure) else None
    return None


def _load_and(work: Callable[[SampleName, Pressure], T], name: SampleName, load: Loader) -> T:
    return work(name, load())
