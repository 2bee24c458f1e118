"""Train and test splits that depend on sample names and a seed, and on nothing else."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.split_file import read_split_file
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.files import PathLike

PAPER_SEEDS = (42, 123, 456, 789, 1011)
TEST_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Split:
    """Sorted indices into a :class:`Recordings`."""

    name: str
    train: Array
    test: Array
    validation: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def from_mask(cls, name: str, is_test: Array) -> Split:
        return cls(name, np.flatnonzero(~is_test), np.flatnonzero(is_test))


def make_split(
    recordings: Recordings, split: Split | PathLike | None = None, seed: int = DEFAULT_SEED
) -> Split:
    """Return the split that ``split`` names: ``"random"``, ``"writers"`` or a CSV file.

    With None, the dataset's own split is used where it has one, else ``"random"``.
    """
    if isinstance(split, Split):
        made = split
    elif split is None and (recordings.subsets != "").any():
        made = _from_subsets("the dataset's own", recordings.subsets)
        require(
            (recordings.subsets != "").all(),
            f"{recordings.origin}: some samples lie outside its train and test folders; pass "
            "--split",
        )
    elif split is None or split == "random":
        made = Split.from_mask(f"random, seed {seed}", _stratified(recordings, TEST_SHARE, seed))
    elif split == "writers":
        rank, writers = _rank_writers(recordings, 2, seed)
        made = Split.from_mask(
            f"unseen writers, seed {seed}", rank < max(1, round(writers * TEST_SHARE))
        )
    else:
        made = _from_subsets(Path(split).name, read_split_file(split, recordings))
    require(
        len(made.train) and len(made.test),
        f"the split '{made.name}' leaves {len(made.train)} samples of {recordings.origin} to "
        f"train on and {len(made.test)} to test on; both need at least one",
    )
    return made


def k_folds(
    recordings: Recordings, k: int = 5, seed: int = DEFAULT_SEED, *, by_writer: bool = False
) -> list[Split]:
    """Return ``k`` splits whose test parts cover every sample once, stratified or by writer."""
    require(2 <= k <= len(recordings), f"k must be 2 to {len(recordings)}, got {k}")
    if by_writer:
        position = _rank_writers(recordings, k, seed)[0]
    else:
        position = np.argsort(_shuffle_within_classes(recordings, seed))
    return [
        Split.from_mask(f"fold {n + 1} of {k}, seed {seed}", position % k == n) for n in range(k)
    ]


def folds_within(
    recordings: Recordings, split: Split, k: int, seed: int, *, by_writer: bool = False
) -> list[Split]:
    """As :func:`k_folds`, of the training part of ``split`` alone."""
    folds = k_folds(recordings.take(split.train), k, seed, by_writer=by_writer)
    return [Split(fold.name, split.train[fold.train], split.train[fold.test]) for fold in folds]


def hold_out(recordings: Recordings, split: Split, share: float, seed: int = DEFAULT_SEED) -> Split:
    """Move a stratified share of the training samples to the validation part."""
    require(0 < share < 1, f"the validation share must lie between 0 and 1, got {share}")
    held = _stratified(recordings.take(split.train), share, f"validation {seed}")
    validation = np.union1d(split.validation, split.train[held])
    return replace(split, train=split.train[~held], validation=validation)


def _from_subsets(name: str, subsets: Array) -> Split:
    return Split(
        name, *(np.flatnonzero(subsets == part) for part in ("train", "test", "validation"))
    )


def _lottery(names: Array, seed: int | str) -> Array:
    """A random number per name, from SHA-256, so that no library version can change a split."""
    digests = (
        hashlib.sha256(f"{seed} {name.casefold()}".encode()).digest()[:8] for name in names.tolist()
    )
    return np.frombuffer(b"".join(digests), ">u8")


def _shuffle_within_classes(recordings: Recordings, seed: int | str) -> Array:
    return np.lexsort((_lottery(recordings.sample_ids, seed), recordings.labels))


def _stratified(recordings: Recordings, share: float, seed: int | str) -> Array:
    """Mark ``share`` of each class. A class of two or more lands on both sides."""
    order = _shuffle_within_classes(recordings, seed)
    labels = recordings.labels[order]
    sizes = np.bincount(labels)
    wanted = np.minimum(np.maximum(np.rint(sizes * share), 1), sizes - 1)
    chosen = np.empty(len(order), bool)
    chosen[order] = np.arange(len(order)) - np.searchsorted(labels, labels) < wanted[labels]
    return chosen


def _rank_writers(recordings: Recordings, needed: int, seed: int) -> tuple[Array, int]:
    writers, writer_of = np.unique(recordings.writers, return_inverse=True)
    named = np.count_nonzero(writers != "")
    require(
        named >= needed, f"{recordings.origin} names {named} writers; this split needs {needed}"
    )
    return np.argsort(np.argsort(_lottery(writers, seed)))[writer_of], len(writers)
