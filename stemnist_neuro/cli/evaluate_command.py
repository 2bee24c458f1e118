from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.files import check_free


def command(
    run: opt.RunFolder,
    data: opt.Data,
    subset: Annotated[
        Literal["test", "all"] | None,
        Option(
            help=(
                "Default: the run's test samples, or all if the run was trained on none of the "
                "data."
            )
        ),
    ] = None,
    backend: Annotated[
        Literal["float", "integer", "lava", "lava-fused", "loihi"] | None,
        Option(help="Default: integer if the run can be deployed, else float."),
    ] = None,
    limit: Annotated[
        int | None, Option(min=1, help="Score this many samples, spread over the classes.")
    ] = None,
    predictions: Annotated[
        Path | None, Option(help="Write sample_id,label,predicted to this CSV file.")
    ] = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Score a run in snnTorch, on the integer engine or on Lava."""
    if predictions:
        check_free(predictions, overwrite=overwrite)
    from stemnist_neuro import evaluate

    scored = evaluate(
        run,
        data,
        backend,
        subset=subset,
        limit=limit,
        **opt.read_options(None, array_size, duration_s),
    )
    if predictions:
        scored.write_csv(predictions, overwrite=overwrite)
    keys = ("backend", "accuracy", "samples", "seconds", "mismatches", "overflows")
    lines = [
        f"{scored.backend}: {scored.accuracy:.2%} of {scored.samples:,} samples "
        f"({scored.data.origin}) in {scored.seconds:.2f} s"
    ]
    if scored.mismatches is not None:
        lines.append(f"It differs from the integer engine on {scored.mismatches} of them")
    show(
        {"data": scored.data.origin} | {key: getattr(scored, key) for key in keys},
        lines,
        as_json=as_json,
    )
    if scored.mismatches:
        raise Exit(1)
