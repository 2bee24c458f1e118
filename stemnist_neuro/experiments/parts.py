"""Data as a split divides it, and the record of which samples a network has learnt from."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from stemnist_neuro.datasets.load import load_recordings
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.splits import Split, hold_out, make_split
from stemnist_neuro.encoding import CUSTOM_THRESHOLD, parse_threshold
from stemnist_neuro.errors import require
from stemnist_neuro.files import PathLike

_PARTS = ("train", "test", "validation")

logger = logging.getLogger(__name__)


class Trained(Protocol):
    """A run or an STDP network."""

    @property
    def training(self) -> dict[str, Any]: ...

    @property
    def threshold(self) -> str: ...


@dataclass(frozen=True)
class Parts:
    """The data as a split divides it."""

    split_name: str
    train: Recordings
    validation: Recordings
    test: Recordings

    @classmethod
    def of(cls, data: Recordings, split: Split) -> Parts:
        return cls(split.name, *map(data.take, (split.train, split.validation, split.test)))

    def to_json(self, earlier: Trained | None = None) -> dict[str, Any]:
        """The sample ids of each part, and those that an ``earlier`` training has learnt from."""
        ids = {part: getattr(self, part).sample_ids.tolist() for part in _PARTS}
        return {"name": self.split_name, **ids, "earlier": seen_by(earlier) if earlier else []}

    def announce(self) -> None:
        logger.info(
            "Data: %s; %d samples to train on and %d to test on (split: %s)",
            *(self.train.origin, len(self.train), len(self.test), self.split_name),
        )


def divide(
    data: Any,
    split: Split | PathLike | None,
    seed: int,
    validation: float = 0.0,
    test_data: Any = None,
) -> Parts:
    """Load and split ``data``. With ``test_data``, all of ``data`` is for training."""
    recordings = load_recordings(data)
    test = None
    if test_data is None:
        made = make_split(recordings, split, seed)
    else:
        require(split is None, "give a split or test_data, not both")
        test = load_recordings(test_data).with_classes(recordings.classes)
        recordings = replace(recordings, duration_us=max(recordings.duration_us, test.duration_us))
        made = Split.from_mask(f"tested on {test.origin}", recordings.labels < 0)
    if validation:
        made = hold_out(recordings, made, validation, seed)
    parts = Parts.of(recordings, made)
    return parts if test is None else replace(parts, test=test)


def load_for(run: Trained | None, data: Any, **options: Any) -> Recordings:
    """Load ``data``. Raw files get the rule that ``run`` was trained with, unless one is given."""
    is_path = isinstance(data, str) or hasattr(data, "__fspath__")
    if run and run.threshold and is_path and "threshold" not in options:
        require(
            run.threshold != CUSTOM_THRESHOLD,
            "this run's data was encoded with your own rule; load it in Python with that rule",
        )
        options["threshold"] = parse_threshold(run.threshold)
    return load_recordings(data, **options)


def own_split(run: Trained, data: Recordings) -> Split | None:
    """The split that ``run`` was trained with, if ``data`` is the data that it divided."""
    split, index_of = run.training.get("split", {}), data.index_by_id()
    parts = [[index_of.get(name.casefold(), -1) for name in split.get(part, ())] for part in _PARTS]
    if sorted(index for part in parts for index in part) != list(range(len(data))):
        return None
    return Split(split["name"], *(np.array(sorted(part), np.int64) for part in parts))


def seen_by(run: Trained) -> list[str]:
    """The case-folded ids of all that the run, or a run that it came from, has learnt from."""
    split = run.training.get("split", {})
    parts = (split.get(part, ()) for part in ("train", "validation", "earlier"))
    return sorted({name.casefold() for part in parts for name in part})


def warn_if_seen(run: Trained, data: Recordings) -> None:
    if seen := len(data.index_by_id().keys() & seen_by(run)):
        logger.warning(
            "%d of the %d samples to score have the names of the run's training samples",
            seen,
            len(data),
        )
