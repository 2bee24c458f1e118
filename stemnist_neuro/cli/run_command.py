from pathlib import Path

import typer

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table
from stemnist_neuro.defaults import DEFAULT_LAVA_SAMPLES, DEFAULT_SEED, REPORT_FILE
from stemnist_neuro.errors import InputError
from stemnist_neuro.files import check_free_folder


def command(
    data: opt.Data,
    out: opt.OutFolder,
    split: opt.Split = None,
    model: opt.Model = None,
    epochs: opt.Epochs = None,
    quantized_share: opt.QuantizedShare = None,
    validation: opt.Validation = 0.0,
    seed: opt.Seed = DEFAULT_SEED,
    engine: opt.Engine = None,
    device: opt.Device = "cpu",
    lava_samples: opt.LavaSamples = DEFAULT_LAVA_SAMPLES,
    threshold: opt.Threshold = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Train, quantise, run on Lava and write a report."""
    check_free_folder(out, overwrite=overwrite)
    from stemnist_neuro import deploy, load_recordings, train
    from stemnist_neuro.experiments.training import resolve_model
    from stemnist_neuro.networks.quantization import why_not_deployable

    recordings = load_recordings(data, **opt.read_options(threshold, array_size, duration_s))
    if reason := why_not_deployable(resolve_model(model, recordings).network):
        raise InputError(f"{model}: {reason}, or the train command")
    run = train(
        recordings,
        model,
        split=split,
        validation=validation,
        seed=seed,
        epochs=epochs,
        quantized_share=quantized_share,
        engine=engine,
        device=device,
        resume=True,
    )
    # Saved now, so that a failure in Lava does not cost the training.
    run.save(out, overwrite=overwrite)
    deployment = deploy(run, recordings, lava_samples)

    from stemnist_neuro import write_report

    report = Path(out, REPORT_FILE)
    write_report(deployment, report)
    results = {
        "float (snnTorch)": deployment.floating,
        "integer": deployment.integer,
        "Lava": deployment.lava,
    }
    lines = [
        f"{run.model} on {recordings.origin} data, trained with reset to zero as on Loihi",
        *table(
            [
                (name, f"{r.accuracy:.2%}", f"of {r.samples:,} test samples")
                for name, r in results.items()
                if r
            ]
        ),
    ]
    if deployment.lava:
        lines.append(
            f"Lava differs from the integer engine on {deployment.lava.mismatches} of "
            f"{deployment.lava.samples:,} samples"
        )
    else:
        lines.append(f"Lava did not run: {deployment.no_lava}")
        if as_json:
            typer.echo(lines[-1], err=True)
    show(
        deployment.summary() | {"report": str(report)},
        [*lines, f"Report: {report}"],
        as_json=as_json,
    )
    if deployment.lava and deployment.lava.mismatches:
        raise typer.Exit(1)
