"""Call ``work(shared, task)`` for each named task, and yield each result when it is ready."""

import logging
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor
from typing import Any

import joblib

from stemnist_neuro.errors import BackendError, UnavailableError

Work = Callable[[Any, Any], Any]
Results = Generator[tuple[str, Any], None, None]

#: How often in a row the workers may die without finishing a task.
_MAX_DEATHS = 3
_CONNECT_S = 10

logger = logging.getLogger(__name__)


def on_this_machine(work: Work, shared: Any, tasks: dict[str, Any], workers: int | None) -> Results:
    """Through joblib, by default on every core. A dead worker's task starts again."""
    left, deaths = dict(tasks), 0
    while left:
        count = min(workers or joblib.cpu_count(), len(left))
        calls = [joblib.delayed(_named)(work, shared, name, task) for name, task in left.items()]
        pool = joblib.Parallel(
            count, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        try:
            for name, result in pool(calls):
                del left[name]
                deaths = 0
                yield name, result
        except BrokenExecutor as error:
            deaths += 1
            if deaths == _MAX_DEATHS:
                raise BackendError(
                    "the workers keep dying, perhaps for want of memory; try fewer --workers"
                ) from error
            logger.warning("A worker died; its work goes to a new one")


def on_dask(work: Work, shared: Any, tasks: dict[str, Any], scheduler: str) -> Results:
    """On the cluster at this address. Dask gives a dead worker's task to another."""
    try:
        import distributed
    except ImportError as error:
        raise UnavailableError(
            "--scheduler needs Dask; install it with the extra 'dask'"
        ) from error
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UnavailableError(f"{scheduler}: no Dask scheduler answers ({error})") from error
    with client:
        if not client.nthreads():
            logger.warning("%s has no workers yet; waiting for one", scheduler)
        # Sent once, as a task: scattered data would be lost with the worker that holds it.
        held = client.submit(_same, shared, pure=False)
        futures = [client.submit(_named, work, held, *task, pure=False) for task in tasks.items()]
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise BackendError(f"Dask gave up a job; a rerun resumes ({error})") from error


def _named(work: Work, shared: Any, name: str, task: Any) -> tuple[str, Any]:
    return name, work(shared, task)


def _same(value: Any) -> Any:
    return value
