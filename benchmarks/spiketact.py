"""SpikeTact's simulation and formatting, beside plain loops over the steps (simulated touches)."""

import numpy as np

from benchmarks.timing import show, side_by_side
from stemnist_neuro import SpikeTactFormatter, simulate_touches
from stemnist_neuro.spiketact.patterns import TOUCHES, touch_pressure
from stemnist_neuro.spiketact.receptors import RECEPTOR_MODELS, RapidlyAdapting


def receptors_step_by_step(touch, rng):
    """The peer gets our vectorised pressure for nothing, and loops over the receptors only."""
    pressure, spikes = touch_pressure(touch, rng), np.zeros((4, 21, 1000), np.uint8)
    for model, out in zip(RECEPTOR_MODELS, spikes, strict=True):
        mean = np.zeros(21)
        for step in range(2, 1000):
            if isinstance(model, RapidlyAdapting):
                recent = pressure[:, step - model.order : step + 1]
                rate = model.gain_hz * np.abs(np.diff(recent, model.order)[:, 0])
            else:
                drive = model.gain_hz * np.log1p(pressure[:, step] / model.knee_kpa)
                mean += (drive - mean) * 0.001 / model.tau_s
                rate = drive - model.adapted_share * mean
                rate *= (rate > model.floor_hz) / (1 + rate * model.dead_time_s)
            out[:, step] = rng.random(21) >= np.exp(-0.001 * rate)
    return spikes


def format_step_by_step(sample):
    counts = np.zeros((100, 84), int)
    for step in range(1000):
        counts[step // 10] += sample[:, step]
    return counts.reshape(100, 4, 7, 3).sum(3).swapaxes(1, 2).reshape(100, 28).clip(max=7)


def format_in_numpy(spikes):
    pooled = spikes.reshape(-1, 4, 7, 3, 1000).sum(3, np.uint8).reshape(-1, 4, 7, 100, 10)
    return pooled.sum(4, np.uint8).transpose(0, 3, 2, 1).reshape(-1, 100, 28).clip(max=7)


generator, formatter = np.random.default_rng(0), SpikeTactFormatter()
routes = {
    "ours": lambda: simulate_touches(5),
    "a loop over the steps": lambda: [receptors_step_by_step(t, generator) for t in TOUCHES * 5],
}
show("Simulating, per sample", side_by_side(routes, 3), 30)
for per_class in (1, 200, 2000):
    spikes = np.tile(simulate_touches(min(per_class, 200))[0], (max(per_class // 200, 1), 1, 1))
    assert np.array_equal(formatter(spikes[:6]), format_in_numpy(spikes[:6]))
    routes = {
        "ours": lambda s=spikes: formatter(s),
        "numpy, by reshaping": lambda s=spikes: format_in_numpy(s),
    }
    if per_class <= 200:
        routes["a loop over the steps"] = lambda s=spikes: list(map(format_step_by_step, s))
    show(f"Formatting {len(spikes):,} samples, per sample", side_by_side(routes, 3), len(spikes))
