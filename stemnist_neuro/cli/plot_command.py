from pathlib import Path
from typing import Annotated

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.files import check_free


def command(
    data: opt.DataArgument,
    out: Annotated[
        Path, Option(help="A .png, .svg, .pdf or .jpg for the figure, or a .gif for an animation.")
    ],
    sample: opt.Sample = None,
    threshold: opt.Threshold = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Draw one sample as in the paper's Figure 5, or animate it."""
    check_free(out, overwrite=overwrite)
    from stemnist_neuro.datasets.load import find_pressure, load_recordings

    recordings = load_recordings(data, **opt.read_options(threshold, array_size, duration_s))
    index = 0 if sample is None else recordings.index_of(sample)
    sample_id = str(recordings.sample_ids[index])
    pressure = find_pressure(data, sample_id)

    from stemnist_neuro.reporting.figures import save_figure
    from stemnist_neuro.reporting.sample_plots import sample_figure, save_animation

    if out.suffix.lower() == ".gif":
        save_animation(out, recordings, index, pressure, overwrite=overwrite)
    else:
        save_figure(sample_figure(recordings, index, pressure), out, overwrite=overwrite)
    show(
        {"data": recordings.origin, "sample": sample_id},
        [f"{sample_id} ({recordings.origin}): {out}"],
        as_json=as_json,
    )
