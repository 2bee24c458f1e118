from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.defaults import DEFAULT_SEED


def command(
    source: Annotated[
        str,
        Argument(
            metavar="IN",
            help="Spikes of [samples, 84, steps] in an .npy or .npz, or any dataset of events.",
        ),
    ],
    out: Annotated[Path, Option(help="An .npy, or an .npz to keep settings and labels too.")],
    backend: Annotated[
        Literal["numpy", "lava", "lava-stock"],
        Option(help="lava-stock uses Loihi's stock processes only. All give the same tokens."),
    ] = "numpy",
    bin_ms: Annotated[
        int | None,
        Option(min=1, help="An array has one step per ms. Default: 10, or 100 for a dataset."),
    ] = None,
    levels: Annotated[int, Option(min=2, help="Counts are clipped to one less than this.")] = 8,
    groups: Annotated[
        int | None, Option(min=1, help="For an array: groups of transducers. Default: 7.")
    ] = None,
    patch: Annotated[
        int | None, Option(min=1, help="For a dataset: the side of a patch of taxels. Default: 4.")
    ] = None,
    populations: Annotated[
        int | None, Option(min=1, help="For afferents: how many types are stacked along the rows.")
    ] = None,
    fbg_hz: Annotated[
        float | None,
        Option(help="IN holds wavelength shifts in nm, [frames, 21], sampled at this rate."),
    ] = None,
    seed: opt.Seed = DEFAULT_SEED,
    threshold: opt.Threshold = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Bin, pool and clip spikes into tokens."""
    from stemnist_neuro.experiments.spiketact.tokenizing import tokenize_file

    counts = tokenize_file(
        source,
        out,
        backend=backend,
        bin_ms=bin_ms,
        levels=levels,
        groups=groups,
        patch=patch,
        populations=populations,
        fbg_hz=fbg_hz,
        seed=seed,
        overwrite=overwrite,
        **opt.read_options(threshold, array_size, duration_s),
    )
    lines = [
        "{samples:,} samples of {tokens:,} tokens by {dimensions:,}, {sparsity:.0%} zeros",
        "{spikes:,} spikes, of which clipping took {clipped:,}",
    ]
    show(counts, [*(line.format(**counts) for line in lines), f"Tokens: {out}"], as_json=as_json)
