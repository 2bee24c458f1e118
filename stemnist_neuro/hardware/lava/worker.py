"""The process that ``supervisor`` starts: it runs one job, and watches actors and parent."""

import importlib
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

from safetensors.numpy import load, save

from stemnist_neuro.hardware.lava.compat import import_lava
from stemnist_neuro.hardware.lava.supervisor import DONE, FAILURE, RESULT

_WATCH_S = 0.1


class Worker:
    """Sends a job's results to the supervisor. Whatever ends the job ends the process group too."""

    def __init__(self, connection: Connection, parent_pid: int) -> None:
        self.connection, self.parent_pid = connection, parent_pid
        self.sending = threading.Lock()
        self.actor_errors, self.report_error = Pipe(duplex=False)
        #: For each running actor, a pipe that it writes to if it ends well, and its name.
        self.actors: dict[Any, str] = {}

    def run(self, job: str) -> None:
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            arguments = load(self.connection.recv_bytes())
            import_lava()
            self._wrap_actors()
            module, _, function = job.partition(":")
            for result in getattr(importlib.import_module(module), function)(arguments):
                with self.sending:
                    self.connection.send_bytes(RESULT + save(result))
            self._finish(DONE)
        except BaseException as error:
            # Lava's own error for a failed actor has no cause in it, so let the watcher go first.
            time.sleep(3 * _WATCH_S)
            self._finish(FAILURE + _describe(error))

    def _wrap_actors(self) -> None:
        """Make each actor that Lava forks report how it ended. Lava itself would wait for ever."""
        from lava.magma.runtime.message_infrastructure.multiprocessing import MultiProcessing

        build_actor = MultiProcessing.build_actor

        def build_watched_actor(infrastructure: Any, target: Any, builder: Any, *rest: Any) -> Any:
            listen, farewell = Pipe(duplex=False)

            def watched_target(**arguments: Any) -> None:
                try:
                    target(**arguments)
                except BaseException as error:
                    self.report_error.send_bytes(_describe(error))
                    raise
                farewell.send_bytes(DONE)

            with farewell:
                actor = build_actor(infrastructure, watched_target, builder, *rest)
            self.actors[listen] = getattr(builder, "proc_model", type(builder)).__name__
            return actor

        MultiProcessing.build_actor = build_watched_actor

    def _watch(self) -> None:
        while os.getppid() == self.parent_pid:
            ended = wait([self.actor_errors, *self.actors.copy()], _WATCH_S)
            if self.actor_errors.poll():
                self._finish(FAILURE + self.actor_errors.recv_bytes())
            for pipe in ended:
                name = self.actors.pop(pipe)
                try:
                    pipe.recv_bytes()  # type: ignore[union-attr]
                except EOFError:
                    self._finish(FAILURE + f"the process of {name} crashed or was killed".encode())
        os.killpg(0, signal.SIGTERM)

    def _finish(self, message: bytes) -> None:
        with self.sending:
            with suppress(OSError):
                self.connection.send_bytes(message)
            os.killpg(0, signal.SIGTERM)


def _describe(error: BaseException) -> bytes:
    details = "".join(traceback.format_exception(error))
    return f"{type(error).__name__}: {error}\n{details}".encode(errors="replace")


if __name__ == "__main__":
    # A parent that ignores or blocks SIGTERM passes that on.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    if sys.platform == "linux":
        # Actors that do not pre-empt each other on every message run about a third faster.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    Worker(Connection(int(sys.argv[2])), int(sys.argv[3])).run(sys.argv[1])
