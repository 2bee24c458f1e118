"""Where a run's integer accuracy holds: per writer, under damage, and early in a stroke."""

from dataclasses import replace
from typing import Any

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.experiments.evaluation import Evaluation, score
from stemnist_neuro.networks.engine import run_integer
from stemnist_neuro.networks.inputs import in_chunks
from stemnist_neuro.networks.run import Run
from stemnist_neuro.transforms import (
    Augmentation,
    FromFirstContact,
    RandomDeadTaxels,
    RandomDrop,
    RandomTimeWarp,
    ToBinaryFrames,
    ToFixedFrames,
    ToRootFrames,
)

LEVELS = (0.1, 0.2, 0.4, 0.6)


def accuracy_per_writer(scored: Evaluation) -> list[dict[str, Any]]:
    """Each named writer's samples and accuracy, worst first."""
    writers, right = scored.data.writers, scored.predictions == scored.data.labels
    rows = [
        {
            "writer": name,
            "samples": int(np.sum(writers == name)),
            "accuracy": float(right[writers == name].mean()),
        }
        for name in sorted(set(writers.tolist()) - {""})
    ]
    return sorted(rows, key=lambda row: row["accuracy"])


def accuracy_under_damage(run: Run, data: Recordings) -> dict[str, list[float]]:
    """Accuracy at each of :data:`LEVELS` of each kind of damage, drawn anew for each recording.

    A level is the share of events lost, the share of taxels dead, or the bound on the log of the
    change in a stroke's length and of the exponent that bends its pace.
    """
    damages: dict[str, list[Augmentation]] = {
        "event loss": [RandomDrop(level, seed=0) for level in LEVELS],
        "dead taxels": [RandomDeadTaxels(data.sensor_size, level, seed=0) for level in LEVELS],
        "time warp": [
            RandomTimeWarp(data.duration_us, level, level, 0, seed=0) for level in LEVELS
        ],
    }
    return {
        name: [
            score(run, replace(data, batch=step(data.batch)), "integer").accuracy for step in steps
        ]
        for name, steps in damages.items()
    }


def accuracy_over_time(run: Run, data: Recordings) -> dict[str, list[float]] | None:
    """The running prediction's accuracy after each step; None unless the run is a streaming one."""
    match run.transforms:
        case (FromFirstContact(), ToFixedFrames() | ToBinaryFrames() | ToRootFrames() as framing):
            steps = np.arange(1, framing.n_bins + 1)
        case _:
            return None
    predictions = np.hstack(
        [
            [run_integer(run.integer_network, frames[:, :seen]).predictions for seen in steps]
            for frames in in_chunks(run.network, run.transforms, data.batch, 2**24)
        ]
    )
    return {
        "seconds": (steps * framing.duration_us / framing.n_bins / 1e6).tolist(),
        "accuracy": np.mean(predictions == data.with_classes(run.classes).labels, axis=1).tolist(),
    }
