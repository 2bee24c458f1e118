"""Write to seconds.txt how long Python code takes here, after like code in a warm-up folder."""

# ruff: noqa: F401
import os
import sys
import time
from itertools import islice
from math import inf

import numpy as np

import stemnist_neuro as s
from benchmarks import peers
from stemnist_neuro.datasets.writing import encode_files, simulate_files
from stemnist_neuro.experiments.inspection import summarise
from stemnist_neuro.experiments.recording import Protocol

if __name__ == "__main__":
    (warm_up_folder, warm_up, code), here = sys.argv[1:], os.getcwd()
    os.chdir(warm_up_folder)
    exec(warm_up)
    os.chdir(here)
    started = time.perf_counter()
    exec(code)
    with open("seconds.txt", "w") as file:
        print(time.perf_counter() - started, file=file)
