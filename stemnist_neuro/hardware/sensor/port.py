"""A skin on a serial port or any pyserial URL."""

from __future__ import annotations

import logging
import os
import sys
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import serial

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array
from stemnist_neuro.hardware.sensor.control import Cue, Flags, read_flags
from stemnist_neuro.hardware.sensor.parser import Counts, Frame, FrameParser
from stemnist_neuro.hardware.sensor.settings import DEFAULT_SETTINGS, SensorSettings

if sys.platform == "win32":
    _PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)

#: A measured rate within this share of the requested one counts as that rate.
RATE_TOLERANCE = 0.05

_POLL_S = 0.05
_RATE_WINDOW_S = 2.0
_MAX_READ_BYTES = 2**16

logger = logging.getLogger(__name__)


class SensorError(InputError):
    """The port cannot be opened, was unplugged, or gives no good frames."""


class RateMeter:
    """Frames per second over the last ``window_s``, from the times at which frames arrived."""

    def __init__(self, window_s: float = _RATE_WINDOW_S) -> None:
        self.window_s = window_s
        self._arrivals: deque[tuple[float, int]] = deque()

    def add(self, time_s: float, number: int) -> None:
        arrivals = self._arrivals
        arrivals.append((time_s, number))
        while len(arrivals) > 2 and time_s - arrivals[1][0] >= self.window_s:
            arrivals.popleft()

    @property
    def span_s(self) -> float:
        return self._arrivals[-1][0] - self._arrivals[0][0] if self._arrivals else 0.0

    @property
    def rate_hz(self) -> float | None:
        """None until frames have arrived at two different times."""
        if not self.span_s:
            return None
        times, numbers = np.array(self._arrivals).T
        # A busy host reads late but never early, so take the promptest read of each end.
        lag = times - numbers * self.span_s / (numbers[-1] - numbers[0])
        part = max(len(lag) // 4, 1)
        first, last = lag[:part].argmin(), len(lag) - part + lag[-part:].argmin()
        return float((numbers[last] - numbers[first]) / (times[last] - times[first]))


class SerialSensor:
    """An open port. Iterate over it for :class:`Frame` tuples, or call :meth:`read`.

    Parameters
    ----------
    port
        A device such as ``/dev/ttyUSB0`` or ``COM3``, or a pyserial URL.
    settings, **changes
        A :class:`SensorSettings`, and any of its fields by name.

    Attributes
    ----------
    received_s
        ``time.perf_counter()`` when the latest bytes were read.

    Raises
    ------
    SensorError
        While reading, after every good frame has been handed over.
    """

    def __init__(
        self, port: str, settings: SensorSettings = DEFAULT_SETTINGS, **changes: Any
    ) -> None:
        self.port = os.fspath(port)
        self.settings = settings = SensorSettings(**vars(settings) | changes)
        self.parser, self.meter = FrameParser(settings), RateMeter()
        self.received_s = time.perf_counter()
        self._rate_checked = False
        try:
            self._serial = serial.serial_for_url(
                self.port, baudrate=settings.baud, timeout=_POLL_S, exclusive=True
            )
            # Of the URL handlers, none has a descriptor, and only some count their waiting bytes.
            self._descriptor = getattr(self._serial, "fd", None)
            self._flags = read_flags(self._descriptor)
        except (*_PORT_ERRORS, ValueError, KeyError, TypeError) as error:
            raise SensorError(f"{self.port}: cannot be opened ({_cause(error)})") from error
        if reason := settings.why_too_slow():
            logger.warning(
                "%s: unless it is a USB device that ignores the baud rate, %s", port, reason
            )
        self._frames = self._receive()

    def __enter__(self) -> SerialSensor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._serial.close()

    def __iter__(self) -> Iterator[Frame]:
        """Only an emulator's stream has an end. A second loop goes on where the first stopped."""
        return self._frames

    def read(self, frames: int) -> Array:
        """The next good frames, uint8 [frames, rows, columns]. ``counts`` tells of any gaps."""
        pressure = [frame.pressure for frame in islice(self, frames)]
        require(
            len(pressure) == frames,
            f"{self.port}: the stream ended after {len(pressure)} of {frames} frames",
        )
        return np.array(pressure, np.uint8).reshape(frames, *self.settings.array_size)

    @property
    def counts(self) -> Counts:
        return self.parser.counts

    @property
    def measured_rate_hz(self) -> float | None:
        """Frames sent per second, lost ones included, over the last two seconds."""
        return self.meter.rate_hz

    @property
    def simulated(self) -> bool:
        """Whether this is the emulator, playing simulated handwriting."""
        return Flags.SIMULATED in self._flags

    def cue(self, cue: Cue) -> None:
        """Tell the emulator what a person would be asked to write. Nothing else is written to."""
        self._tell_emulator(cue.to_line())

    def why_off_rate(self, measured_hz: float) -> str:
        """What a measured rate that is not the requested one means, and the cure."""
        return (
            f"{self.port} delivers {measured_hz:.1f} frames/s, not {self.settings.rate_hz:g}: "
            + (self.settings.why_too_slow() or "set --rate-hz to the sensor's own rate")
        )

    def _tell_emulator(self, line: bytes) -> None:
        if self._flags:
            try:
                self._serial.write(line)
            except _PORT_ERRORS:
                return  # The next read reports it, after the frames that are still held.

    def _receive(self) -> Iterator[Frame]:
        self._tell_emulator(b"\n")
        waited_s, unframed_bytes = 0.0, 0
        while waited_s < self.settings.timeout_s:
            began_s = time.perf_counter()
            try:
                data, after_pause = self._read_available()
                finished = not data and Flags.FINISHED in read_flags(self._descriptor)
                if finished and not self._serial.in_waiting:
                    yield from self.parser.finish()
                    return
            except _PORT_ERRORS as error:
                yield from self.parser.finish()
                raise SensorError(
                    f"{self.port}: was unplugged or closed after {self.counts.frames:,} frames; "
                    "check the cable, and that no other program reads the port"
                ) from error
            self.received_s = time.perf_counter()
            if frames := self.parser.feed(data, after_pause=after_pause):
                waited_s, unframed_bytes = 0.0, 0
                self._measure(frames[-1].number)
                yield from frames
            else:
                # Time in which this process was suspended is not the sensor's silence.
                waited_s += min(time.perf_counter() - began_s, 2 * _POLL_S)
                unframed_bytes += len(data)
        yield from self.parser.finish()
        raise SensorError(f"{self.port}: {self._why_no_frames(unframed_bytes)}")

    def _read_available(self) -> tuple[bytes, bool]:
        """Whatever has arrived, and whether we had to wait for it.

        pyserial drops what a ``read`` has gathered if the port fails before the count is full, so
        never ask for more than is there.
        """
        waiting = self._serial.in_waiting
        data = self._serial.read(min(waiting, _MAX_READ_BYTES) or 1)
        if waiting == 1 and self._descriptor is None:
            # A socket says only that something waits. With no timeout, a read takes just that.
            self._serial.timeout = 0
            data += self._serial.read(_MAX_READ_BYTES)
            self._serial.timeout = _POLL_S
        return data, not waiting

    def _measure(self, number: int) -> None:
        self.meter.add(self.received_s, number)
        if self._rate_checked or self.meter.span_s < _RATE_WINDOW_S:
            return
        self._rate_checked = True
        measured, requested = self.meter.rate_hz or 0.0, self.settings.rate_hz
        too_slow = measured < (1 - RATE_TOLERANCE) * requested
        if too_slow and self.settings.why_too_slow():
            raise SensorError(self.why_off_rate(measured))
        # The emulator may be asked to play faster than life.
        if too_slow or (measured > (1 + RATE_TOLERANCE) * requested and not self._flags):
            logger.warning("%s", self.why_off_rate(measured))

    def _why_no_frames(self, unframed_bytes: int) -> str:
        settings, rivals = self.settings, self.parser.rivals
        marker, (rows, columns) = f"0x{settings.marker:02X}", settings.array_size
        if unframed_bytes < 3 * settings.frame_bytes:
            return (
                f"silent for {settings.timeout_s:g} s after {self.counts.frames:,} frames; check "
                "that the sensor is powered and streaming, or raise --timeout-s"
            )
        if len(rivals) > 1 and len(rivals[0]) > 3:
            return (
                f"{len(rivals[0])} taxels stay at the marker's value {marker}, so frames cannot be "
                "aligned; name them with --stuck-taxel, or have the sensor use another --marker"
            )
        if len(rivals) > 1:
            choices = " or ".join("+".join(map(str, taxels)) for taxels in sorted(rivals))
            return (
                f"taxel {choices} is stuck at the marker's value {marker}, and the bytes cannot "
                "show which; name it with --stuck-taxel"
            )
        return (
            f"sent {unframed_bytes:,} bytes in {settings.timeout_s:g} s but no {rows}x{columns} "
            f"frame that starts with {marker}; check --baud, --array-size and --marker"
        )


def _cause(error: Exception) -> str:
    number = getattr(error, "errno", None)
    if isinstance(error.__context__, BlockingIOError):
        return "another program is using it"
    return os.strerror(number) if isinstance(number, int) and number > 0 else str(error)
