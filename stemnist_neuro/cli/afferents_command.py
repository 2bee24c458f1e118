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
    from stemnist_neuro import Afferents, load_recordings
    from stemnist_neuro.experiments.afferents import write_afferent_files
    from stemnist_neuro.reporting.afferent_plots import afferents_figure
    from stemnist_neuro.reporting.figures import save_figure

    names = [name.strip().upper() for name in populations.split(",")]
    afferents = Afferents.named(*names, pitch_mm=pitch_mm, mm_per_unit=mm_per_unit, noise=noise)
    source = load_recordings(data, **opt.read_options(None, array_size, duration_s))
    shown = source.index_of(sample) if sample else 0
    with new_folder(out, overwrite=overwrite) as scratch:
        options = {"seed": seed, "mode": mode, "workers": workers}
        made = write_afferent_files(data, source, afferents, scratch, drive, shown, **options)
        save_figure(afferents_figure(made.shown, names), scratch / FIGURE_FILE)
    if "RA2" in names:
        logger.info("RA2 is tuned to about 300 Hz; slower data gives it only artefacts of sampling")
    result = {
        "data": source.origin,
        "samples": made.samples,
        "drive": made.drive,
        "spikes": made.spikes,
        "plot": str(out / FIGURE_FILE),
    }
    lines = [
        f"Spikes in {made.samples:,} samples, driven by {made.drive} ({source.origin})",
        *table(list(made.spikes.items())),
        f"Files: {out}; plot: {out / FIGURE_FILE}",
    ]
    show(result, lines, as_json=as_json)
