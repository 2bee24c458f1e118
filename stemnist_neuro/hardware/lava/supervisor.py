"""Run a Lava job in a worker process that cannot hang its caller or leave anything behind.

Lava hangs when a process model raises, needs fork, and orphans its actors on a signal. So each job
gets a fresh interpreter in its own process group; see ``worker`` for the other side.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from safetensors.numpy import load, save

from stemnist_neuro.children import child_environment
from stemnist_neuro.errors import BackendError
from stemnist_neuro.events import Array

Message = dict[str, Array]

#: The first byte of each message from the worker.
RESULT, FAILURE, DONE = b"r", b"f", b"d"

STALL_TIMEOUT_S = 300.0
_POLL_S = 0.1
_CLEAN_UP_S = 2.0


def supervise(
    job: str, arguments: Message, stall_timeout_s: float = STALL_TIMEOUT_S
) -> Generator[Message, None, None]:
    """Yield what the generator ``job``, named as ``module:function``, yields in a worker.

    Raises
    ------
    BackendError
        If the job or a process model raises, an actor or the worker dies, or nothing arrives for
        ``stall_timeout_s``.
    """
    ours, theirs = Pipe()
    # Each of Lava's dozen processes would otherwise start a pool of spinning BLAS threads.
    environment = child_environment(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    with ours:
        with theirs:
            worker = subprocess.Popen(
                [
                    sys.executable,
                    "-m",
                    f"{__package__}.worker",
                    job,
                    str(theirs.fileno()),
                    str(os.getpid()),
                ],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        output: deque[bytes] = deque(maxlen=20)
        listener = threading.Thread(target=output.extend, args=(worker.stdout,), daemon=True)
        listener.start()
        try:
            ours.send_bytes(save(arguments))
            while (message := _receive(ours, worker, stall_timeout_s))[:1] == RESULT:
                yield load(message[1:])
        except (EOFError, ConnectionError):
            message = b""
        finally:
            _end_group(worker, listener)
    if message[:1] == FAILURE:
        raise BackendError(f"Lava failed: {message[1:].decode()}")
    if message != DONE:
        last_words = b"".join(output).decode(errors="replace")
        raise BackendError(
            f"Lava's worker ended with status {worker.returncode}\n{last_words}".strip()
        )


def _receive(connection: Connection, worker: subprocess.Popen[bytes], timeout_s: float) -> bytes:
    deadline = time.monotonic() + timeout_s
    while not connection.poll(_POLL_S):
        # Actors inherit the connection, so a dead worker does not always close it.
        if worker.poll() is not None and not connection.poll():
            raise EOFError
        if time.monotonic() > deadline:
            raise BackendError(f"Lava made no progress for {timeout_s:g} s and was stopped")
    return connection.recv_bytes()


def _end_group(worker: subprocess.Popen[bytes], listener: threading.Thread) -> None:
    """SIGTERM spares Python's resource tracker, which then unlinks the shared memory and exits.

    Every process of the group holds the output pipe, so the pipe's end means that all are gone.
    """
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, ending)
        listener.join(_CLEAN_UP_S)
        if not listener.is_alive() and worker.stdout:
            worker.stdout.close()
            break
    worker.wait()
