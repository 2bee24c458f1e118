"""Run many trainings, on this machine or a Dask cluster, keeping each as it finishes."""

from __future__ import annotations

import hashlib
import json
import logging
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from stemnist_neuro import __version__
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.splits import Split
from stemnist_neuro.errors import BackendError, InputError, require
from stemnist_neuro.experiments.evaluation import score
from stemnist_neuro.experiments.parts import Parts
from stemnist_neuro.experiments.pools import on_dask, on_this_machine
from stemnist_neuro.experiments.stdp import run_stdp
from stemnist_neuro.experiments.training import train
from stemnist_neuro.files import check_free_folder, new_folder
from stemnist_neuro.progress import no_progress_bars, progress_bar

JOBS_FOLDER, RESULT_FILE = "jobs", "result.json"

#: A Dask worker may run tasks on several threads, and torch's random state is the process's.
_one_job_at_a_time = threading.Lock()

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """One experiment with keyword ``settings``, scored on ``split.test``."""

    experiment: str
    settings: dict[str, Any]
    seed: int
    split: Split

    def name(self, data_digest: str) -> str:
        """The same for the same work, so that a rerun finds the job's folder."""
        parts = [
            part.tolist() for part in (self.split.train, self.split.validation, self.split.test)
        ]
        facts = __version__, data_digest, self.experiment, self.settings, self.seed, parts
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def check_resumable(folder: Path) -> None:
    """Refuse a folder that holds anything but an earlier set of jobs."""
    check_free_folder(folder, overwrite=True)
    require(
        (folder / JOBS_FOLDER).is_dir() or not any(folder.glob("*")),
        f"{folder}: holds other files, and no jobs to resume; choose another folder",
    )


def run_jobs(
    data: Recordings,
    jobs: Sequence[Job],
    folder: Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Path]:
    """Run the jobs that have no folder in ``folder/jobs`` yet, and return every job's folder.

    Each job computes on one thread, so its numbers are the same wherever it runs. A job that fails
    does not stop the others; the first failure is raised at the end.
    """
    require(workers is None or not scheduler, "give --workers or --scheduler, not both")
    digest = data.digest()
    paths = [folder / JOBS_FOLDER / job.name(digest) for job in jobs]
    pending = {
        path.name: job
        for path, job in zip(paths, jobs, strict=True)
        if not (path / RESULT_FILE).is_file()
    }
    logger.info(
        "%d jobs, of which %d were finished before", len(jobs), len(set(paths)) - len(pending)
    )
    if not pending:
        return paths
    results = (
        on_dask(_work, data, pending, scheduler)
        if scheduler
        else on_this_machine(_work, data, pending, workers)
    )
    failures = []
    with closing(results), progress_bar("Jobs", len(pending), "job") as bar:
        for name, files in results:
            bar.update()
            if isinstance(files, Exception):
                failures.append((pending[name], files))
                continue
            with new_folder(folder / JOBS_FOLDER / name) as scratch:
                for file, content in files.items():
                    (scratch / Path(file).name).write_bytes(content)
    for job, error in failures:
        kind = InputError if isinstance(error, InputError) else BackendError
        raise kind(
            f"{len(failures)} of {len(jobs)} jobs failed, and the others are kept in {folder}; "
            f"{job.settings} with seed {job.seed}: {error}"
        )
    return paths


def result_of(path: Path) -> dict[str, Any]:
    """A finished job's figures."""
    result: dict[str, Any] = json.loads((path / RESULT_FILE).read_text(encoding="utf-8"))
    return result


def _train(parts: Parts, job: Job, folder: Path) -> dict[str, Any]:
    run = train(parts, seed=job.seed, resume=True, **job.settings)
    run.save(folder)
    accuracy = {"float": run.training["test_accuracy"]}
    if run.grids:
        accuracy["integer"] = score(run, parts.test, "integer").accuracy
    return {"accuracy": accuracy}


def _stdp(parts: Parts, job: Job, folder: Path) -> dict[str, Any]:
    result = run_stdp(parts, seed=job.seed, workers=1, **job.settings)
    result.learnt.network.save(folder)
    summary = result.summary()
    groups = {"": "accuracy", "frozen_": "frozen_control", "no_network_": "no_network"}
    return {
        "accuracy": {
            prefix + name: value
            for prefix, group in groups.items()
            for name, value in summary[group].items()
            if value is not None
        }
    }


EXPERIMENTS: dict[str, Callable[[Parts, Job, Path], dict[str, Any]]] = {
    "train": _train,
    "stdp": _stdp,
}


def _work(data: Recordings, job: Job) -> dict[str, bytes] | Exception:
    """Return the job's files, since a worker may share no disk with its caller."""
    with _one_job_at_a_time, _quietly_on_one_thread(), tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "job")
        try:
            result = EXPERIMENTS[job.experiment](Parts.of(data, job.split), job, folder)
        except (InputError, BackendError) as error:
            return error
        (folder / RESULT_FILE).write_text(json.dumps(result), encoding="utf-8")
        return {file.name: file.read_bytes() for file in folder.iterdir()}


@contextmanager
def _quietly_on_one_thread() -> Iterator[None]:
    import torch

    package_logger = logging.getLogger("stemnist_neuro")
    threads, level = torch.get_num_threads(), package_logger.level
    torch.set_num_threads(1)
    package_logger.setLevel(logging.WARNING)
    try:
        with no_progress_bars(), threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(threads)
        package_logger.setLevel(level)
