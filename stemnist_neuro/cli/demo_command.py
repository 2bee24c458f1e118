from pathlib import Path
from typing import Annotated

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli import run_command
from stemnist_neuro.defaults import DEFAULT_SEED


def command(
    out: opt.OutFolder = Path("runs/demo"),
    model: opt.Model = "paper-snn",
    epochs: Annotated[int, Option(min=1, help="Passes over the training part.")] = 25,
    seed: opt.Seed = DEFAULT_SEED,
    lava_samples: opt.LavaSamples = 300,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Do what run does on simulated handwriting, with no download."""
    run_command.command(
        "simulated",
        out,
        model=model,
        epochs=epochs,
        seed=seed,
        lava_samples=lava_samples,
        overwrite=overwrite,
        as_json=as_json,
    )
