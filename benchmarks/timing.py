"""What the benchmarks share: side-by-side timing, and how results are printed."""

import os
import time
from pathlib import Path

REFERENCE = Path(
    os.environ.get("STEMNIST_NEURO_REFERENCE_DATA", Path(__file__).parents[2] / "shared" / "data")
)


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
