import csv
import os
import signal
import threading
import time

import pytest
from distributed import LocalCluster

from stemnist_neuro import sweep
from stemnist_neuro.experiments.sweep_file import read_plan

PLAN = """
data = "{data}"
folds = 2
seeds = [1, 2]

[train]
model = "paper-snn"
epochs = 2
learning_rate = [0.005, 0.01]
"""


@pytest.fixture(scope="module")
def plan(layout, tmp_path_factory):
    file = tmp_path_factory.mktemp("plan") / "sweep.toml"
    file.write_text(PLAN.format(data=layout))
    return file


@pytest.fixture(scope="module")
def in_series(plan):
    sweep(plan, plan.parent / "series", workers=1)
    return plan.parent / "series"


def weights(folder):
    return {file.parent.name: file.read_bytes() for file in folder.glob("jobs/*/*.safetensors")}


def test_in_parallel_the_weights_are_the_same(cli, plan, in_series, tmp_path):
    result = cli("sweep", plan, "--out", tmp_path, "--workers", 2, "--json").json
    assert (len(result["jobs"]), len(result["means"])) == (8, 2)
    assert weights(tmp_path) == weights(in_series)
    assert len(set(weights(tmp_path).values())) == 8


def test_on_dask_with_a_worker_that_dies(plan, in_series, tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **local) as cluster:
        victim, deadline = cluster.workers[0].pid, time.monotonic() + 120

        def kill_after_the_first_job():
            while not weights(tmp_path) and time.monotonic() < deadline:
                time.sleep(0.01)
            os.kill(victim, signal.SIGKILL)

        killer = threading.Thread(target=kill_after_the_first_job)
        killer.start()
        sweep(plan, tmp_path, scheduler=cluster.scheduler_address)
        killer.join()
    assert weights(tmp_path) == weights(in_series)
    assert (tmp_path / "results.csv").read_text() == (in_series / "results.csv").read_text()


def test_a_rerun_does_only_what_is_missing(cli, plan, in_series):
    before, (lost, *kept) = weights(in_series), sorted(in_series.glob("jobs/*"))
    times = [folder.stat().st_mtime_ns for folder in kept]
    lost.rename(in_series.parent / "lost")
    assert "7 were finished before" in cli("sweep", plan, "--out", in_series, "--workers", 1).err
    assert weights(in_series) == before
    assert [folder.stat().st_mtime_ns for folder in kept] == times


def test_stdp_jobs(layout, tmp_path):
    settings = "neurons = 100\nepochs = 1\nreward_epochs = 0\na_plus = [0.1, 0.2]"
    (tmp_path / "a.toml").write_text(f'data = "{layout}"\n[stdp]\n{settings}')
    sweep(tmp_path / "a.toml", tmp_path / "out", workers=1)
    rows = list(csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines()))
    assert [row["a_plus"] for row in rows] == ["0.1", "0.2"]
    assert all(float(row["accuracy_label_assignment"]) > 0.2 for row in rows)


def test_keywords_take_any_case_unless_a_file_has_that_name(tmp_path):
    (plan := tmp_path / "a.toml").write_text('Data = "STEMNIST"\nsplit = "Writers"\n[TRAIN]')
    assert (read_plan(plan).data, read_plan(plan).split) == ("stemnist", "writers")
    (tmp_path / "STEMNIST").mkdir()
    assert read_plan(plan).data == tmp_path / "STEMNIST"


@pytest.mark.parametrize(
    "table",
    [
        "[train]\nepoch = 2",
        "[stdp]\nepoch = 2",
        "epoch = 2",
        "[train]\nepochs = 2.5",
        "[train]\nepochs = '2'",
    ],
)
def test_a_misspelt_setting_is_refused_before_any_work(cli, layout, tmp_path, table):
    (tmp_path / "a.toml").write_text(f'data = "{layout}"\n{table}')
    cli("sweep", tmp_path / "a.toml", "--out", tmp_path / "out").refused("a.toml", "epoch")


def test_reproduce_stemnist_in_quick_mode(cli, layout, tmp_path):
    options = "--data", layout, "--quick", "--workers", 1, "--out", tmp_path, "--json"
    result = cli("reproduce", "stemnist", *options).json
    assert set(result["accuracy"]) == {"paper-cnn", "paper-snn", "tactile-snn", "streaming-snn"}
    assert "not like for like" in (tmp_path / "report.html").read_text()
