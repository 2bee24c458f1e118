"""TouchSim's two stimuli, its recorded responses, and ours to the same stimuli."""

import csv

import numpy as np

from stemnist_neuro import Afferents, respond_to_pressure

RATE_HZ = 5000
DEPTHS_MM = (0.25, 0.5, 1.0, 1.5)
FREQUENCIES_HZ = (2, 5, 10, 20, 40, 60, 100, 150, 200, 250, 300, 400, 600)
AMPLITUDES_UM = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)
WINDOWS_S = {"onset": (0.1, 0.2), "hold": (0.2, 1.05), "offset": (1.05, 1.2)}
THEIR_NAMES = {"SA1": "SA1", "RA1": "RA", "RA2": "PC"}
_TIME = np.arange(int(1.2 * RATE_HZ)) / RATE_HZ


def ramp_and_hold(depth_mm):
    return np.interp(_TIME, [0.1, 0.15, 1.05, 1.1], [0, depth_mm, depth_mm, 0])


def sine(frequency_hz, amplitude_um):
    envelope = np.interp(_TIME, [0, 0.05, 1.15, 1.2], [0, 1, 1, 0])
    return amplitude_um / 1000 * envelope * np.sin(2 * np.pi * frequency_hz * _TIME)


def spike_times(stimuli_mm, **settings):
    """For each population, its spike times in seconds under each stimulus."""
    afferents = Afferents(mm_per_unit=1, **settings)
    responses = list(
        respond_to_pressure((s[:, None, None] for s in stimuli_mm), RATE_HZ, afferents)
    )
    return {
        population.name: [events["t"][events["y"] == row] / 1e6 for events in responses]
        for row, population in enumerate(afferents.populations)
    }


def within(times, window):
    return times[(times >= window[0]) & (times < window[1])]


def our_thresholds_um(amplitudes_um=AMPLITUDES_UM):
    """The least amplitude that gives a spike, at each frequency; inf if none does."""
    found = spike_times(sine(f, a) for f in FREQUENCIES_HZ for a in amplitudes_um)
    return {
        name: _least([len(within(times, (0.1, 1.1))) for times in trials], amplitudes_um)
        for name, trials in found.items()
    }


def their_thresholds_um(reference, name):
    """[models, frequencies]."""
    rows = _rows(reference, "sine_grid.csv", name)
    rows.sort(key=lambda row: (row["model_idx"], int(row["freq_hz"])))
    counts = [[int(row[f"n_at_{a}um"]) for a in AMPLITUDES_UM] for row in rows]
    return _least(counts, AMPLITUDES_UM).reshape(-1, len(FREQUENCIES_HZ))


def their_hold_spikes(reference):
    """SA1's, [depths, models]."""
    rows = _rows(reference, "ramp_hold.csv", "SA1")
    return np.array(
        [[int(r["n_hold"]) for r in rows if float(r["depth_mm"]) == d] for d in DEPTHS_MM]
    )


def _least(counts, amplitudes_um):
    fired = np.reshape(counts, (-1, len(amplitudes_um))) > 0
    return np.where(fired, amplitudes_um, np.inf).min(axis=1)


def _rows(reference, file, name):
    with (reference / "touchsim" / file).open(newline="") as lines:
        return [row for row in csv.DictReader(lines) if row["class"] == THEIR_NAMES[name]]
