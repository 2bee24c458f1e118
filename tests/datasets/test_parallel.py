import os
import signal
import subprocess
import sys
import time

import pytest

from stemnist_neuro import BackendError, InputError, load_recordings
from stemnist_neuro.datasets import parallel
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.datasets.simulated import simulate_recordings
from stemnist_neuro.datasets.writing import encode_files, simulate_files
from tests.datasets.files import write_table, zip_folder
from tests.events import same_recordings


@pytest.fixture
def eager(layout, monkeypatch, tmp_path):
    """Every task but the first goes to a worker. ``layout`` was written before that."""
    monkeypatch.setenv("STEMNIST_NEURO_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(parallel, "_TRIAL_S", 0)
    monkeypatch.setattr(parallel, "_workers_for", lambda seconds: 2 if seconds > 0 else 1)


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.h5")}


def test_results_come_in_order_from_other_processes(eager):
    found = list(parallel.starmap(lambda n: (n, os.getpid()), zip(range(500)), 500))
    assert [n for n, _ in found] == list(range(500))
    assert os.getpid() not in {pid for _, pid in found[1:]}


def test_workers_write_the_same_bytes(eager, layout, tmp_path):
    counts = simulate_files(tmp_path / "a", writers=2, repetitions=2)
    assert files_of(tmp_path / "a") == files_of(layout)
    assert encode_files(layout, tmp_path / "b") == counts
    assert files_of(tmp_path / "b/ProcessedSpikes") == files_of(layout / "ProcessedSpikes")


def test_workers_read_the_same_recordings(layout, tmp_path, request):
    expected = load_simulated(2, 2)
    request.getfixturevalue("eager")
    assert same_recordings(load_recordings(zip_folder(layout, tmp_path / "a.zip")), expected)
    assert same_recordings(simulate_recordings(2, 2), expected)


def test_a_bad_file_in_a_worker_is_named(eager, copy):
    write_table(path := max(copy.rglob("*_spikes.h5")), [(0.5, 0, 1)])
    with pytest.raises(InputError, match=f"{path.name}: spike 0 has the taxel_id 0"):
        load_recordings(copy)


def test_a_users_rule_stays_in_this_process(eager, layout):
    calls = []
    load_recordings(layout, threshold=lambda changes: calls.append(1) or 12)
    assert len(calls) == 140


def test_a_dead_worker_is_an_error(eager):
    with pytest.raises(BackendError, match="a worker died"):
        list(parallel.starmap(lambda n: n and os._exit(1), zip(range(9)), 9))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_the_command(tmp_path, ending):
    command = [sys.executable, "-m", "stemnist_neuro", "simulate", "--writers", "2000", "--out"]
    with subprocess.Popen([*command, tmp_path / "out"], stderr=subprocess.PIPE) as process:
        while process.poll() is None and len(list(tmp_path.rglob("*_spikes.h5"))) < 700:
            time.sleep(0.2)
        process.send_signal(ending)
        # Every worker holds the pipe open.
        process.communicate(timeout=20)
    assert process.returncode in (-ending, 128 + ending)
    assert ending == signal.SIGKILL or not list(tmp_path.iterdir())
