"""Whatever ends a job, no process and no shared memory stays behind."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from stemnist_neuro import BackendError
from stemnist_neuro.hardware.lava.supervisor import supervise
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def members(group):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, _, own_group = (process / "stat").read_text().rpartition(")")[2].split()[:3]
            found += [process] * (int(own_group) == group and state != "Z")
    return found


@contextmanager
def gone_within_5_s(group):
    maps = "".join((process / "maps").read_text() for process in members(group))
    shared = [Path(word) for word in set(maps.split()) if word.startswith("/dev/shm/")]
    assert any(path.exists() for path in shared)
    deadline = time.monotonic() + 5
    yield
    while members(group) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert time.monotonic() < deadline
    assert not [path for path in shared if path.exists()]


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ("raising", "ZeroDivisionError: the real cause"),
        ("crashing", "RelayModel crashed or was killed"),
    ],
)
def test_a_failing_model_gives_its_own_error(job, cause):
    messages = supervise(f"tests.hardware.jobs:{job}", {})
    with gone_within_5_s(int(next(messages)["group"])), pytest.raises(BackendError, match=cause):
        next(messages)


SCRIPT_WITH_NO_MAIN_GUARD = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
from stemnist_neuro.hardware.lava.supervisor import supervise
for message in supervise("tests.hardware.jobs:endless", {}):
    print(message["group"], flush=True)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_caller(ending):
    command = [sys.executable, "-c", SCRIPT_WITH_NO_MAIN_GUARD]
    with (
        subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as caller,
        gone_within_5_s(int(caller.stdout.readline())),
    ):
        caller.send_signal(ending)
        assert caller.wait(5) == -ending


def test_a_silent_job_is_stopped():
    with pytest.raises(BackendError, match="no progress"):
        list(supervise("tests.hardware.jobs:endless", {}, stall_timeout_s=0.5))
