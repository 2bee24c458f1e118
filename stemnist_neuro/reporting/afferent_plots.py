"""The afferents' response to one recording."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.reporting.figures import OFF_COLOUR, figure


def afferents_figure(responses: Recordings, names: Sequence[str]) -> Figure:
    """For each population, its spikes per taxel and its raster, in the first sample."""
    events, (columns, all_rows, _) = responses.batch[0], responses.sensor_size
    rows = all_rows // len(names)
    population, row = np.divmod(events["y"].astype(int), rows)
    taxels = row * columns + events["x"]
    with figure(11, 0.7 + 1.5 * len(names)) as drawn:
        grid = drawn.subplots(len(names), 2, width_ratios=[1, 6], sharex="col", squeeze=False)
        for number, ((picture, raster), name) in enumerate(zip(grid, names, strict=True)):
            own = population == number
            counts = np.bincount(taxels[own], minlength=rows * columns).reshape(rows, columns)
            picture.imshow(counts, "magma", vmin=0, aspect="equal" if rows > 1 else "auto")
            picture.set(xticks=[], yticks=[], ylabel=f"{name}: {own.sum():,} spikes")
            raster.scatter(
                events["t"][own] / 1e6, taxels[own] + 1, 8, OFF_COLOUR, marker="|", linewidths=0.6
            )
            raster.set(xlim=(0, responses.duration_us / 1e6), ylim=(rows * columns + 1, 0))
            raster.set(ylabel="taxel")
        raster.set(xlabel="time (s)")
        drawn.suptitle(f"{responses.sample_ids[0]} ({responses.origin})")
    return drawn
