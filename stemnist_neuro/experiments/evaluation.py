"""Score a run on any backend. Every Lava result is checked against the integer engine."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.confusion import confusion_counts
from stemnist_neuro.experiments.parts import load_for, seen_by, warn_if_seen
from stemnist_neuro.files import PathLike, write_csv
from stemnist_neuro.hardware.lava.runner import MAX_VALUES_PER_RUNTIME, check_available, run_lava
from stemnist_neuro.networks.engine import run_integer
from stemnist_neuro.networks.inputs import in_chunks, spread_out
from stemnist_neuro.networks.run import Run, as_run

Backend = Literal["float", "integer", "lava", "lava-fused", "loihi"]

_VALUES_AT_ONCE = {"float": 2**19, "integer": 2**24}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Predictions of one backend.

    Attributes
    ----------
    data
        The samples that were scored, with labels that index the run's classes.
    mismatches
        For a Lava backend, the samples whose output spikes or final voltages differ from the
        integer engine's.
    overflows
        For an integer backend, the samples in which some state left Loihi's 24 bits.
    """

    backend: Backend
    data: Recordings
    predictions: Array
    seconds: float
    mismatches: int | None = None
    overflows: int | None = None

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predictions == self.data.labels))

    @property
    def samples(self) -> int:
        return len(self.data)

    def confusion(self) -> Array:
        """Counts of [true class, predicted class]."""
        return confusion_counts(self.data.labels, self.predictions, len(self.data.classes))

    def write_csv(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write ``sample_id,label,predicted``, with classes by name."""
        names = np.array(self.data.classes)
        rows = zip(
            self.data.sample_ids, names[self.data.labels], names[self.predictions], strict=True
        )
        write_csv(path, [("sample_id", "label", "predicted"), *rows], overwrite=overwrite)


def evaluate(
    run: Run | PathLike,
    data: Any,
    backend: Backend | None = None,
    *,
    subset: Literal["test", "all"] | None = None,
    limit: int | None = None,
    **options: Any,
) -> Evaluation:
    """Score a run.

    Parameters
    ----------
    backend
        By default ``"integer"`` for a run that can be deployed, else ``"float"``.
    subset
        ``"test"`` is the run's own test samples. That is the default, unless ``data`` shares no
        sample with the run's training or validation part, in which case it is ``"all"``.
    limit
        Score only this many samples, spread evenly over the classes.
    **options
        ``array_size`` and ``duration_us`` of :func:`load_recordings`.
    """
    run = as_run(run)
    require(limit is None or limit >= 1, f"the limit must be at least 1, got {limit}")
    chosen = select(run, load_for(run, data, **options), subset)
    return score(
        run,
        chosen.take(spread_out(len(chosen), limit)),
        backend or ("integer" if run.grids else "float"),
    )


def select(run: Run, recordings: Recordings, subset: str | None = None) -> Recordings:
    """Return the samples that ``subset`` means for this run; see :func:`evaluate`."""
    require(subset in (None, "test", "all"), f"the subset must be test or all, got {subset!r}")
    index_of = recordings.index_by_id()
    split = run.training.get("split", {})
    if subset == "all" or (subset is None and index_of.keys().isdisjoint(seen_by(run))):
        warn_if_seen(run, recordings)
        return recordings
    require(split, "this run has no test samples of its own; use --subset all")
    missing = [name for name in split["test"] if name.casefold() not in index_of]
    require(
        not missing,
        f"{recordings.origin} lacks {len(missing)} of the run's {len(split['test'])} test samples, "
        f"such as {missing[:1] and missing[0]}; use --subset all to score what it has",
    )
    return recordings.take([index_of[name.casefold()] for name in split["test"]])


def score(run: Run, data: Recordings, backend: Backend) -> Evaluation:
    """Score every sample of ``data``."""
    require(
        backend in get_args(Backend),
        f"the backend must be one of {', '.join(get_args(Backend))}, got {backend!r}",
    )
    data = data.with_classes(run.classes)
    run.check_sensor(data)
    started = time.perf_counter()
    budget = _VALUES_AT_ONCE.get(backend, MAX_VALUES_PER_RUNTIME)
    chunks = in_chunks(run.network, run.transform.transforms, data.batch, budget)
    if backend == "float":
        from stemnist_neuro.networks.training.modules import SnnTorchNetwork

        module = SnnTorchNetwork(run.network, run.weights)
        best = np.concatenate([module.predict(frames) for frames in chunks])
        return Evaluation(backend, data, best, time.perf_counter() - started)

    network = run.integer_network
    if backend != "integer":
        check_available(backend)
    predictions, mismatches, overflows = [], 0, 0
    for frames in chunks:
        expected = run_integer(network, frames)
        response = expected if backend == "integer" else run_lava(network, frames, backend)
        predictions.append(response.predictions)
        mismatches += int(response.differs_from(expected).sum())
        overflows += int(expected.overflowed.sum())
    if overflows:
        logger.warning(
            "In %d of %d samples a current or voltage left Loihi's 24 bits", overflows, len(data)
        )
    seconds = time.perf_counter() - started
    return Evaluation(
        backend,
        data,
        np.concatenate(predictions),
        seconds,
        None if backend == "integer" else mismatches,
        overflows,
    )
