import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stemnist_neuro

CODE = """
import numpy
from stemnist_neuro.spiketact import formatter
assert formatter.SpikeTactFormatter()(numpy.ones((84, 10), bool)).tolist() == [[7] * 28]
print(sum(formatter._pool_bin_and_clip.stats.cache_hits.values()))
"""


@pytest.fixture
def read_only(tmp_path):
    """Runs CODE on a copy of the package in which not even root can make ``__pycache__``."""
    package = tmp_path / "stemnist_neuro"
    source = Path(stemnist_neuro.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "spiketact/__pycache__").touch()
    environment = os.environ | {"HOME": str(tmp_path / "home")}
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        environment.pop(name, None)
    options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
    return lambda: subprocess.run([sys.executable, "-c", CODE], check=True, **options)


def test_a_read_only_package_caches_its_kernels_at_home(read_only):
    assert [read_only().stdout.strip() for _ in range(2)] == ["0", "1"]


def test_with_no_home_either_it_runs_and_names_the_cure(read_only, tmp_path):
    (tmp_path / "home").touch()
    assert "NUMBA_CACHE_DIR" in read_only().stderr
