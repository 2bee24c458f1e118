from typing import Annotated

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.defaults import DEFAULT_WRITERS


def command(
    out: opt.OutFolder,
    writers: Annotated[int, Option(min=1, help="Each writes all 35 characters.")] = DEFAULT_WRITERS,
    repetitions: Annotated[
        int | None, Option(min=1, help="Default: 10 for the first ten writers, then 5.")
    ] = None,
    seed: opt.Seed = 0,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Write simulated raw and spike files in the official layout."""
    from stemnist_neuro.datasets.writing import simulate_files

    counts = simulate_files(out, writers, repetitions, seed, overwrite=overwrite)
    line = "{samples:,} simulated recordings: {on:,} ON and {off:,} OFF events".format(**counts)
    show({"data": "simulated", **counts}, [line, f"Files: {out}"], as_json=as_json)
