"""What a run needs of a chip, how busy it is, and what quantisation changes in it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.evaluation import select
from stemnist_neuro.experiments.parts import load_for
from stemnist_neuro.files import PathLike
from stemnist_neuro.hardware.fit import estimate_fit, measure_activity
from stemnist_neuro.networks.description import LIF
from stemnist_neuro.networks.engine import layer_spikes, run_integer
from stemnist_neuro.networks.inputs import spread_out
from stemnist_neuro.networks.run import Run, as_run

MAX_SAMPLES = 200
_MAX_NEURON_STEPS = 2**23


def fit(run: Run | PathLike, data: Any = None) -> dict[str, Any]:
    """Estimate the run's share of a Loihi 2, as plain JSON.

    Spikes and synaptic operations are measured on ``data``; without it, they are those measured on
    the test part when the run was trained.
    """
    run = as_run(run)
    estimate = estimate_fit(run.integer_network)
    activity = (
        run.training.get("activity")
        if data is None
        else measured_activity(run, select(run, load_for(run, data)))
    )
    layers = [
        asdict(part) | (activity["layers"][part.name] if activity else {})
        for part in estimate.populations
    ]
    summed = (
        "neurons",
        "synapses",
        "memory_bytes",
        *(("spikes", "synaptic_operations") if activity else ()),
    )
    return {
        "fits": estimate.fits,
        "problem": estimate.problem,
        "cores": estimate.cores,
        **{key: sum(layer[key] for layer in layers) for key in summed},
        "measured_on": activity and {"data": activity["data"], "samples": activity["samples"]},
        "layers": layers,
        "chip": asdict(estimate.chip),
    }


def measured_activity(run: Run, data: Recordings) -> dict[str, Any]:
    frames = _some_frames(run, data)
    return {
        "data": data.origin,
        "samples": len(frames),
        "layers": measure_activity(run.integer_network, frames),
    }


def compare_layers(run: Run, data: Recordings) -> list[dict[str, Any]]:
    """For each spiking layer, after pooling: spikes per sample in snnTorch and on the integer
    engine, and the share of outputs over all steps at which the two differ."""
    import torch

    from stemnist_neuro.networks.training.modules import SnnTorchNetwork

    frames = _some_frames(run, data)
    integer = layer_spikes(
        run.network, run_integer(run.integer_network, frames, all_layers=True).spikes
    )
    with torch.no_grad():
        floating = list(
            SnnTorchNetwork(run.network, run.weights).eval().layer_outputs(torch.from_numpy(frames))
        )
    return [
        {
            "name": layer.name,
            "samples": len(frames),
            "float_spikes": real.sum().item() / len(frames),
            "integer_spikes": float(pooled.sum() / len(frames)),
            "differing": float(np.mean(real.permute(0, 1, 3, 4, 2).flatten(2).numpy() != pooled)),
        }
        for layer, real, (_, pooled) in zip(run.network.layers, floating, integer, strict=True)
        if isinstance(layer.neuron, LIF)
    ]


def _some_frames(run: Run, data: Recordings) -> Array:
    neuron_steps = run.frames(data.batch.take([0])).shape[1] * sum(
        placed.neurons for placed in run.network.placed
    )
    limit = min(MAX_SAMPLES, max(_MAX_NEURON_STEPS // neuron_steps, 1))
    return run.frames(data.batch.take(spread_out(len(data), limit)))
