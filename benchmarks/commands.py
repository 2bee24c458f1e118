"""Wall time and peak memory of each command, small and at ten times STEMNIST's size (simulated).

Training is held to one epoch. The cache is warm, except for the first ``info`` on each dataset.
"""

import shlex
import subprocess
import sys
import tempfile

from benchmarks.timing import measure_process

#: Writers, who each write the 35 characters ten times, and copies of 120 SpikeTact touches.
SIZES = {"700 samples": (2, 1), "77,000 samples": (220, 100)}
#: In a process of its own, because a child's peak memory starts from its parent's.
TOUCHES = """
import numpy, stemnist_neuro
numpy.save("touches.npy", numpy.tile(stemnist_neuro.simulate_touches(20)[0], ({}, 1, 1)))
"""
COMMANDS = (
    "--help",
    "simulate --writers {writers} --repetitions 10 --out data",
    "info data/ProcessedSpikes",
    "info data/ProcessedSpikes --stats",
    "encode data --out encoded",
    "plot data/ProcessedSpikes --out sample.png",
    "train --data data/ProcessedSpikes --epochs 1 --out run",
    "evaluate run --data data/ProcessedSpikes --subset all",
    "evaluate run --data data/ProcessedSpikes --backend lava-fused",
    "evaluate run --data data/ProcessedSpikes --backend lava --limit 100",
    "fit run",
    "export run --out run.nir",
    "import run.nir --out imported",
    "stdp --data data/ProcessedSpikes --neurons 100 --epochs 1 --reward-epochs 0 --out stdp",
    "spiketact tokenize touches.npy --out tokens.npy",
    "spiketact tokenize data/ProcessedSpikes --out taxel-tokens.npy",
)

for size, (writers, copies) in SIZES.items():
    print(f"\n{size}")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", TOUCHES.format(copies)], cwd=folder, check=True)
        for line in COMMANDS:
            command = [
                sys.executable,
                "-m",
                "stemnist_neuro",
                *shlex.split(line.format(writers=writers)),
            ]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            seconds, peak_mb = measure_process(command, cwd=folder, **quiet)
            print(
                f"  {line.partition(' --out')[0]:<78}{seconds:>8.2f} s{peak_mb:>8,.0f} MB",
                flush=True,
            )
