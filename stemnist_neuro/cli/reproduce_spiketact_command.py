from pathlib import Path
from typing import Annotated

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.files import check_free_folder


def command(
    out: opt.OutFolder,
    data: Annotated[
        Path | None,
        Option(help="An .npz of spikes [samples, 84, steps] and labels. Default: simulate."),
    ] = None,
    per_class: Annotated[
        int | None, Option(help="Simulated samples of each touch. Default: 200.")
    ] = None,
    permutations: Annotated[int, Option(help="Shuffles of the labels in the test.")] = 200,
    extended: Annotated[
        bool,
        Option("--extended", help="Add the spiking transformer and STDP after drift (minutes)."),
    ] = False,
    seed: opt.Seed = DEFAULT_SEED,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Run every experiment of the SpikeTact paper, and report each figure beside the paper's."""
    check_free_folder(out, overwrite=overwrite)
    from stemnist_neuro.experiments.spiketact.reproduction import reproduce_spiketact
    from stemnist_neuro.reporting.spiketact import heading, write_spiketact_report

    found = reproduce_spiketact(
        data, per_class=per_class, permutations=permutations, extended=extended, seed=seed
    )
    report = write_spiketact_report(found, out, overwrite=overwrite)
    rows = [
        (
            heading(task),
            "-" if cell.paper is None else f"{cell.paper:.1%}",
            f"{cell.ours:.1%}",
            f"{found.accuracy[f'{task}_improved']:.1%}",
        )
        for task, cell in found.sections["accuracy"].rows["five folds"].items()
    ]
    lines = [
        f"Five-fold accuracy on {found.material.origin}",
        *table([("", "paper", "ours", "with conjunctions"), *rows]),
        f"Report: {report}",
    ]
    show(found.summary() | {"report": str(report)}, lines, as_json=as_json)
