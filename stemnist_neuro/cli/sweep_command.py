from pathlib import Path
from typing import Annotated

from typer import Argument

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table


def command(
    file: Annotated[Path, Argument(help="A TOML file of data, folds, seeds and settings.")],
    out: opt.OutFolder,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.Json = False,
) -> None:
    """Run every setting, seed and fold of a TOML file. A rerun resumes."""
    from stemnist_neuro.experiments.sweeping import TABLE_FILE, sweep

    result = sweep(file, out, workers=workers, scheduler=scheduler)
    rows = [
        (
            " ".join([mean["experiment"], *(f"{k}={v}" for k, v in mean["settings"].items())]),
            ", ".join(f"{k} {v:.2%} ({mean['std'][k]:.2%})" for k, v in mean["accuracy"].items()),
        )
        for mean in result["means"]
    ]
    title = f"Mean accuracy (standard deviation) on {result['scored_on']} ({result['data']})"
    show(
        result, [title, *table(rows, numbers=False), f"Table: {out / TABLE_FILE}"], as_json=as_json
    )
