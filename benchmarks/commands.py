"""Seconds and peak memory of each feature, small and at ten times STEMNIST's size (simulated).

Arguments name features, or numbers of writers. A command's time is its whole process's; Python's
leaves out imports and compilation. The inputs, 8 GB, are kept in runs/benchmarks.
"""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.features import FEATURES
from benchmarks.timing import measure_process
from stemnist_neuro.children import child_environment

#: Each writes the 35 characters ten times.
WRITERS, WARM_UP_WRITERS = (2, 220), 1
ROOT = Path("runs/benchmarks").resolve()
#: In a process of its own, because a child's peak memory starts from its parent's.
INPUTS = """
import os, numpy, stemnist_neuro as s
from stemnist_neuro.datasets.writing import simulate_files
simulate_files("data", {n}, 10)
os.symlink("data/ProcessedSpikes", "spikes")
numpy.save("touches.npy", numpy.tile(s.simulate_touches(10)[0], ({n}, 1, 1)))
open("sweep.toml", "w").write("data='spikes'\\nfolds=2\\n[train]\\nmodel='paper-snn'\\nepochs=1")
s.train("spikes", epochs=1).save("run")
s.export_nir("run", "run.nir")
"""


def inputs_of(writers):
    folder = ROOT / f"{writers}-writers"
    if not (folder / "run.nir").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        measure(["-c", INPUTS.format(n=writers)], folder)
    return folder


def measure(arguments, folder, cold=False):
    cache = folder / "out-cache" if cold else ROOT / "cache"
    try:
        return measure_process(
            [sys.executable, *arguments],
            cwd=folder,
            env=child_environment(STEMNIST_NEURO_CACHE=str(cache)),
            stdout=subprocess.DEVNULL,
            stderr=(ROOT / "log.txt").open("w"),
        )
    finally:
        for output in ROOT.glob("*/out*"):
            shutil.rmtree(output) if output.is_dir() else output.unlink()


def in_python(code, writers, cold):
    if not code:
        return None
    folder, statements = inputs_of(writers), (code.format(n=n) for n in (WARM_UP_WRITERS, writers))
    arguments = ["-m", "benchmarks.statement", inputs_of(WARM_UP_WRITERS), *statements]
    _, peak_mb = measure(arguments, folder, cold)
    return float((folder / "seconds.txt").read_text()), peak_mb


def cell(result):
    return f"{result[0]:>10.2f} s{result[1]:>7,.0f} MB" if result else " " * 22


if __name__ == "__main__":
    names = [word for word in sys.argv[1:] if not word.isdecimal()] or FEATURES
    for writers in [int(word) for word in sys.argv[1:] if word.isdecimal()] or WRITERS:
        print(f"\n{f'{350 * writers:,} samples':<18}{'command':>22}{'Python':>22}{'peer':>22}")
        for source in ("data", "spikes"):
            fill_cache = f"import stemnist_neuro as s; s.load_recordings({source!r})"
            measure(["-c", fill_cache], inputs_of(writers))
        for name in names:
            line, python, peer, cold = FEATURES[name]
            ours, theirs = (in_python(code, writers, cold) for code in (python, peer))
            arguments = ["-m", "stemnist_neuro", *shlex.split(line.format(n=writers))]
            whole = measure(arguments, inputs_of(writers), cold)
            ratio = f"{theirs[0] / ours[0]:>8.1f}x" if theirs else ""
            print(f"  {name:<16}{cell(whole)}{cell(ours)}{cell(theirs)}{ratio}", flush=True)
