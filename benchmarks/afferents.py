"""Draw docs/images/afferents.png: our afferents beside TouchSim's, under its two stimuli."""

import numpy as np

from benchmarks.timing import REFERENCE
from stemnist_neuro.reporting.figures import OFF_COLOUR, ON_COLOUR, figure, save_figure
from tests.biophysical import touchsim as ts

ramps = ts.spike_times(map(ts.ramp_and_hold, ts.DEPTHS_MM))
thresholds = ts.our_thresholds_um()
with figure(11, 3) as drawn:
    raster, hold, tuning = drawn.subplots(1, 3)
    raster.eventplot(
        [trials[2] for trials in ramps.values()], colors=OFF_COLOUR, linelengths=0.7, linewidths=0.8
    )
    raster.axvspan(0.1, 1.1, color="0.94", zorder=0)
    raster.set_yticks(range(len(ramps)), ramps)
    raster.set(xlabel="time (s)", xlim=(0, 1.2), title="A ramp to 1 mm, held and released")

    seconds, theirs = np.diff(ts.WINDOWS_S["hold"])[0], ts.their_hold_spikes(REFERENCE)
    hold.fill_between(
        ts.DEPTHS_MM,
        theirs.min(1) / seconds,
        theirs.max(1) / seconds,
        color="0.9",
        label="TouchSim's SA1",
    )
    for name, colour in (("SA1", OFF_COLOUR), ("SA2", ON_COLOUR)):
        rates = [len(ts.within(times, ts.WINDOWS_S["hold"])) / seconds for times in ramps[name]]
        hold.plot(ts.DEPTHS_MM, rates, "o-", color=colour, label=name)
    hold.set(xlabel="depth (mm)", ylabel="spikes/s", title="During the hold")

    for name, colour in (("RA1", OFF_COLOUR), ("RA2", ON_COLOUR)):
        median = np.median(ts.their_thresholds_um(REFERENCE, name), axis=0)
        tuning.loglog(ts.FREQUENCIES_HZ, thresholds[name], "o-", color=colour, ms=4, label=name)
        tuning.loglog(ts.FREQUENCIES_HZ, median, "x--", color=colour, label="TouchSim's median")
    tuning.set(
        xlabel="frequency (Hz)",
        ylabel="amplitude (um)",
        title="The least vibration that gives a spike",
    )
    for axes in (tuning.xaxis, tuning.yaxis):
        axes.set_major_formatter("{x:g}")
    hold.legend()
    tuning.legend()
save_figure(drawn, "docs/images/afferents.png", overwrite=True)
