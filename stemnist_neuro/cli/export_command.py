from typing import Annotated, Literal

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.errors import require


def command(
    run: opt.RunFolder,
    out: opt.OutFile,
    file_format: Annotated[
        Literal["nir", "netx"],
        Option("--format", help="NIR in floating point, or lava-dl's NetX in integers."),
    ] = "nir",
    dt: Annotated[
        float | None, Option(help="For NIR, the seconds per step. Default: 0.0001.")
    ] = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Write a run as a NIR graph or a NetX file."""
    if file_format == "nir":
        from stemnist_neuro import export_nir

        settings = {"dt": export_nir(run, out, dt, overwrite=overwrite)}
    else:
        from stemnist_neuro import export_netx

        require(dt is None, "--dt applies to NIR only")
        settings = export_netx(run, out, overwrite=overwrite)
    advice = ", ".join(f"{key}={value}" for key, value in settings.items())
    show(
        {"format": file_format, "file": str(out), **settings},
        [f"Wrote {out}; load it with {advice}"],
        as_json=as_json,
    )
