from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.files import check_free_folder


def command(
    file: Annotated[Path, Argument(help="A NIR file.")],
    out: opt.OutFolder,
    dt: Annotated[
        float | None, Option(help="Seconds per step. Default: the file's own, else 0.0001.")
    ] = None,
    data: opt.OptionalData = None,
    steps: Annotated[
        int | None,
        Option(min=1, help="With --data: the network takes event counts in this many frames."),
    ] = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Read a NIR graph into a run folder, ready for Lava."""
    check_free_folder(out, overwrite=overwrite)
    from stemnist_neuro import import_nir

    run = import_nir(file, dt, data=data, steps=steps)
    run.save(out, overwrite=overwrite)
    result = {
        "layers": len(run.network.layers),
        "parameters": run.network.parameters,
        "dt": run.dt_s,
    }
    line = "{layers} layers and {parameters:,} parameters, at {dt:g} s per step".format(**result)
    show(result, [line, f"Run: {out}"], as_json=as_json)
