"""Options that several commands share, so that each has one name, default and description."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from stemnist_neuro.defaults import EngineName
from stemnist_neuro.errors import InputError, require

_DATA_HELP = "A zip, folder or file; 'stemnist' to download the official archive; or 'simulated'."

Data = Annotated[str, Option("--data", help=_DATA_HELP)]
OptionalData = Annotated[str | None, Option("--data", help=_DATA_HELP)]
DataArgument = Annotated[str, Argument(metavar="PATH", help=_DATA_HELP)]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A folder from train, run or import.")]
OutFolder = Annotated[Path, Option("--out", help="The folder to write.")]
OutFile = Annotated[Path, Option("--out", help="The file to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace output of the same name.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Seed = Annotated[int, Option("--seed", min=0, help="Fixes every random draw.")]
Split = Annotated[
    str | None,
    Option(
        "--split",
        help=(
            "random, writers, or a CSV file of sample_id,split. Default: the data's own, else "
            "random."
        ),
    ),
]
Model = Annotated[
    str | None,
    Option(
        "--model",
        help="tactile-snn, streaming-snn, paper-snn, paper-cnn or taxel-snn. "
        "Default: tactile-snn for characters, streaming-snn for other touches on a grid, and "
        "taxel-snn for a sensor with no grid.",
    ),
]
Epochs = Annotated[int | None, Option("--epochs", min=1, help="Default: the model's own.")]
QuantizedShare = Annotated[
    float | None,
    Option(
        "--quantized-share",
        min=0,
        max=1,
        help="The last share of the epochs trains on Loihi's weight grid. Default: 0.1.",
    ),
]
Validation = Annotated[
    float,
    Option(
        "--validation", min=0, max=1, help="A share of the training part to score after each epoch."
    ),
]
Engine = Annotated[
    EngineName | None,
    Option("--engine", help="Default: fused on the CPU, else snntorch."),
]
Device = Annotated[str, Option("--device", help="A torch device, such as cpu or cuda.")]
LavaSamples = Annotated[
    int, Option("--lava-samples", min=0, help="Confirm up to this many test samples on Lava.")
]
Workers = Annotated[
    int | None, Option("--workers", min=1, help="Jobs at a time. Default: one per core.")
]
BrianMode = Annotated[
    Literal["auto", "standalone", "runtime"],
    Option("--mode", help="How Brian2 runs. auto is C++ standalone where there is a compiler."),
]
Sample = Annotated[
    str | None, Option("--sample", help="The id of the sample to draw. Default: the first.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", help="Run the jobs on Dask, such as tcp://HOST:8786.")
]
Threshold = Annotated[
    str | None,
    Option(
        "--threshold",
        help=(
            "Encode the raw pressure with this rule: paper, causal, a number, "
            "or a percentile such as p85."
        ),
    ),
]
ArraySize = Annotated[
    str | None,
    Option("--array-size", help="ROWSxCOLUMNS, for spike files that do not say. Default: 16x16."),
]
Duration = Annotated[
    float | None,
    Option(
        "--duration-s", help="A recording's length, for spike files that do not say. Default: 2."
    ),
]


def read_options(
    threshold: str | None = None, array_size: str | None = None, duration_s: float | None = None
) -> dict[str, Any]:
    """The keyword arguments of ``load_recordings`` that these options stand for."""
    from stemnist_neuro.encoding import parse_threshold

    options: dict[str, Any] = {}
    if threshold is not None:
        options["threshold"] = parse_threshold(threshold)
    if array_size is not None:
        match = re.fullmatch(r"(\d{1,9})x(\d{1,9})", array_size.lower())
        if not match:
            raise InputError(f"--array-size must be ROWSxCOLUMNS, such as 8x12, got {array_size!r}")
        options["array_size"] = int(match[1]), int(match[2])
    if duration_s is not None:
        require(0 < duration_s < float("inf"), f"--duration-s must be positive, got {duration_s}")
        options["duration_us"] = round(duration_s * 1e6)
    return options
