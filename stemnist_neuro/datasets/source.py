"""A zip, a folder or a single file, seen as a list of data files."""

from __future__ import annotations

import hashlib
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from stemnist_neuro.datasets.limits import MAX_FILE_BYTES, MAX_FILES
from stemnist_neuro.datasets.parallel import starmap
from stemnist_neuro.errors import InputError, blame, require
from stemnist_neuro.files import PathLike
from stemnist_neuro.progress import track

T = TypeVar("T")

DATA_SUFFIXES = (".h5", ".hdf5", ".mat", ".npy")


class Source:
    """The data files under ``path``. Hidden files and a Mac's ``__MACOSX`` are not data."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        require(self.path.exists(), f"{self.path}: no such file or folder")
        if self.path.is_dir() and not self._files_on_disk:
            archives = _scan(self.path, (".zip",))
            require(
                archives, f"{self.path}: holds no recordings ({', '.join(DATA_SUFFIXES)}, .zip)"
            )
            require(len(archives) == 1, f"{self.path}: holds {len(archives)} zip files; name one")
            self.path /= next(iter(archives))
            del self._files_on_disk
        require(self.path.is_dir() or self.path.is_file(), f"{self.path}: not a file or a folder")
        self.is_single_file = self.path.is_file() and _is_data(self.path.name, DATA_SUFFIXES)
        self._is_zip = self.path.is_file() and not self.is_single_file

    @cached_property
    def _files_on_disk(self) -> dict[str, os.stat_result]:
        return self.stat()

    def stat(self) -> dict[str, os.stat_result]:
        """Look up the files on disk now: the data files of a folder, or else the one file."""
        if self.path.is_dir():
            return _scan(self.path, DATA_SUFFIXES)
        return {self.path.name: self.path.stat()}

    @property
    def stats(self) -> dict[str, os.stat_result]:
        """The files on disk as they were first seen."""
        return self._files_on_disk

    @cached_property
    def names(self) -> list[str]:
        """Sorted paths of the data files, relative to the folder or the archive's root."""
        if not self._is_zip:
            return sorted(self.stats)
        with self._open_zip() as archive:
            names = sorted(name for name in archive.namelist() if _is_data(name, DATA_SUFFIXES))
        require(names, f"{self.path}: holds no recordings ({', '.join(DATA_SUFFIXES)})")
        require(len(names) <= MAX_FILES, f"{self.path}: holds over {MAX_FILES:,} files")
        return names

    def describe(self, name: str) -> str:
        """How an error names one of the files."""
        return f"{self.path}:{name}" if self._is_zip else self._on_disk(name)

    def digest(self) -> str:
        """SHA-256 of the names and the bytes."""
        digest = hashlib.sha256()
        for name in sorted(self.stats):
            digest.update(repr(("" if self._is_zip else name, self.stats[name].st_size)).encode())
            with blame(self._on_disk(name), "a file"), open(self._on_disk(name), "rb") as file:
                while block := file.read(2**20):
                    digest.update(block)
        return digest.hexdigest()

    def read(self, names: Iterable[str], expected: str) -> Iterator[tuple[str, bytes]]:
        """Yield each name with the bytes of that file."""
        with self._open_zip() if self._is_zip else nullcontext() as archive:
            for name in names:
                with blame(self.describe(name), expected):
                    size = archive.getinfo(name).file_size if archive else self.stats[name].st_size
                    require(size, "is empty")
                    require(size <= MAX_FILE_BYTES, f"exceeds {MAX_FILE_BYTES:,} bytes")
                    with archive.open(name) if archive else open(self._on_disk(name), "rb") as file:
                        content = file.read(size + 1)
                yield name, content

    def parse(
        self,
        names: Sequence[str],
        parser: Callable[[bytes], T],
        expected: str,
        *,
        parallel: bool = True,
    ) -> Iterator[tuple[str, T]]:
        """Yield each name with ``parser``'s result for its bytes, perhaps from another process."""
        files = ((self.describe(name), content) for name, content in self.read(names, expected))
        work = partial(parse_or_blame, parser, expected)
        with closing(starmap(work, files, len(names) * parallel)) as results:
            shown = track(results, f"Reading {self.path.name}", len(names), "file")
            yield from zip(names, shown, strict=True)

    def _on_disk(self, name: str) -> str:
        # Joining Paths would take a tenth of the time of a first open.
        return (
            str(self.path) if self._is_zip or self.is_single_file else f"{self.path}{os.sep}{name}"
        )

    def _open_zip(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(self.path)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            with self.path.open("rb") as file:
                began_as_zip = file.read(2) == b"PK"
            cause = (
                "the zip is truncated or damaged; fetch it again"
                if began_as_zip
                else f"not a zip, a folder or a recording ({', '.join(DATA_SUFFIXES)})"
            )
            raise InputError(f"{self.path}: {cause}") from error


def parse_or_blame(parser: Callable[[bytes], T], expected: str, file: str, content: bytes) -> T:
    with blame(file, expected):
        return parser(content)


def base_name(name: str) -> str:
    """The last part of a path; zips made on Windows may use backslashes."""
    return name.replace("\\", "/").rpartition("/")[2]


def _is_hidden(part: str) -> bool:
    return (part[:1] == "." and part not in (".", "..")) or part.upper() == "__MACOSX"


def _is_data(name: str, suffixes: tuple[str, ...]) -> bool:
    parts = name.replace("\\", "/").split("/")
    return name.lower().endswith(suffixes) and not any(map(_is_hidden, parts))


def _scan(root: Path, suffixes: tuple[str, ...]) -> dict[str, os.stat_result]:
    found = {}
    pending, visited, entries_seen = [""], set(), 0
    while pending:
        prefix = pending.pop()
        folder = (root / prefix).resolve()
        if folder in visited:  # A symbolic link can lead back up the tree.
            continue
        visited.add(folder)
        with blame(root / prefix, "a folder"), os.scandir(folder) as entries:
            for entry in entries:
                entries_seen += 1
                if _is_hidden(entry.name):
                    continue
                if entry.is_dir():
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.name.lower().endswith(suffixes):
                    if not entry.is_file():
                        raise InputError(f"{entry.name} is a broken link or a special file")
                    found[prefix + entry.name] = entry.stat()
        require(entries_seen <= MAX_FILES, f"{root}: holds over {MAX_FILES:,} files")
    return found
