"""Work on thousands of small files, in other processes once that pays. h5py locks out threads."""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import cache
from itertools import islice
from typing import Any, TypeVar

from stemnist_neuro.errors import BackendError

T = TypeVar("T")

#: The pace is measured for this long first.
_TRIAL_S = 0.2
#: A worker takes about half a second to start, so each must get this much work.
_WORKER_S = 1.0
_CHUNK_S = 0.05


def starmap(
    work: Callable[..., T], tasks: Iterable[tuple[Any, ...]], total: int
) -> Generator[T, None, None]:
    """As ``itertools.starmap``, for ``total`` tasks. Only a few are ever under way at once."""
    tasks, started = iter(tasks), time.perf_counter()
    for done, task in enumerate(tasks, start=1):
        yield work(*task)
        if (elapsed_s := time.perf_counter() - started) >= _TRIAL_S:
            task_s = elapsed_s / done
            if (workers := _workers_for(task_s * (total - done))) > 1:
                yield from _in_workers(work, tasks, workers, math.ceil(_CHUNK_S / task_s))


def _workers_for(seconds: float) -> int:
    # A daemon, such as a DataLoader's worker, may have no children.
    if seconds < 2 * _WORKER_S or multiprocessing.current_process().daemon:
        return 1
    return int(min(_cores(), seconds / _WORKER_S))


@cache
def _cores() -> int:
    """On one core this is asked after every task, and joblib reads several files to answer."""
    from joblib import cpu_count

    return int(cpu_count())


def _in_workers(
    work: Callable[..., T], tasks: Iterator[tuple[Any, ...]], workers: int, chunk_size: int
) -> Iterator[T]:
    """Unlike multiprocessing's, loky's workers do not run the user's script again."""
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, initializer=_leave_signals_to_parent, env={"OPENBLAS_NUM_THREADS": "1"}
    )
    running: deque[Any] = deque()
    try:
        while (chunk := list(islice(tasks, chunk_size))) or running:
            if chunk:
                running.append(pool.submit(_work_through, work, chunk))
            if not chunk or len(running) > 2 * workers:
                yield from running.popleft().result()
    except BrokenExecutor as error:
        raise BackendError("a worker died, perhaps for want of memory") from error
    finally:
        pool.shutdown(kill_workers=True)


def _work_through(work: Callable[..., T], chunk: list[tuple[Any, ...]]) -> list[T]:
    return [work(*task) for task in chunk]


def _leave_signals_to_parent() -> None:
    """Ctrl-C ends the parent, which ends its workers. If it is killed, they follow."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
