"""How a host recognises our emulator and tells it what to write. A real sensor is sent nothing.

The emulator states its flags in the pseudo-terminal's window size, which a serial line does not
use, so the bytes on the line are exactly a sensor's. The host sends one JSON line per cue.
"""

from __future__ import annotations

import enum
import json
import struct
import sys
from typing import NamedTuple

from stemnist_neuro.datasets.layout import SampleName

if sys.platform != "win32":
    import fcntl
    import termios

_WINDOW_SIZE = struct.Struct("4H")
_SIGNATURE = (0x5354, 0x0F01)  # "ST", the marker, and the version of this exchange.


class Flags(enum.IntFlag):
    EMULATED = 1
    SIMULATED = 2
    FINISHED = 4


class Cue(NamedTuple):
    """Write this sample, starting at frame number ``start``, for ``frames`` frames."""

    name: SampleName
    start: int
    frames: int

    def to_line(self) -> bytes:
        name = self.name
        fields = [name.writer, name.class_name, name.repetition, self.start, self.frames]
        return json.dumps(fields).encode() + b"\n"

    @classmethod
    def from_line(cls, line: bytes) -> Cue | None:
        """None for anything else that a host may send."""
        try:
            writer, class_name, repetition, start, frames = json.loads(line)
            return cls(SampleName.of(writer, class_name, repetition), int(start), int(frames))
        except (ValueError, TypeError, AttributeError):
            return None


def write_flags(descriptor: int, flags: Flags) -> None:
    fcntl.ioctl(descriptor, termios.TIOCSWINSZ, _WINDOW_SIZE.pack(0, flags, *_SIGNATURE))


def read_flags(descriptor: int | None) -> Flags:
    """No flags, unless our emulator is at the other end."""
    if descriptor is None:
        return Flags(0)
    _, flags, *signature = _WINDOW_SIZE.unpack(
        fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(_WINDOW_SIZE.size))
    )
    return Flags(flags if tuple(signature) == _SIGNATURE else 0)
