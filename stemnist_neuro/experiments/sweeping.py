"""Folds, seeds and settings from a TOML file."""

from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.datasets.load import load_recordings
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.splits import folds_within, make_split
from stemnist_neuro.encoding import parse_threshold
from stemnist_neuro.errors import blame
from stemnist_neuro.experiments.jobs import Job, check_resumable, result_of, run_jobs
from stemnist_neuro.experiments.stdp import check_epochs
from stemnist_neuro.experiments.sweep_file import read_plan
from stemnist_neuro.experiments.training import resolve_model
from stemnist_neuro.files import PathLike, write_csv
from stemnist_neuro.networks.biophysical.models import StdpModel
from stemnist_neuro.networks.biophysical.simulator import choose_mode
from stemnist_neuro.networks.presets import check_engine

TABLE_FILE = "results.csv"


def sweep(
    file: PathLike, out: PathLike, *, workers: int | None = None, scheduler: str | None = None
) -> dict[str, Any]:
    """Run what ``out`` lacks of the sweep, write ``out/results.csv``, and return plain JSON.

    With ``folds``, jobs are scored on folds of the training part, and the test part is not used.
    """
    plan, out = read_plan(file), Path(out)
    check_resumable(out)
    data = load_recordings(
        plan.data, threshold=parse_threshold(plan.threshold) if plan.threshold else None
    )
    with blame(file, "a sweep"):
        for experiment, settings in plan.settings:
            _check(data, experiment, settings)
    split = make_split(data, plan.split, plan.split_seed)
    splits = (
        folds_within(data, split, plan.folds, plan.split_seed, by_writer=plan.split == "writers")
        if plan.folds
        else [split]
    )
    jobs = [
        Job(experiment, settings, seed, part)
        for experiment, settings in plan.settings
        for seed in plan.seeds
        for part in splits
    ]
    paths = run_jobs(data, jobs, out, workers=workers, scheduler=scheduler)
    rows = [
        {"experiment": job.experiment, "settings": job.settings, "seed": job.seed}
        | {"split": job.split.name, "folder": path.relative_to(out).as_posix(), **result_of(path)}
        for job, path in zip(jobs, paths, strict=True)
    ]
    _write_table(out / TABLE_FILE, data.origin, rows)
    repeats = len(plan.seeds) * len(splits)
    return {
        "data": data.origin,
        "scored_on": "folds of the training part" if plan.folds else "the test part",
        "jobs": rows,
        "means": [_mean(rows[first : first + repeats]) for first in range(0, len(rows), repeats)],
    }


def _check(data: Recordings, experiment: str, settings: dict[str, Any]) -> None:
    """Find a misspelt setting now, not after hours."""
    rest = dict(settings)
    if experiment == "train":
        check_engine(rest.pop("engine", None))
        rest.pop("device", None)
        resolve_model(rest.pop("model", None), data, **rest)
    else:
        choose_mode(rest.pop("mode", "runtime"))
        epochs = rest.pop("epochs", None), rest.pop("reward_epochs", None)
        check_epochs(StdpModel().with_settings(**rest), *epochs)


def _mean(rows: list[dict[str, Any]]) -> dict[str, Any]:
    scores = {name: [row["accuracy"][name] for row in rows] for name in rows[0]["accuracy"]}
    return {
        "experiment": rows[0]["experiment"],
        "settings": rows[0]["settings"],
        "accuracy": {name: float(np.mean(values)) for name, values in scores.items()},
        "std": {name: float(np.std(values)) for name, values in scores.items()},
    }


def _write_table(path: Path, origin: str, rows: list[dict[str, Any]]) -> None:
    flat = [
        {"data": origin}
        | {key: row[key] for key in ("experiment", "seed", "split", "folder")}
        | row["settings"]
        | {f"accuracy_{name}": value for name, value in row["accuracy"].items()}
        for row in rows
    ]
    header = list(dict.fromkeys(key for row in flat for key in row))
    write_csv(
        path, [header, *([row.get(key, "") for key in header] for row in flat)], overwrite=True
    )
