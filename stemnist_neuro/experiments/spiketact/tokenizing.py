"""From a file of spikes, wavelength shifts or events to a file of tokens."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.datasets.spiketact_files import SUFFIXES, read_shifts, read_spikes
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import InputError, blame, require
from stemnist_neuro.events import Array, EventBatch
from stemnist_neuro.files import PathLike, new_file
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter

FORMAT_VERSION = 1
BACKENDS = ("numpy", "lava", "lava-stock")


def tokenize_file(
    source: PathLike,
    out: PathLike,
    *,
    backend: str = "numpy",
    bin_ms: int | None = None,
    levels: int = 8,
    groups: int | None = None,
    patch: int | None = None,
    populations: int | None = None,
    fbg_hz: float | None = None,
    seed: int = DEFAULT_SEED,
    overwrite: bool = False,
    **read_options: Any,
) -> dict[str, Any]:
    """Write tokens of [samples, bins, dimensions], and return what was counted.

    Parameters
    ----------
    source
        An .npy or .npz of spikes, or of wavelength shifts if their rate ``fbg_hz`` is given; or
        anything that ``load_recordings`` reads, with its ``read_options``.
    out
        An .npy, or an .npz that also holds the settings and a dataset's labels.
    groups, patch, populations
        The first pools an array's transducers. The others pool a dataset's taxels.
    """
    require(
        backend in BACKENDS, f"the backend must be one of {', '.join(BACKENDS)}, got {backend!r}"
    )
    suffix = Path(out).suffix.lower()
    require(suffix in SUFFIXES, f"{out}: the name must end in .npy or .npz")
    require(Path(out).resolve() != Path(source).resolve(), f"{out}: is the input; choose another")
    settings = _given(groups=groups, patch=patch, populations=populations)
    spikes: Array | EventBatch
    with new_file(out, overwrite=overwrite) as scratch:
        if Path(source).suffix.lower() in SUFFIXES or fbg_hz is not None:
            require(
                settings.keys() <= {"groups"} and not read_options,
                f"{source}: is an array of 84 channels; of the spatial options only groups applies",
            )
            formatter = SpikeTactFormatter(levels=levels, **_given(bin_steps=bin_ms), **settings)
            spikes = read_spikes(source) if fbg_hz is None else _encode(source, fbg_hz, seed)
            extras = {}
        else:
            from stemnist_neuro.datasets.load import load_recordings

            require(groups is None, f"{source}: taxels are pooled by patch, not by groups")
            data = load_recordings(source, **read_options)
            settings |= _given(bin_ms=bin_ms, levels=levels)
            formatter = SpikeTactFormatter.for_taxels(
                data.sensor_size, data.duration_us, **settings
            )
            spikes = data.batch
            extras = {"labels": data.labels, "classes": data.classes, "sample_ids": data.sample_ids}

        tokenize: Any = formatter
        if backend != "numpy":
            from stemnist_neuro.hardware.lava.spiketact import tokenize_on_lava

            tokenize = partial(tokenize_on_lava, formatter=formatter, stock=backend == "lava-stock")
        try:
            tokens = tokenize(spikes)
        except InputError as error:
            raise InputError(f"{source}: {error}") from error
        require(tokens.size, f"{source}: is empty")
        with scratch.open("wb") as file:
            if suffix == ".npy":
                np.save(file, tokens)
            else:
                stored = {
                    "format_version": FORMAT_VERSION,
                    "formatter": json.dumps(formatter.to_json()),
                }
                np.savez_compressed(file, tokens=tokens, **stored, **extras)  # type: ignore[arg-type]
    total = (
        len(spikes.events) if isinstance(spikes, EventBatch) else int(spikes.sum(dtype=np.int64))
    )
    return {
        "samples": len(tokens) if tokens.ndim == 3 else 1,
        "tokens": tokens.shape[-2],
        "dimensions": tokens.shape[-1],
        "spikes": total,
        "clipped": total - int(tokens.sum(dtype=np.int64)),
        "sparsity": 1 - np.count_nonzero(tokens) / tokens.size,
        "backend": backend,
    }


def _given(**settings: int | None) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _encode(source: PathLike, rate_hz: float, seed: int) -> Array:
    from stemnist_neuro.spiketact.receptors import encode_fbg

    recordings, rng = read_shifts(source), np.random.default_rng(seed)
    with blame(source, "wavelength shifts"):
        spikes = [encode_fbg(shifts, rate_hz, seed=rng) for shifts in recordings]
        require(
            len({one.shape for one in spikes}) == 1,
            "its recordings differ in length; give each length a file of its own",
        )
    return np.array(spikes)
