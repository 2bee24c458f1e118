"""The options that ``emulate``, ``record`` and ``live`` share."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from stemnist_neuro.cli.options import read_options
from stemnist_neuro.errors import InputError, require

if TYPE_CHECKING:
    from stemnist_neuro.hardware.sensor.settings import SensorSettings

EMULATOR = "emulator"

Port = Annotated[
    str,
    Option(
        "--port", help="A device such as /dev/ttyUSB0, a pyserial URL, or the built-in emulator."
    ),
]
Baud = Annotated[int | None, Option("--baud", help="Default: 921600.")]
ArraySize = Annotated[
    str | None, Option("--array-size", help="ROWSxCOLUMNS. Default: the run's or files', or 16x16.")
]
Marker = Annotated[
    str | None, Option("--marker", help="The byte that starts a frame. Default: 0x0F.")
]
Rate = Annotated[
    float | None, Option("--rate-hz", help="Frames per second. Default: the files', or 120.")
]
StuckTaxels = Annotated[
    list[int] | None,
    Option(
        "--stuck-taxel", help="A taxel, from 1, that always reads the marker's value. Repeatable."
    ),
]
Timeout = Annotated[
    float | None, Option("--timeout-s", help="Stop after this long with no good frame. Default: 5.")
]
Play = Annotated[
    str | None,
    Option("--data", help="Raw files for the emulator to play. Default: simulated handwriting."),
]
Speed = Annotated[
    float | None,
    Option("--speed", help="The emulator's pace as a multiple of real time, or inf. Default: 1."),
]
Characters = Annotated[
    str | None,
    Option("--characters", help="Such as ABC12, or names between commas. Default: A-Z and 1-9."),
]
Writer = Annotated[
    str, Option("--writer", help="The writer's name. Each name has its own simulated hand.")
]

logger = logging.getLogger(__name__)


def to_settings(
    baud: int | None,
    array_size: str | None,
    marker: str | None,
    rate_hz: float | None,
    stuck_taxels: list[int] | None,
    timeout_s: float | None = None,
    *,
    data: str | None = None,
    defaults: dict[str, Any] | None = None,
) -> SensorSettings:
    """An option left out comes from ``defaults``, else from the first file of ``data``."""
    from stemnist_neuro.hardware.sensor.playlist import Playlist
    from stemnist_neuro.hardware.sensor.settings import SensorSettings

    chosen: dict[str, Any] = {}
    if data not in (None, "simulated"):
        playlist = Playlist.open(str(data))
        first = playlist.load(playlist.names[0])
        chosen = {"array_size": first.array_size, "rate_hz": first.rate_hz}
    given = {
        "baud": baud,
        "array_size": read_options(array_size=array_size).get("array_size"),
        "marker": None if marker is None else _to_byte(marker),
        # The official files store a whole-number rate as an integer.
        "rate_hz": int(rate_hz) if rate_hz is not None and rate_hz.is_integer() else rate_hz,
        "stuck_taxels": tuple(stuck_taxels or ()),
        "timeout_s": timeout_s,
    }
    chosen |= (defaults or {}) | {name: value for name, value in given.items() if value is not None}
    return SensorSettings(**chosen)


def to_characters(text: str | None) -> list[str] | None:
    if text is None:
        return None
    names = [name for name in map(str.strip, text.split(",") if "," in text else text) if name]
    require(names, "--characters is empty")
    return names


@contextmanager
def port_or_emulator(
    port: str,
    settings: SensorSettings,
    data: str | None,
    speed: float | None,
    characters: list[str] | None = None,
    **simulation: Any,
) -> Iterator[str]:
    """Yield ``port``, or that of an emulator which runs for the length of the block."""
    if port != EMULATOR:
        require(
            data is None and speed is None,
            f"--data and --speed steer the built-in emulator, and do not apply to {port}",
        )
        yield port
        return
    from stemnist_neuro.hardware.sensor.emulator import Emulator
    from stemnist_neuro.hardware.sensor.playlist import Playlist

    playlist = Playlist.open(data or "simulated", characters, settings=settings, **simulation)
    with Emulator(playlist, settings, speed=1.0 if speed is None else speed) as emulator:
        logger.info(
            "No --port was given, so the emulator plays %s", data or "simulated handwriting"
        )
        yield emulator.port


def _to_byte(text: str) -> int:
    try:
        return int(text, 0)
    except ValueError as error:
        raise InputError(f"--marker must be a byte such as 0x0F or 15, got {text!r}") from error
