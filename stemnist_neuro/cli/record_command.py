from __future__ import annotations

import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stemnist_neuro.cli import options as opt
from stemnist_neuro.cli import sensor_options as sensor
from stemnist_neuro.cli.output import show
from stemnist_neuro.files import check_free_folder
from stemnist_neuro.progress import printable

if TYPE_CHECKING:
    from stemnist_neuro.experiments.recording import Prompt

logger = logging.getLogger(__name__)


def command(
    out: Annotated[Path, Option(help="The dataset's folder. Samples already there are kept.")],
    port: sensor.Port = sensor.EMULATOR,
    writer: sensor.Writer = "W1",
    characters: sensor.Characters = None,
    repetitions: Annotated[int, Option(help="How often each character is written.")] = 5,
    on_s: Annotated[float, Option(help="The window that is recorded.")] = 2.0,
    off_s: Annotated[float, Option(help="The rest before each window.")] = 1.0,
    break_s: Annotated[float, Option(help="A further rest between repetitions.")] = 10.0,
    attempts: Annotated[int, Option(help="Stop if one sample fails this often.")] = 10,
    baud: sensor.Baud = None,
    array_size: sensor.ArraySize = None,
    marker: sensor.Marker = None,
    rate_hz: sensor.Rate = None,
    stuck_taxel: sensor.StuckTaxels = None,
    timeout_s: sensor.Timeout = None,
    data: sensor.Play = None,
    speed: sensor.Speed = None,
    seed: opt.Seed = 0,
    as_json: opt.Json = False,
) -> None:
    """Record cued characters from a sensor, in the official layout."""
    check_free_folder(out, overwrite=True)
    from rich.console import Console

    from stemnist_neuro.datasets.recordings import STEMNIST_CLASSES
    from stemnist_neuro.experiments.recording import Protocol, record
    from stemnist_neuro.hardware.sensor.port import SensorError, SerialSensor

    settings = sensor.to_settings(
        baud, array_size, marker, rate_hz, stuck_taxel, timeout_s, data=data
    )
    names = sensor.to_characters(characters) or list(STEMNIST_CLASSES)
    protocol = Protocol(writer, names, repetitions, on_s, off_s, break_s, attempts)
    resume = f"Every finished recording is kept in {out}; the same command resumes"
    with ExitStack() as stack:
        port = stack.enter_context(
            sensor.port_or_emulator(port, settings, data, speed, names, seed=seed)
        )
        skin = stack.enter_context(SerialSensor(port, settings))
        cues, console = _PlainCues().update, Console(stderr=True)
        if console.is_interactive:
            from stemnist_neuro.reporting.terminal import RecordView, screen

            cues = RecordView(stack.enter_context(screen(console)), skin, protocol).update
        try:
            sitting = record(skin, out, protocol, cues)
        except SensorError as error:
            raise SensorError(f"{error}. {resume}") from error
        except KeyboardInterrupt:
            logger.info("%s", printable(resume))
            raise

    kind = "simulated " * skin.simulated
    facts = {
        "samples": sitting.already_there + sitting.recorded,
        "recorded": sitting.recorded,
        "already_there": sitting.already_there,
        "retakes": sum(sitting.retakes.values()),
        "retakes_by_cause": sitting.retakes,
        "simulated": skin.simulated,
        "rate_hz": skin.measured_rate_hz,
        **vars(skin.counts),
    }
    line = (
        "{recorded:,} {kind}samples recorded, {already_there:,} already there, {retakes:,} "
        "windows asked for again, {lost_frames:,} frames lost"
    ).format(kind=kind, **facts)
    show(facts, [line, f"Files: {out}"], as_json=as_json)


class _PlainCues:
    """A line per cue, where standard error is not a terminal."""

    phase = ""

    def update(self, prompt: Prompt) -> None:
        if prompt.phase == self.phase:
            return
        self.phase, name = prompt.phase, prompt.name
        if prompt.phase == "write":
            logger.info("WRITE %s", name.class_name)
        else:
            again = f" again, as {prompt.again}" if prompt.again else ""
            logger.info("Get ready for %s (%s)%s", name.class_name, name.sample_id, again)
