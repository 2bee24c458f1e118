from typing import Annotated

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table
from stemnist_neuro.defaults import DEFAULT_SEED, REPORT_FILE


def command(
    out: opt.OutFolder,
    data: opt.Data = "stemnist",
    split: opt.Split = None,
    quick: Annotated[bool, Option("--quick", help="Two folds, two seeds, three epochs.")] = False,
    seed: opt.Seed = DEFAULT_SEED,
    workers: opt.Workers = None,
    scheduler: opt.Scheduler = None,
    as_json: opt.Json = False,
) -> None:
    """Run the STEMNIST paper's section 5, and our two models. A rerun resumes."""
    from stemnist_neuro.experiments.stemnist_paper import PUBLISHED, reproduce_stemnist
    from stemnist_neuro.reporting.stemnist_paper import write_stemnist_report

    result = reproduce_stemnist(
        data, out, split=split, seed=seed, quick=quick, workers=workers, scheduler=scheduler
    )
    report = out / REPORT_FILE
    write_stemnist_report(result, report, overwrite=True)
    rows = [
        (
            model,
            f"{row['accuracy']:.2%}",
            f"{PUBLISHED[model]['test']:.2%}" if model in PUBLISHED else "",
        )
        for model, row in result.final.items()
    ]
    header = (
        "test accuracy",
        f"{'quick mode' if quick else 'ours'} ({result.data.origin})",
        "paper (official)",
    )
    show(
        result.summary() | {"report": str(report)},
        [*table([header, *rows]), f"Report: {report}"],
        as_json=as_json,
    )
