import os
import subprocess
import sys

import pytest

from stemnist_neuro import load_recordings
from stemnist_neuro.datasets import cache, load
from tests.datasets.files import a_spike_file, write_table
from tests.events import same_recordings


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STEMNIST_NEURO_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_a_second_open_reads_no_recording(layout, monkeypatch):
    first = load_recordings(layout)
    monkeypatch.delattr(load, "_read")
    assert same_recordings(load_recordings(layout), first)


def test_a_change_that_keeps_size_and_date_is_seen(copy, monkeypatch):
    monkeypatch.setattr(cache, "_SETTLE_NS", 0)
    path = a_spike_file(copy)
    write_table(path, [(0.5, 1, 1)])
    before, stat = load_recordings(copy), path.stat()
    write_table(path, [(0.5, 2, 1)])
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert path.stat().st_size == stat.st_size
    assert not same_recordings(load_recordings(copy), before)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:999] + b"x" + b[1000:]]
)
def test_a_damaged_pack_is_built_again(layout, folder, damage):
    first = load_recordings(layout)
    (pack,) = folder.rglob("*.npz")
    pack.write_bytes(damage(pack.read_bytes()))
    assert same_recordings(load_recordings(layout), first)


def test_killed_and_concurrent_builds_leave_one_good_pack(layout, folder):
    opening = f"import stemnist_neuro as s; print(len(s.load_recordings({str(layout)!r})))"
    dying = "import numpy, os; numpy.savez = lambda p, **_: (p.write_text('PK'), os._exit(9));"
    assert subprocess.run([sys.executable, "-c", dying + opening]).returncode == 9
    assert not list(folder.rglob("[!.]*.npz"))
    racers = [
        subprocess.Popen([sys.executable, "-c", opening], stdout=subprocess.PIPE) for _ in range(3)
    ]
    assert [racer.communicate()[0].strip() for racer in racers] == [b"140"] * 3
    (pack,) = folder.rglob("[!.]*.npz")
    assert len(cache._unpack(pack)) == 140


def test_data_loads_where_nothing_can_be_cached(layout, folder):
    folder.write_text("a file in the way")
    assert len(load_recordings(layout)) == 140
