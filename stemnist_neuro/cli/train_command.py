from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.files import check_free_folder


def command(
    data: opt.Data,
    out: opt.OutFolder,
    split: opt.Split = None,
    model: opt.Model = None,
    start: Annotated[
        Path | None,
        Option("--from", metavar="RUN", help="Train this run further, as on a new writer."),
    ] = None,
    epochs: opt.Epochs = None,
    quantized_share: opt.QuantizedShare = None,
    validation: opt.Validation = 0.0,
    seed: opt.Seed = DEFAULT_SEED,
    reset: Annotated[
        Literal["zero", "subtract"] | None, Option(help="Default: zero, as on Loihi.")
    ] = None,
    engine: opt.Engine = None,
    device: opt.Device = "cpu",
    threshold: opt.Threshold = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Train a model and save it as a run folder. After a kill, the same command resumes."""
    check_free_folder(out, overwrite=overwrite)
    require(not (start and model), "give --model or --from, not both")
    require(not (start and threshold), "--from encodes with that run's own threshold")
    from stemnist_neuro import Run, train
    from stemnist_neuro.experiments.parts import load_for

    earlier = Run.load(start) if start else None
    run = train(
        load_for(earlier, data, **opt.read_options(threshold, array_size, duration_s)),
        earlier or model,
        split=split,
        validation=validation,
        seed=seed,
        reset=reset,
        epochs=epochs,
        quantized_share=quantized_share,
        engine=engine,
        device=device,
        resume=True,
    )
    run.save(out, overwrite=overwrite)
    record, tested = run.training, len(run.training["split"]["test"])
    result = {
        "data": record["data"],
        "model": run.model,
        "engine": record["engine"],
        "parameters": run.network.parameters,
        "test_accuracy": record["test_accuracy"],
        "test_samples": tested,
        "validation_accuracy": record["history"][-1]["validation_accuracy"],
        "epoch_seconds": [epoch["seconds"] for epoch in record["history"]],
    }
    line = (
        f"{run.model}: {record['test_accuracy']:.2%} of {tested:,} test samples "
        f"({record['data']}), in floating point"
    )
    show(result, [line, f"Run: {out}"], as_json=as_json)
