"""Our models' integer accuracy over three seeds, with every test sample confirmed on stock Lava.

It takes about half an hour on two cores. Finished trainings are kept in runs/accuracy.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.timing import FOUR_Q, FOUR_Q_SPLIT
from stemnist_neuro import PAPER_SEEDS, evaluate, fit, load_recordings, make_split
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.experiments.jobs import Job, run_jobs

#: With random splits, the seed chooses the test samples too.
CASES = {
    "tactile": ("tactile-snn", FOUR_Q, FOUR_Q_SPLIT, PAPER_SEEDS[:3]),
    "writers": ("tactile-snn", FOUR_Q, "writers", PAPER_SEEDS[:3]),
    "streaming": ("streaming-snn", FOUR_Q, FOUR_Q_SPLIT, PAPER_SEEDS[:3]),
    "tactile-simulated": ("tactile-snn", None, "random", PAPER_SEEDS[:1]),
    "streaming-simulated": ("streaming-snn", None, "random", PAPER_SEEDS[:1]),
}

if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        model, source, split, seeds = CASES[case]
        data = load_recordings(source) if source else load_simulated(writers=16, repetitions=5)
        jobs = [
            Job("train", {"model": model}, seed, make_split(data, split, seed)) for seed in seeds
        ]
        runs = run_jobs(data, jobs, Path("runs/accuracy"))
        scored = [evaluate(run, data, "lava") for run in runs]
        print(
            f"{case} ({data.origin}): mean {np.mean([one.accuracy for one in scored]):.2%} of",
            ", ".join(f"{one.accuracy:.2%}" for one in scored),
            f"| Lava differs on {sum(one.mismatches for one in scored)} of",
            f"{sum(one.samples for one in scored)} | {fit(runs[0])['cores']} cores",
            flush=True,
        )
