"""Datasets packed into one file each, named by a hash of the source's content."""

import hashlib
import json
import logging
import os
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from stemnist_neuro import __version__
from stemnist_neuro.datasets.recordings import PER_SAMPLE, Recordings
from stemnist_neuro.datasets.source import Source
from stemnist_neuro.errors import InputError
from stemnist_neuro.events import EventBatch
from stemnist_neuro.files import new_file

#: Raise this when a reader or the simulator changes its output; older packs are then unused.
CACHE_VERSION = 1

#: A file changed this recently could change again without its time stamp moving.
_SETTLE_NS = 2 * 10**9

logger = logging.getLogger(__name__)


def cache_folder() -> Path:
    """Where packed datasets and downloads are kept. All of it is safe to delete."""
    chosen = os.environ.get("STEMNIST_NEURO_CACHE")
    return Path(chosen) if chosen else platformdirs.user_cache_path("stemnist-neuro")


def cached(key: str, build: Callable[[], Recordings]) -> Recordings:
    """Return the pack for ``key``, building it if it is absent or damaged."""
    path = _path(key, ".npz")
    recordings = _unpack(path)
    if recordings is None:
        recordings = build()
        store(path, lambda scratch: _pack(scratch, recordings))
    return recordings


def cached_source(source: Source, settings: str, read: Callable[[], Recordings]) -> Recordings:
    """Return the pack for the content of ``source``.

    Hashing thousands of files takes longer than loading their pack, so the hash is remembered
    under each file's size, inode and times. The change time cannot be set back by a program.
    """
    started_ns = time.time_ns()
    fingerprint = _fingerprint(source.stats)
    memo = _path(f"{source.path.resolve()} {fingerprint}", ".sha256")
    remembered = memo.read_text(errors="replace") if os.path.isfile(memo) else ""
    digest = remembered or source.digest()

    def read_unchanged() -> Recordings:
        recordings = read()
        if _fingerprint(source.stat()) != fingerprint:
            raise InputError(f"{source.path}: changed while it was being read; try again")
        return recordings

    recordings = cached(f"{digest} {settings}", read_unchanged)
    if not remembered and all(
        abs(started_ns - s.st_ctime_ns) > _SETTLE_NS for s in source.stats.values()
    ):
        store(memo, lambda scratch: scratch.write_text(digest))
    return recordings


def _fingerprint(stats: dict[str, os.stat_result]) -> str:
    numbers = [(s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for s in stats.values()]
    return hashlib.sha256(repr((list(stats), numbers)).encode()).hexdigest()


def _path(key: str, suffix: str) -> Path:
    name = hashlib.sha256(os.fsencode(f"{__version__} {CACHE_VERSION} {key}")).hexdigest()
    return cache_folder() / "packed" / f"{name[:32]}{suffix}"


def store(path: Path, write: Callable[[Path], object]) -> None:
    """Write a file of the cache. Work goes on without it if that fails."""
    try:
        with new_file(path, overwrite=True) as scratch:
            write(scratch)
    except (OSError, InputError) as error:
        logger.warning("Not cached (%s). Set STEMNIST_NEURO_CACHE to a writable folder.", error)


def _pack(path: Path, recordings: Recordings) -> None:
    facts = {
        name: getattr(recordings, name)
        for name in ("classes", "sensor_size", "duration_us", "origin", "notes", "encoded_with")
    }
    np.savez(
        path,
        events=recordings.batch.events,
        offsets=recordings.batch.offsets,
        facts=json.dumps(facts),
        **{name: getattr(recordings, name) for name in PER_SAMPLE},
    )


def _unpack(path: Path) -> Recordings | None:
    try:
        # Each array is read to its end, so the zip's checksums catch a damaged pack.
        with path.open("rb") as file, np.load(file, allow_pickle=False) as pack:
            stored = json.loads(pack["facts"].item())
            facts: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
            return Recordings(
                batch=EventBatch(pack["events"], pack["offsets"]),
                **{name: pack[name] for name in PER_SAMPLE},
                **facts,
            )
    except (OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return None
