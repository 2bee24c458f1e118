import json
import logging
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from stemnist_neuro.cli.main import main
from stemnist_neuro.hardware.lava.compat import why_no_lava

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
IN_PARALLEL = "PYTEST_XDIST_WORKER" in os.environ
if IN_PARALLEL:
    os.environ["OMP_NUM_THREADS"] = "1"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("STEMNIST_NEURO_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    # Parallel workers share it, so that Brian2 builds each program once.
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STEMNIST_NEURO_CACHE", str((base.parent if IN_PARALLEL else base) / "cache"))
        yield


@pytest.fixture(scope="session")
def reference():
    """The folder of real recordings and other tools' outputs, which the project does not ship."""
    folder = Path(os.environ.get("STEMNIST_NEURO_REFERENCE_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no reference data in {folder}; set STEMNIST_NEURO_REFERENCE_DATA")
    return folder.resolve()


@pytest.fixture(scope="session")
def lava():
    if reason := why_no_lava():
        pytest.skip(reason)


@pytest.fixture(scope="session")
def layout(tmp_path_factory):
    """140 simulated recordings in the official layout. Copy it before you change it."""
    from stemnist_neuro.datasets.writing import simulate_files

    folder = tmp_path_factory.mktemp("layout") / "Handwriting"
    simulate_files(folder, writers=2, repetitions=2)
    return folder


@pytest.fixture(scope="session")
def small_run():
    """The paper's SNN after a few seconds on simulated data, and that data."""
    from stemnist_neuro import train
    from stemnist_neuro.datasets.load import load_simulated

    data = load_simulated(writers=6, repetitions=5)
    return train(data, "paper-snn", epochs=20), data


@pytest.fixture(scope="session")
def saved(small_run, tmp_path_factory):
    """The folder of ``small_run``."""
    folder = tmp_path_factory.mktemp("saved") / "run"
    small_run[0].save(folder)
    return folder


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        """Check for exit status 2, no output, and one line that holds each of the words."""
        assert (self.status, self.out) == (2, "")
        assert len(self.err.splitlines()) == 1, self.err
        for word in words:
            assert str(word) in self.err


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run ``stemnist-neuro`` in this process."""

    logger = logging.getLogger("stemnist_neuro")
    for setting in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, setting, getattr(logger, setting))

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["stemnist-neuro", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run
