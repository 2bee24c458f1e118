"""Summarise and check a dataset."""

from collections.abc import Iterator
from itertools import pairwise
from operator import eq
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.datasets import download, layout
from stemnist_neuro.datasets.limits import MAX_SIDE_TAXELS
from stemnist_neuro.datasets.load import load_recordings, open_source
from stemnist_neuro.datasets.raw import read_lone_pressure
from stemnist_neuro.datasets.recordings import OFFICIAL, Recordings
from stemnist_neuro.datasets.source import Source
from stemnist_neuro.datasets.statistics import class_statistics
from stemnist_neuro.encoding import PAPER_THRESHOLD, STEMNIST_RATE_HZ, encode_pressure
from stemnist_neuro.events import EventBatch, frame_times_us
from stemnist_neuro.files import PathLike
from stemnist_neuro.transforms import Framing

#: What users of the official archive have counted in it.
OFFICIAL_COUNTS = dict(
    zip(("samples", "events", "on"), layout.KNOWN_COUNTS[OFFICIAL], strict=True)
) | {
    "classes": 35,
    "writers": 34,
    "occupied_cells": 696_280,
}


def summarise(data: PathLike, *, stats: bool = False, **options: Any) -> dict[str, Any]:
    """Read and check every file of ``data``, and return its counts as plain JSON.

    Where there are both raw and spike files, our encoder's output is compared with the spikes.
    The official archive is also checked against :data:`OFFICIAL_COUNTS`.
    """
    recordings = load_recordings(data, **options)
    on, events = int(recordings.batch.events["p"].sum()), len(recordings.batch.events)
    summary: dict[str, Any] = {
        "data": recordings.origin,
        "samples": len(recordings),
        "events": events,
        "on": on,
        "off": events - on,
        "classes": len(recordings.classes),
        "writers": len(set(recordings.writers.tolist()) - {""}),
        "empty_samples": int(np.count_nonzero(recordings.batch.counts == 0)),
        "sensor_size": recordings.sensor_size,
        "duration_s": recordings.duration_us / 1e6,
        "class_names": recordings.classes,
        "notes": recordings.notes,
    }
    if data != "simulated":
        source = open_source(data)
        raw_files, spike_files = layout.raw_and_spike_files(source)
        rule: Any = options.get("threshold") or PAPER_THRESHOLD
        if source.is_single_file and (pressure := read_lone_pressure(source)):
            summary["threshold"] = encode_pressure(
                pressure.frames, pressure.rate_hz, rule
            ).threshold
        if raw_files and spike_files and not options.get("threshold"):
            summary["encoder"] = compare_encoder(
                recordings, load_recordings(data, **options | {"threshold": rule})
            )
        if not options.get("threshold") and _looks_official(source, recordings):
            found = summary | {"occupied_cells": occupied_cells(recordings)}
            summary["official_checks"] = {
                name: {"expected": count, "found": found[name], "ok": count == found[name]}
                for name, count in OFFICIAL_COUNTS.items()
            }
    if stats:
        summary["stats"] = class_statistics(recordings)
    return summary


def occupied_cells(recordings: Recordings) -> int:
    """How many (25 ms bin, taxel, polarity) cells hold an event."""
    framing = Framing(
        recordings.sensor_size, recordings.duration_us // 25_000, recordings.duration_us
    )
    return len(np.unique(framing.cells(recordings.batch)))


def compare_encoder(published: Recordings, ours: Recordings) -> dict[str, int]:
    """Count the samples with the same events; and those that would be, if stamped a frame earlier.

    The paper only implies that the first difference is stamped as frame 1.
    """
    index_of = ours.index_by_id()
    pairs = [(i, index_of[name]) for name, i in published.index_by_id().items() if name in index_of]
    theirs, mine = (
        data.batch.take([pair[side] for pair in pairs])
        for side, data in enumerate((published, ours))
    )
    frames = np.rint(mine.events["t"] * STEMNIST_RATE_HZ / 1e6)
    earlier = mine.with_fields(t=frame_times_us(frames - 1, STEMNIST_RATE_HZ))
    return {
        "compared": len(pairs),
        "identical": _count_same(theirs, mine),
        "identical_one_frame_earlier": _count_same(theirs, earlier),
    }


def _count_same(first: EventBatch, second: EventBatch) -> int:
    """Simultaneous events may come in any order."""

    def ordered(batch: EventBatch) -> Iterator[bytes]:
        t, y, x, p = (batch.events[field].astype(np.int64) for field in "tyxp")
        keys = ((t * MAX_SIDE_TAXELS + y) * MAX_SIDE_TAXELS + x) * 2 + p
        return (np.sort(keys[start:end]).tobytes() for start, end in pairwise(batch.offsets))

    return sum(map(eq, ordered(first), ordered(second)))


def _looks_official(source: Source, recordings: Recordings) -> bool:
    """By its counts or by its name, so that an incomplete copy is checked too."""
    name = source.path.resolve().name.removesuffix(".zip")
    return recordings.origin == OFFICIAL or (
        name.casefold() == Path(download.FILE_NAME).stem.casefold()
        and recordings.origin == source.path.resolve().name
    )
