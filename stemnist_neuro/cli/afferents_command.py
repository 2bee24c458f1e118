import logging
from typing import Annotated, Literal

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli.output import show, table
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.files import check_free_folder, new_folder

FIGURE_FILE = "responses.png"

logger = logging.getLogger(__name__)


def command(
    data: opt.DataArgument,
    out: opt.OutFolder,
    populations: Annotated[str, Option(help="Between commas.")] = "SA1,RA1,SA2,RA2",
    drive: Annotated[
        Literal["pressure", "events"] | None,
        Option(help="Default: pressure where the data has raw files."),
    ] = None,
    pitch_mm: Annotated[float, Option(help="The distance between taxels.")] = 9.4,
    mm_per_unit: Annotated[float, Option(help="Indentation per unit of pressure.")] = 0.01,
    noise: Annotated[float, Option(help="Membrane noise; 1 is each population's own.")] = 0.0,
    sample: opt.Sample = None,
    seed: opt.Seed = DEFAULT_SEED,
    mode: opt.BrianMode = "auto",
    workers: opt.Workers = None,
    array_size: opt.ArraySize = None,
    duration_s: opt.Duration = None,
    overwrite: opt.Overwrite = False,
    as_json: opt.Json = False,
) -> None:
    """Simulate SA1, RA1, SA2 and RA2 afferents in Brian2; write their spikes and plot a sample."""
    check_free_folder(out, overwrite=overwrite)
    import numpy as np

    from stemnist_neuro import Afferents, load_recordings
    from stemnist_neuro.experiments.afferents import encode_with_afferents, write_afferent_files
    from stemnist_neuro.reporting.afferent_plots import afferents_figure
    from stemnist_neuro.reporting.figures import save_figure

    names = [name.strip().upper() for name in populations.split(",")]
    afferents = Afferents.named(*names, pitch_mm=pitch_mm, mm_per_unit=mm_per_unit, noise=noise)
    source = load_recordings(data, **opt.read_options(None, array_size, duration_s))
    shown = str(source.sample_ids[source.index_of(sample) if sample else 0])
    responses, driven_by, step_rate_hz = encode_with_afferents(
        data, source, afferents, drive, seed=seed, mode=mode, workers=workers
    )
    with new_folder(out, overwrite=overwrite) as scratch:
        write_afferent_files(responses, step_rate_hz, scratch)
        drawn = afferents_figure(responses, responses.index_of(shown), names)
        save_figure(drawn, scratch / FIGURE_FILE)
    if "RA2" in names:
        logger.info("RA2 is tuned to about 300 Hz; slower data gives it only artefacts of sampling")
    population = responses.batch.events["y"] // source.sensor_size[1]
    spikes = dict(zip(names, np.bincount(population, minlength=len(names)).tolist(), strict=True))
    result = {
        "data": source.origin,
        "samples": len(responses),
        "drive": driven_by,
        "spikes": spikes,
    }
    lines = [
        f"Spikes in {len(responses):,} samples, driven by {driven_by} ({source.origin})",
        *table(list(spikes.items())),
        f"Files: {out}; plot: {out / FIGURE_FILE}",
    ]
    show(result | {"plot": str(out / FIGURE_FILE)}, lines, as_json=as_json)
