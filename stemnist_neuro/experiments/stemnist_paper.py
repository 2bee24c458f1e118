"""Section 5 of the STEMNIST paper (arXiv:2601.01658), and our two models on the same split."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.datasets.load import load_recordings
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.splits import (
    PAPER_SEEDS,
    TEST_SHARE,
    Split,
    folds_within,
    hold_out,
    make_split,
)
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.evaluation import score
from stemnist_neuro.experiments.jobs import Job, check_resumable, result_of, run_jobs
from stemnist_neuro.files import PathLike
from stemnist_neuro.hardware.lava.compat import why_no_lava
from stemnist_neuro.networks.inputs import spread_out
from stemnist_neuro.networks.run import Run

#: Accuracy on the official data as the paper reports it: mean and standard deviation per stage.
PUBLISHED = {
    "paper-cnn": {"search": (0.8972, 0.0061), "seeds": (0.9036, 0.0070), "test": 0.9091},
    "paper-snn": {"search": (0.8825, 0.0098), "seeds": (0.8781, 0.0120), "test": 0.8916},
}
OUR_MODELS = ("tactile-snn", "streaming-snn")

#: The paper's SNN has snnTorch's default reset, and never meets a weight grid.
_FIXED: dict[str, dict[str, Any]] = {"paper-cnn": {}, "paper-snn": {"reset": "subtract"}}
_SEARCHED: dict[str, dict[str, tuple[Any, ...]]] = {
    "paper-cnn": {"learning_rate": (0.001, 0.005), "batch_size": (32, 64)},
    "paper-snn": {"learning_rate": (0.001, 0.005), "batch_size": (32, 64), "steps": (10, 20)},
}
_QUICK_EPOCHS, _QUICK_REPEATS = 3, 2
_LAVA_SAMPLES = 200
_MAX_EMBEDDED = 2000


@dataclass(frozen=True, eq=False)
class Stages:
    """What one of the paper's models gave.

    Attributes
    ----------
    search
        Each setting with its ``mean`` and ``std`` over the folds, best first.
    seeds, confusion
        The runs on the sub-splits, and their summed counts of [true, predicted].
    embedding, embedded_labels
        t-SNE of the last hidden layer on the first sub-split's validation part, [samples, 2].
    """

    search: list[dict[str, Any]]
    seeds: list[Run]
    confusion: Array
    embedding: Array
    embedded_labels: Array

    def summary(self) -> dict[str, Any]:
        accuracies = [run.training["test_accuracy"] for run in self.seeds]
        return {"search": self.search, "seeds": _spread(accuracies)}


@dataclass(frozen=True, eq=False)
class Reproduction:
    """``final`` holds each model's single result on the test part."""

    data: Recordings
    split: Split
    quick: bool
    stages: dict[str, Stages]
    final: dict[str, dict[str, Any]]

    def summary(self) -> dict[str, Any]:
        return {
            "data": self.data.origin,
            "split": self.split.name,
            "quick": self.quick,
            "accuracy": {model: row["accuracy"] for model, row in self.final.items()},
            "final": self.final,
            "stages": {model: stages.summary() for model, stages in self.stages.items()},
            "published": PUBLISHED,
        }


def reproduce_stemnist(
    data: Any,
    out: PathLike,
    *,
    split: PathLike | None = None,
    seed: int = DEFAULT_SEED,
    quick: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Reproduction:
    """Search on folds of the training part, repeat on five sub-splits of it, and test once.

    Every training is kept under ``out``, and a rerun resumes. ``quick`` takes two folds, two seeds
    and three epochs, which shows that all of it works and gives no figure worth quoting.
    """
    check_resumable(Path(out))
    recordings = load_recordings(data)
    outer = replace(make_split(recordings, split, seed), validation=np.zeros(0, np.int64))
    run_all = partial(run_jobs, recordings, folder=Path(out), workers=workers, scheduler=scheduler)
    seeds = PAPER_SEEDS[:_QUICK_REPEATS] if quick else PAPER_SEEDS
    folds = folds_within(recordings, outer, len(seeds), seed)
    held = [hold_out(recordings, outer, TEST_SHARE, number) for number in seeds]
    sub_splits = [
        Split(f"sub-split {n}", s.train, s.validation, s.validation)
        for n, s in zip(seeds, held, strict=True)
    ]

    def job(model: str, settings: dict[str, Any], number: int, part: Split) -> Job:
        brief = {"epochs": _QUICK_EPOCHS} if quick else {}
        return Job(
            "train", {"model": model} | _FIXED.get(model, {}) | settings | brief, number, part
        )

    stages, best = {}, {}
    for model, grid in _SEARCHED.items():
        tried = [
            dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())
        ]
        paths = run_all([job(model, settings, seed, fold) for settings in tried for fold in folds])
        scores = np.reshape(
            [result_of(path)["accuracy"]["float"] for path in paths], (len(tried), -1)
        )
        search: list[dict[str, Any]] = [
            {"settings": settings, **_spread(row)}
            for settings, row in zip(tried, scores, strict=True)
        ]
        search.sort(key=lambda row: -row["mean"])
        best[model] = search[0]["settings"]
        paths = run_all(
            [job(model, best[model], *pair) for pair in zip(seeds, sub_splits, strict=True)]
        )
        parts = [recordings.take(part.test) for part in sub_splits]
        stages[model] = _examine(search, list(map(Run.load, paths)), parts)

    models = (*OUR_MODELS, *_SEARCHED)
    paths = run_all([job(model, best.get(model, {}), seed, outer) for model in models])
    test = recordings.take(outer.test)
    final = {
        model: _final(path, test) for model, path in reversed(list(zip(models, paths, strict=True)))
    }
    return Reproduction(recordings, outer, quick, stages, final)


def _spread(accuracies: Any) -> dict[str, float]:
    return {"mean": float(np.mean(accuracies)), "std": float(np.std(accuracies))}


def _examine(search: list[dict[str, Any]], runs: list[Run], parts: list[Recordings]) -> Stages:
    import torch
    from sklearn.manifold import TSNE

    from stemnist_neuro.networks.training.modules import SnnTorchNetwork

    confusion = np.sum(
        [score(run, part, "float").confusion() for run, part in zip(runs, parts, strict=True)],
        axis=0,
    )
    run, shown = runs[0], parts[0].take(spread_out(len(parts[0]), _MAX_EMBEDDED))
    with torch.no_grad():
        module = SnnTorchNetwork(run.network, run.weights).eval()
        *_, hidden, _ = module.layer_outputs(torch.from_numpy(run.frames(shown.batch)))
    embed = TSNE(
        perplexity=min(30, len(shown) / 3), init="random", learning_rate="auto", random_state=0
    )
    embedding = embed.fit_transform(hidden.sum(1).flatten(1).numpy())
    return Stages(search, runs, confusion, embedding, shown.labels)


def _final(path: Path, test: Recordings) -> dict[str, Any]:
    run, accuracy = Run.load(path), result_of(path)["accuracy"]
    lava = None
    if run.grids and not why_no_lava():
        lava = score(run, test.take(spread_out(len(test), _LAVA_SAMPLES)), "lava")
    return {
        "accuracy": accuracy.get("integer", accuracy["float"]),
        "backend": "integer" if run.grids else "float",
        "parameters": run.network.parameters,
        "lava_samples": lava.samples if lava else 0,
        "lava_mismatches": lava.mismatches if lava else None,
        "run": str(path),
    }
