import logging
from contextlib import ExitStack, closing
from typing import Annotated, Literal

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli import sensor_options as sensor
from stemnist_neuro.cli.output import show
from stemnist_neuro.errors import require
from stemnist_neuro.progress import printable

logger = logging.getLogger(__name__)


def command(
    folder: opt.RunFolder,
    port: sensor.Port = sensor.EMULATOR,
    backend: Annotated[
        Literal["integer", "lava", "lava-fused"],
        Option(help="lava, the stock processes, predicts only when a character has ended."),
    ] = "integer",
    limit: Annotated[int | None, Option(min=1, help="Stop after this many characters.")] = None,
    gap_s: Annotated[float, Option(help="A pause this long ends a character.")] = 0.7,
    contact: Annotated[float, Option(help="A larger change in a taxel is a touch.")] = 4.0,
    threshold: Annotated[
        str | None, Option(help="Encode with this rule. Default: the one the run was trained on.")
    ] = None,
    baud: sensor.Baud = None,
    array_size: sensor.ArraySize = None,
    marker: sensor.Marker = None,
    rate_hz: sensor.Rate = None,
    stuck_taxel: sensor.StuckTaxels = None,
    timeout_s: sensor.Timeout = None,
    data: sensor.Play = None,
    characters: Annotated[
        str | None, Option(help="What the emulator writes, such as HELLO. Default: all it has.")
    ] = None,
    writer: sensor.Writer = "W1",
    speed: sensor.Speed = None,
    seed: opt.Seed = 0,
    as_json: Annotated[bool, Option("--json", help="Print one JSON line per character.")] = False,
) -> None:
    """Recognise characters from a sensor as they are written."""
    require(
        characters is None or port == sensor.EMULATOR,
        f"--characters steers the built-in emulator, and does not apply to {port}",
    )
    from rich.console import Console

    from stemnist_neuro.datasets.recordings import STEMNIST_CLASSES
    from stemnist_neuro.experiments.live import follow
    from stemnist_neuro.hardware.sensor.detection import Detection
    from stemnist_neuro.hardware.sensor.listener import array_size_of
    from stemnist_neuro.networks.run import Run
    from stemnist_neuro.reporting.terminal import LiveView, screen

    run, detection = Run.load(folder), Detection(contact, gap_s)
    settings = sensor.to_settings(
        *(baud, array_size, marker, rate_hz, stuck_taxel, timeout_s),
        data=data,
        defaults={"array_size": array_size_of(run)},
    )
    names = sensor.to_characters(characters)
    if names is None and data in (None, "simulated"):
        names = [name for name in run.classes if name in STEMNIST_CLASSES] or None
    console = Console()
    draws = console.is_interactive and not as_json
    reading, count = None, 0
    with ExitStack() as stack:
        port = stack.enter_context(
            sensor.port_or_emulator(port, settings, data, speed, names, writer=writer, seed=seed)
        )
        options = {"detection": detection, "running": draws, **opt.read_options(threshold)}
        updates = stack.enter_context(closing(follow(run, port, settings, backend, **options)))
        title = f"{run.model} on {backend}, from {port}; Ctrl-C stops"
        view = LiveView(stack.enter_context(screen(console)), title) if draws else None
        for reading, prediction in updates:
            if view:
                view.update(reading, prediction)
            if not (prediction and prediction.character.finished):
                continue
            if not view:
                facts = prediction.to_json()
                notes = [f"{facts['lost_frames']} frames lost"] * bool(facts["lost_frames"])
                notes += [flag for flag in ("cut", "squeezed") if facts[flag]]
                line = "  ".join([prediction.name, f"at {facts['start_s']:.2f} s", *notes])
                show(facts, [line], as_json=as_json)
            if (count := count + 1) == limit:
                break
    if reading and not draws:
        counts = reading.counts
        logger.info(
            "%s: %d characters and %d blips in %d frames; %d frames lost",
            *(printable(port), count, reading.blips, counts.frames, counts.lost_frames),
        )
