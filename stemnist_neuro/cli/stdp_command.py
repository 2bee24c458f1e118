from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table
from stemnist_neuro.defaults import DEFAULT_SEED, REPORT_FILE
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.files import check_free_folder


def command(
    data: opt.Data,
    out: opt.OutFolder,
    split: opt.Split = None,
    network: Annotated[
        Literal["prototype", "convolutional", "diehl-cook"] | None,
        Option(help="Default: prototype."),
    ] = None,
    rule: Annotated[
        Literal["causal", "pair", "triplet"] | None, Option(help="Default: the network's own.")
    ] = None,
    neurons: Annotated[
        int | None, Option(min=1, help="Or kernels. Default: by the network and the data's size.")
    ] = None,
    afferents: Annotated[
        str | None, Option(help="An input stage of these populations, such as SA1,RA1.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Change a parameter. Repeatable."),
    ] = None,
    start: Annotated[
        Path | None,
        Option("--from", help="Train a saved network further; with --epochs 0, score it again."),
    ] = None,
    epochs: Annotated[
        int | None, Option(min=0, help="Passes with no labels. Default: the network's own.")
    ] = None,
    reward_epochs: Annotated[
        int | None, Option(min=0, help="Further passes with reward. Default: the network's own.")
    ] = None,
    seed: opt.Seed = DEFAULT_SEED,
    mode: opt.BrianMode = "auto",
    workers: opt.Workers = None,
    threshold: opt.Threshold = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Learn by STDP in Brian2, and score the network beside its controls."""
    check_free_folder(out, overwrite=overwrite)
    require(
        not (start and (network or neurons or afferents)),
        "--from keeps that network's kind, size and input stage",
    )
    from stemnist_neuro import Afferents, StdpModel, StdpNetwork, run_stdp
    from stemnist_neuro.experiments.parts import load_for

    settings: dict[str, Any] = {"network": network, "rule": rule, "neurons": neurons}
    settings |= dict(map(_setting, changes or ()))
    if afferents:
        settings["afferents"] = Afferents.named(*map(str.strip, afferents.split(",")))
    earlier = StdpNetwork.load(start) if start else None
    result = run_stdp(
        load_for(earlier, data, **opt.read_options(threshold, array_size, duration_s)),
        earlier or StdpModel(),
        split=split,
        seed=seed,
        epochs=epochs,
        reward_epochs=reward_epochs,
        mode=mode,
        workers=workers,
        **settings,
    )
    from stemnist_neuro.reporting.stdp import accuracy_rows, write_stdp_folder

    write_stdp_folder(result, out, overwrite=overwrite)
    summary, report = result.summary(), out / REPORT_FILE
    title = "{network}, {neurons:,} neurons, on {test_samples:,} test samples ({data})"
    lines = [title.format(**summary), *table(accuracy_rows(summary)), f"Report: {report}"]
    show(summary | {"report": str(report)}, lines, as_json=as_json)


def _setting(text: str) -> tuple[str, Any]:
    name, _, value = map(str.strip, text.partition("="))
    if name == "code":
        return name, value
    try:
        return name, int(value) if value.isdecimal() else float(value)
    except ValueError as error:
        raise InputError(f"--set takes NAME=NUMBER, such as a_plus=0.1, got {text!r}") from error
