"""Wall time and peak memory of each command, small and at ten times STEMNIST's size (simulated).

Training is held to one epoch. The cache is warm, except for the first ``info`` on each dataset.
"""

import shlex
import subprocess
import sys
import tempfile

import numpy as np

from benchmarks.timing import measure_process
from stemnist_neuro import simulate_touches

#: Writers, who each write the 35 characters ten times, and SpikeTact's samples per class.
SIZES = {"700 samples": (2, 20), "77,000 samples": (220, 2000)}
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

for size, (writers, per_class) in SIZES.items():
    print(f"\n{size}")
    with tempfile.TemporaryDirectory() as folder:
        touches = np.lib.format.open_memmap(
            f"{folder}/touches.npy", "w+", np.uint8, (6 * per_class, 84, 1000)
        )
        touches.reshape(-1, 120, 84, 1000)[:] = simulate_touches(20)[0]
        del touches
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
