import logging
from typing import Annotated

from typer import Argument, Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli import sensor_options as sensor
from stemnist_neuro.cli.output import show
from stemnist_neuro.errors import require
from stemnist_neuro.progress import printable

logger = logging.getLogger(__name__)


def command(
    path: Annotated[str | None, Argument(metavar="[DATA]", help="The same as --data.")] = None,
    data: sensor.Play = None,
    characters: sensor.Characters = None,
    writer: sensor.Writer = "W1",
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    speed: sensor.Speed = None,
    off_s: Annotated[float, Option(help="The rest before each recording.")] = 1.0,
    drop: Annotated[float, Option(help="Fault: the chance that a frame loses bytes.")] = 0.0,
    insert: Annotated[float, Option(help="Fault: the chance that a frame gains bytes.")] = 0.0,
    stuck_taxel: sensor.StuckTaxels = None,
    unplug_after_s: Annotated[float | None, Option(help="Fault: the port vanishes.")] = None,
    silent_after_s: Annotated[float | None, Option(help="Fault: the bytes stop.")] = None,
    baud: sensor.Baud = None,
    array_size: sensor.ArraySize = None,
    marker: sensor.Marker = None,
    rate_hz: sensor.Rate = None,
    seed: opt.Seed = 0,
    as_json: opt.Json = False,
) -> None:
    """Act as a sensor on a pseudo-terminal, and print its port."""
    require(path is None or data is None, "give the data once, with or without --data")
    from stemnist_neuro.hardware.sensor.emulator import Emulator
    from stemnist_neuro.hardware.sensor.faults import Faults
    from stemnist_neuro.hardware.sensor.playlist import Playlist

    data = path or data or "simulated"
    settings = sensor.to_settings(baud, array_size, marker, rate_hz, stuck_taxel, data=data)
    playlist = Playlist.open(
        data, sensor.to_characters(characters), settings=settings, writer=writer, seed=seed
    )
    emulator = Emulator(
        playlist,
        settings,
        faults=Faults(drop, insert, unplug_after_s, silent_after_s, seed),
        speed=1.0 if speed is None else speed,
        off_s=off_s,
        loop=loop,
        on_play=lambda name: logger.info("Playing %s", printable(name.sample_id)),
    )
    with emulator:
        if reason := settings.why_too_slow():
            logger.warning("%s", reason)
        facts = {
            "port": emulator.port,
            "recordings": len(playlist.names),
            "array_size": settings.array_size,
            "rate_hz": min(settings.rate_hz, settings.line_rate_hz),
            "baud": settings.baud,
        }
        show(facts, [emulator.port], as_json=as_json)
        logger.info("Waiting for a program to open the port; Ctrl-C stops")
        emulator.wait()
