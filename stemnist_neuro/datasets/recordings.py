"""A labelled dataset in memory, whichever sensor or format it came from."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemnist_neuro.datasets.limits import MAX_EVENTS
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, EventBatch, SensorSize

STEMNIST_CLASSES = tuple("ABCDEFGHIJKLMNOPQRSTUVWXYZ123456789")

OFFICIAL = "official STEMNIST"
FOUR_Q = "Four-Q re-encoding"
SIMULATED = "simulated"

#: The fields of :class:`Recordings` that hold one value per sample.
PER_SAMPLE = ("sample_ids", "labels", "writers", "repetitions", "subsets")


@dataclass(frozen=True)
class Sample:
    """One recording as a reader found it. ``file`` names it in errors."""

    file: str
    sample_id: str
    class_name: str
    events: Array
    writer: str = ""
    repetition: int = 0
    subset: str = ""


@dataclass(frozen=True, eq=False)
class Recordings:
    """Events and what is known about each sample.

    Attributes
    ----------
    labels
        Indices into ``classes``.
    writers, subsets
        Empty strings where the data names no writer, or has no train and test split of its own.
    origin
        What the data is, to be named beside every figure.
    notes
        What the reader assumed or left unread.
    threshold
        The name of the rule that raw pressure was encoded with, if one was chosen.
    encoded_with
        The name of the rule that the spike files say they came from, if they do.
    """

    batch: EventBatch
    sample_ids: Array
    labels: Array
    writers: Array
    repetitions: Array
    subsets: Array
    classes: tuple[str, ...]
    sensor_size: SensorSize
    duration_us: int
    origin: str = ""
    notes: tuple[str, ...] = ()
    threshold: str = ""
    encoded_with: str = ""

    @classmethod
    def from_samples(
        cls, samples: Sequence[Sample], sensor_size: SensorSize, duration_us: int, origin: str = ""
    ) -> Recordings:
        """Collect samples in an order that depends on their names only, never on the files'."""
        seen: dict[str, Sample] = {}
        for sample in samples:
            twin = seen.setdefault(sample.sample_id.casefold(), sample)
            if twin is not sample:
                raise InputError(
                    f"{sample.file}: sample {sample.sample_id} is also in {twin.file}; remove one"
                )
        classes = order_classes(sample.class_name for sample in samples)
        label_of = {name.casefold(): label for label, name in enumerate(classes)}
        ordered = sorted(
            samples,
            key=lambda s: (
                label_of[s.class_name.casefold()],
                s.writer,
                s.repetition,
                s.sample_id.casefold(),
            ),
        )
        return cls(
            EventBatch.from_samples(sample.events for sample in ordered).in_time_order(),
            np.array([sample.sample_id for sample in ordered]),
            np.array([label_of[sample.class_name.casefold()] for sample in ordered]),
            np.array([sample.writer for sample in ordered]),
            np.array([sample.repetition for sample in ordered]),
            np.array([sample.subset for sample in ordered]),
            classes,
            sensor_size,
            duration_us,
            origin,
        )

    def __len__(self) -> int:
        return len(self.batch)

    def __repr__(self) -> str:
        return f"Recordings({self.origin}: {len(self)} samples, {len(self.classes)} classes)"

    def take(self, indices: ArrayLike) -> Recordings:
        """Return the samples at ``indices``, in that order."""
        indices = np.asarray(indices, np.int64)
        columns: dict[str, Any] = {name: getattr(self, name)[indices] for name in PER_SAMPLE}
        return replace(self, batch=self.batch.take(indices), **columns)

    def digest(self) -> str:
        """SHA-256 of the events, labels, names and geometry."""
        facts = self.sample_ids.tolist(), self.classes, self.sensor_size, self.duration_us
        digest = hashlib.sha256(repr(facts).encode())
        for array in (self.batch.events, self.batch.offsets, self.labels):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def index_by_id(self) -> dict[str, int]:
        """Map each case-folded sample id to its position."""
        return {name.casefold(): index for index, name in enumerate(self.sample_ids.tolist())}

    def index_of(self, sample_id: str) -> int:
        index = self.index_by_id().get(sample_id.casefold())
        if index is None:
            raise InputError(
                f"{self.origin} has no sample {sample_id!r}; its ids look like {self.sample_ids[0]}"
            )
        return index

    def with_classes(self, classes: Sequence[str]) -> Recordings:
        """Return the same samples with labels that index ``classes``."""
        label_of = {name.casefold(): label for label, name in enumerate(classes)}
        relabel = np.array([label_of.get(name.casefold(), -1) for name in self.classes])
        labels = relabel[self.labels]
        if (labels < 0).any():
            first = np.argmin(labels)
            raise InputError(
                f"{self.origin}: sample {self.sample_ids[first]} has the class "
                f"{self.classes[self.labels[first]]!r}, which is not among {', '.join(classes)}"
            )
        return replace(self, labels=labels, classes=tuple(classes))


def order_classes(names: Iterable[str]) -> tuple[str, ...]:
    """Letters first and then numbers by value, as in STEMNIST. Letter case does not count."""
    spellings = {name.casefold(): name for name in sorted(set(names), reverse=True)}
    ordered = sorted(spellings, key=lambda n: (n.isdecimal(), int(n) if n.isdecimal() else 0, n))
    return tuple(spellings[name] for name in ordered)


def collect(samples: Iterable[Sample]) -> list[Sample]:
    """List the samples, stopping as soon as they hold more events than the limit."""
    collected, events = [], 0
    for sample in samples:
        events += len(sample.events)
        require(events <= MAX_EVENTS, f"{sample.file}: takes the data past {MAX_EVENTS:,} events")
        collected.append(sample)
    return collected
