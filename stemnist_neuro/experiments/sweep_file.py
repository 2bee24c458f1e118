"""The TOML file that describes a sweep."""

from __future__ import annotations

import itertools
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import InputError, blame, require
from stemnist_neuro.experiments.jobs import EXPERIMENTS
from stemnist_neuro.files import PathLike

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MAX_BYTES = 2**20
MAX_JOBS = 10_000

_KEYS = ("data", "split", "split_seed", "folds", "seeds", "threshold", *EXPERIMENTS)


@dataclass(frozen=True)
class Plan:
    """Each of ``settings``, an experiment's name with its keywords, runs per seed and fold."""

    data: str | Path
    split: str | Path | None
    split_seed: int
    threshold: str | None
    folds: int | None
    seeds: list[int]
    settings: list[tuple[str, dict[str, Any]]]


def read_plan(path: PathLike) -> Plan:
    """Read a sweep file. Paths in it start from its own folder."""
    path = Path(path)
    with blame(path, "TOML"):
        require(path.is_file(), "no such file")
        require(path.stat().st_size <= MAX_BYTES, f"exceeds {MAX_BYTES:,} bytes")
        return _plan(_lower_keys(tomllib.loads(path.read_text(encoding="utf-8-sig"))), path.parent)


def _plan(stored: dict[str, Any], folder: Path) -> Plan:
    for key in stored:
        require(key in _KEYS, f"{key!r} is not one of {', '.join(_KEYS)}")

    def place(key: str, *keywords: str) -> Any:
        value = stored.get(key)
        if not (value and isinstance(value, str)):
            raise InputError(f"{key} must be a path in quotes, or {' or '.join(keywords)}")
        path = folder / Path(value).expanduser()
        is_keyword = value in keywords or (value.lower() in keywords and not path.exists())
        return value.lower() if is_keyword else path

    folds, seeds = stored.get("folds"), _listed(stored.get("seeds", DEFAULT_SEED))
    split_seed = stored.get("split_seed", DEFAULT_SEED)
    require(
        folds is None or (type(folds) is int and folds >= 2),
        f"folds must be a whole number from 2, got {folds!r}",
    )
    require(
        seeds and all(type(seed) is int and seed >= 0 for seed in (*seeds, split_seed)),
        "seeds and split_seed must be whole numbers from 0",
    )
    grids = [
        (experiment, {key: _listed(values) for key, values in _lower_keys(table).items()})
        for experiment in EXPERIMENTS
        for table in _listed(stored.get(experiment, []))
    ]
    require(
        grids, f"has no table of settings; add {' or '.join(f'[{name}]' for name in EXPERIMENTS)}"
    )
    sizes = [math.prod(map(len, grid.values())) for _, grid in grids]
    require(all(sizes), "a setting's list of values is empty")
    jobs = sum(sizes) * len(seeds) * (folds or 1)
    require(jobs <= MAX_JOBS, f"describes {jobs:,} jobs; the limit is {MAX_JOBS:,}")
    return Plan(
        place("data", "stemnist", "simulated"),
        place("split", "random", "writers") if "split" in stored else None,
        split_seed,
        str(stored["threshold"]) if "threshold" in stored else None,
        folds,
        list(dict.fromkeys(seeds)),
        [
            (experiment, dict(zip(grid, values, strict=True)))
            for experiment, grid in grids
            for values in itertools.product(*grid.values())
        ],
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _lower_keys(table: Any) -> dict[str, Any]:
    require(isinstance(table, dict), f"expected a table of settings, got {table!r}")
    plain = {key.lower().replace("-", "_"): value for key, value in table.items()}
    require(len(plain) == len(table), f"a key occurs twice among {', '.join(table)}")
    return plain
