"""Jobs in Brian2's C++ standalone mode: one cached program per circuit, one process per job.

A job lasts a few seconds at most, so nothing outlives a killed parent for long.
"""

import fcntl
import hashlib
import json
import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path

import numpy as np

from stemnist_neuro.children import child_environment
from stemnist_neuro.datasets.cache import cache_folder
from stemnist_neuro.errors import BackendError, InputError
from stemnist_neuro.events import Array
from stemnist_neuro.networks.biophysical.jobs import Blueprint, Job

MANIFEST, REFUSED = "manifest.json", 2
_LOG = "log.txt"
_NEVER = np.iinfo(np.int32).max

#: Every generated file includes the same headers; compiling them once saves most of the build.
_HEADERS = """
#include "objects.h"
#include "brianlib/common_math.h"
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
// Brian2 2.9 reads the processor time at every step: a system call, as slow as a small network.
#define clock() clock_t(0)
"""
_MAKEFILE = """
include makefile
$(OBJS): headers.h.gch
$(OBJS): private CXXFLAGS += -include headers.h
# What runs once, at the start or the end, is not worth optimising.
objects.o main.o $(filter %_create_array_codeobject.o, $(OBJS)): private CXXFLAGS += -O1
headers.h.gch: headers.h
\t$(CXX) $(CXXFLAGS) -x c++-header $< -o $@
"""

logger = logging.getLogger(__name__)


def find_compiler() -> str | None:
    """The compiler's version and this processor's features, or None if C++ cannot be built."""
    compiler = shlex.split(os.environ.get("CXX") or "g++")
    if not shutil.which("make") or not shutil.which(compiler[0]):
        return None
    probe = [*compiler, "-march=native", "-x", "c++", "-E", "-dM", os.devnull]
    answer = subprocess.run(probe, capture_output=True, text=True, check=False)
    return None if answer.returncode else "\n".join(sorted(answer.stdout.splitlines()))


class Standalone:
    """``capacity`` is the most spikes that a job may give one generator."""

    mode, max_steps = "standalone", 2**30

    def __init__(self, blueprint: Blueprint, capacity: int, compiler: str, workers: int) -> None:
        self.workers, self._capacity = workers, capacity
        request = json.dumps({"blueprint": asdict(blueprint), "capacity": capacity})
        self._folder = _cached_program(request, compiler, workers)
        manifest = json.loads((self._folder / MANIFEST).read_text())
        self._dt_s, self._arrays, self._sizes = (
            manifest[key] for key in ("dt_s", "arrays", "sizes")
        )

    def run(self, jobs: Iterable[Job]) -> Iterator[dict[str, Array]]:
        """Yield each job's outputs in order, with up to ``workers`` running at once."""
        running: deque[tuple[Job, Path, subprocess.Popen[bytes], ExitStack]] = deque()

        def finish_oldest() -> dict[str, Array]:
            job, scratch, process, clean_up = running.popleft()
            with clean_up:
                # The program reports a file that it cannot read or write, and carries on.
                status, complaint = process.wait(), _log_of(scratch)
                if status or complaint:
                    raise BackendError(f"Brian2's program ended with status {status}\n{complaint}")
                return {name: self._read(scratch, name) for name in job.outputs}

        with ExitStack() as everything:
            for job in jobs:
                if len(running) == self.workers:
                    yield finish_oldest()
                clean_up = everything.enter_context(ExitStack())
                scratch = Path(clean_up.enter_context(tempfile.TemporaryDirectory("-brian2")))
                command = ["./main", "--results_dir", f"{scratch}/", *self._write(job, scratch)]
                process = clean_up.enter_context(_started(command, self._folder, scratch))
                running.append((job, scratch, process, clean_up))
            while running:
                yield finish_oldest()

    def _write(self, job: Job, scratch: Path) -> Iterator[str]:
        values = {**job.values, "settings.run_length": job.steps * self._dt_s}
        for name, (indices, steps) in job.spikes.items():
            values[f"{name}.neuron_index"] = indices
            # A generator reads no further than a step that never comes.
            values[f"{name}._timebins"] = np.append(steps, _NEVER)[: self._capacity]
        # The program ends by saving every array, and its inputs are by far the largest.
        for name in self._sizes.keys() - job.outputs:
            if file := self._arrays[name][1]:
                (scratch / file).symlink_to(os.devnull)
        for name, value in values.items():
            array = np.asarray(value, self._arrays[name][0])
            if array.ndim:
                array.tofile(scratch / name)
                # Sizes are compiled in. The zeros that fill up a file cost no writing.
                os.truncate(
                    scratch / name, max(self._sizes.get(name, 0), array.size) * array.itemsize
                )
            yield f"{name}={scratch / name if array.ndim else array.item()}"

    def _read(self, scratch: Path, name: str) -> Array:
        dtype, file = self._arrays[name]
        return np.fromfile(scratch / file, dtype)


def _cached_program(request: str, compiler: str, workers: int) -> Path:
    """A program's folder appears whole and never changes, so any number of runs can share it."""
    key = hashlib.sha256(f"{request} {compiler} {metadata.version('brian2')}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        key.update(source.read_bytes())
    folder = cache_folder().resolve() / "brian2" / key.hexdigest()[:24]
    if _is_whole(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _is_whole(folder):
            logger.info("Compiling the network with Brian2; later runs will reuse it")
            with tempfile.TemporaryDirectory(".partial", dir=folder.parent) as scratch:
                program = _compile(request, Path(scratch), workers)
                shutil.rmtree(folder, ignore_errors=True)
                program.rename(folder)
    return folder


def _is_whole(folder: Path) -> bool:
    return all((folder / name).exists() for name in ("main", MANIFEST, "static_arrays"))


def _compile(request: str, project: Path, workers: int) -> Path:
    (project / MANIFEST).write_text(request)
    (project / "headers.h").write_text(_HEADERS)
    (project / "quick.mk").write_text(_MAKEFILE)
    for command in (
        [sys.executable, "-m", f"{__package__}.generate", "."],
        ["make", "--silent", f"--jobs={workers}", "--file=quick.mk", "DEPS="],
    ):
        with _started(command, project, project) as process:
            status = process.wait()
        if status == REFUSED and command[0] == sys.executable:
            raise InputError(_log_of(project).splitlines()[-1])
        if status:
            raise BackendError(
                f"Brian2's C++ build failed; --mode runtime needs no compiler\n{_log_of(project)}"
            )
    program = project / "program"
    program.mkdir()
    for name in ("main", MANIFEST, "static_arrays"):
        (project / name).rename(program / name)
    return program


@contextmanager
def _started(command: list[str], folder: Path, scratch: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command, and end it with its children however the block is left."""
    with (scratch / _LOG).open("wb") as log:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=child_environment(TMPDIR=str(scratch)),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _log_of(scratch: Path) -> str:
    return (scratch / _LOG).read_text(errors="replace").strip()[-4000:]
