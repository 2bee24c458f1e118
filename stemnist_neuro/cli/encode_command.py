from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show


def command(
    raw: Annotated[str, Argument(help="A raw pressure file, or a folder or zip of them.")],
    out: Annotated[Path, Option(help="A folder or, for one recording, a name that ends in .h5.")],
    threshold: opt.Threshold = "paper",
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Encode raw pressure as spike files."""
    from stemnist_neuro.datasets.writing import encode_files

    counts = encode_files(raw, out, overwrite=overwrite, **opt.read_options(threshold))
    line = "{samples:,} recordings: {on:,} ON, {off:,} OFF, mean threshold {threshold:.3g}".format(
        **counts
    )
    show(counts, [line, f"Spikes: {out}"], as_json=as_json)
