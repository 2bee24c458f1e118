"""What the benchmarks share: side-by-side timing, and how results are printed."""

import os
import subprocess
import sys
import time
from pathlib import Path

REFERENCE = Path(
    os.environ.get("STEMNIST_NEURO_REFERENCE_DATA", Path(__file__).parents[2] / "shared" / "data")
)
FOUR_Q, FOUR_Q_SPLIT = (REFERENCE / f"stemnist/reencoded{end}" for end in (".zip", "-split.csv"))


def side_by_side(routes, rounds=5):
    """Median seconds of each named function. They take turns, so a busy spell hits them all."""
    for route in routes.values():
        route()
    seconds = {name: [] for name in routes}
    for _ in range(rounds):
        for name, route in routes.items():
            started = time.perf_counter()
            route()
            seconds[name].append(time.perf_counter() - started)
    return {name: sorted(times)[len(times) // 2] for name, times in seconds.items()}


def show(title, seconds, per=1):
    """Print milliseconds per item for each route, and its time as a multiple of the first's."""
    print(f"\n{title}")
    first = next(iter(seconds.values()))
    for name, value in seconds.items():
        print(f"  {name:<58}{value / per * 1e3:>12.4f} ms{value / first:>10.1f}x", flush=True)


def measure_process(command, **options):
    """Seconds, and the peak memory in MB of the largest process that the command started."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    per_mb = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - started, usage.ru_maxrss / per_mb
