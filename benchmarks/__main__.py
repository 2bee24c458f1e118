"""Run every timing, or the named ones, each in a process of its own."""

import sys

from benchmarks.timing import measure_process

NAMES = ("loading", "training", "on_lava", "stdp", "spiketact", "sensor", "commands")

for name in sys.argv[1:] or NAMES:
    print(f"\n== {name}", flush=True)
    seconds, peak_mb = measure_process([sys.executable, "-m", f"benchmarks.{name}"])
    print(f"\n{name} took {seconds:.0f} s, and its largest process {peak_mb:,.0f} MB")
