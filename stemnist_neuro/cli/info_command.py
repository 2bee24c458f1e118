from collections.abc import Iterator
from typing import Annotated, Any

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table


def command(
    data: opt.DataArgument,
    stats: Annotated[
        bool, Option("--stats", help="Add the per-class statistics of the paper's Tables 2-8.")
    ] = False,
    threshold: opt.Threshold = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    as_json: opt.Json = False,
) -> None:
    """Check and summarise a dataset or one file."""
    from stemnist_neuro.experiments.inspection import summarise

    summary = summarise(data, stats=stats, **opt.read_options(threshold, array_size, duration_s))
    show(summary, _lines(summary), as_json=as_json)


def _lines(summary: dict[str, Any]) -> Iterator[str]:
    columns, rows, _ = summary["sensor_size"]
    facts = [
        *(
            (key.replace("_", " "), summary[key])
            for key in ("data", "samples", "empty_samples", "classes", "writers")
        ),
        ("events", f"{summary['events']:,} ({summary['on']:,} ON, {summary['off']:,} OFF)"),
        ("sensor", f"{rows}x{columns} taxels, {summary['duration_s']:g} s"),
    ]
    if "threshold" in summary:
        facts.append(("threshold", f"{summary['threshold']:g}"))
    if encoder := summary.get("encoder"):
        agreement = (
            f"reproduces {encoder['identical']:,} of {encoder['compared']:,} spike files from "
            "their raw files"
        )
        if encoder["identical_one_frame_earlier"] > encoder["identical"]:
            agreement += (
                f"; {encoder['identical_one_frame_earlier']:,} if stamped one frame earlier"
            )
        facts.append(("our encoder", agreement))
    for name, check in summary.get("official_checks", {}).items():
        outcome = (
            "as in the official archive"
            if check["ok"]
            else f"DIFFERS from the official {check['expected']:,}"
        )
        facts.append((f"check {name.replace('_', ' ')}", f"{check['found']:,}, {outcome}"))
    yield from table(facts, numbers=False)
    if stats := summary.get("stats"):
        yield (
            f"Mean (standard deviation) per class ({summary['data']}); x is the column and y the "
            "row, from 1"
        )
        header = ["class", *(name.replace("_", " ") for name in next(iter(stats.values())))]
        yield from table(
            [header, *([name, *map(_cell, row.values())] for name, row in stats.items())]
        )


def _cell(statistic: dict[str, float | None]) -> str:
    mean, deviation = ("-" if value is None else f"{value:.2f}" for value in statistic.values())
    return f"{mean} ({deviation})"
