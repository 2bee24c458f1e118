"""A skin in software: plays recordings into a pseudo-terminal, which pyserial opens as a port."""

from __future__ import annotations

import math
import os
import select
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from stemnist_neuro.datasets.layout import SampleName
from stemnist_neuro.encoding import PAPER_THRESHOLD
from stemnist_neuro.errors import UnavailableError, require
from stemnist_neuro.events import Array
from stemnist_neuro.hardware.sensor.control import Cue, Flags, write_flags
from stemnist_neuro.hardware.sensor.faults import NO_FAULTS, Faults
from stemnist_neuro.hardware.sensor.parser import to_bytes
from stemnist_neuro.hardware.sensor.playlist import Playlist
from stemnist_neuro.hardware.sensor.port import SensorError
from stemnist_neuro.hardware.sensor.settings import DEFAULT_SETTINGS, SensorSettings

_POLL_S = 0.02
#: pyserial empties the input as it opens a port, so a host that says nothing gets this long.
_SETTLE_S = 0.25
#: Closing a pseudo-terminal discards what the host has not read yet.
_LINGER_S = 10.0


class _HostLeft(Exception):
    """The host closed the port, or the emulator was told to stop."""


class _Unplugged(Exception):
    """The fault of that name."""


class Emulator:
    """Use it in a ``with`` block, and open ``port``. It starts afresh for each host that does.

    Parameters
    ----------
    playlist
        Simulated handwriting by default.
    settings
        The layout and rate to send. A baud rate that is too low slows the frames, as on a wire,
        and ``stuck_taxels`` read the marker's value.
    speed
        A multiple of real time; ``math.inf`` sends as fast as the host reads.
    off_s
        The rest before each recording.
    on_play
        Called from the emulator's thread with the name of each recording as it starts.
    """

    def __init__(
        self,
        playlist: Playlist | None = None,
        settings: SensorSettings = DEFAULT_SETTINGS,
        *,
        faults: Faults = NO_FAULTS,
        speed: float = 1.0,
        off_s: float = 1.0,
        loop: bool = False,
        on_play: Callable[[SampleName], None] = lambda name: None,
    ) -> None:
        if sys.platform == "win32":
            raise UnavailableError("the emulator needs a pseudo-terminal; on Windows, use WSL")
        import tty

        require(speed >= 0.01, f"the speed must be at least 0.01, got {speed}")
        require(0 <= off_s <= 60, f"the rest must last 0 to 60 s, got {off_s}")
        self.playlist = playlist or Playlist.open(settings=settings)
        self.settings, self.faults, self.speed = settings, faults, speed
        self.off_s, self.loop, self.on_play = off_s, loop, on_play
        first = self.playlist.names[0]
        self._first_rest = _quiet_frames(self._load(first))
        self._flags = Flags.EMULATED | Flags.SIMULATED * self.playlist.load(first).simulated
        self._master, slave = os.openpty()
        tty.setraw(slave)
        self.port = os.ttyname(slave)
        # With our end of the slave closed, the master reports a hang-up until a host opens it.
        os.close(slave)
        os.set_blocking(self._master, False)
        write_flags(self._master, Flags(self._flags))
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)
        self._error: Exception | None = None

    def __enter__(self) -> Emulator:
        self._thread.start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._stop.set()
        self._thread.join()
        # A host sees only an unplugged port when the emulator fails, so give the real cause.
        if self._error and (error is None or isinstance(error, SensorError)):
            raise self._error

    def wait(self) -> None:
        """Return once the whole playlist has been read, or the port has been unplugged."""
        while self._thread.is_alive():
            self._thread.join(0.1)

    def _serve(self) -> None:
        finished = False
        try:
            while not (finished or self._stop.wait(_POLL_S)):
                with suppress(_HostLeft):
                    self._play_to_host()
                    finished = True
                    write_flags(self._master, Flags(self._flags | Flags.FINISHED))
                    self._sleep(_LINGER_S)
        except _Unplugged:
            pass
        except Exception as error:  # Raised again in the caller's thread.
            self._error = error
        finally:
            os.close(self._master)

    def _play_to_host(self) -> None:
        self._cues: deque[Cue] = deque()
        self._heard = b""
        self._poll(_SETTLE_S)
        self._sent, self._due_s = 0, time.perf_counter()
        self._rest, self._rng = self._first_rest, np.random.default_rng(self.faults.seed)
        rest_frames = self.settings.frames_in(self.off_s)
        for name in self.playlist.order(loop=self.loop):
            if self._cues:
                break
            self._play(name, self._load(name), self._sent + rest_frames)
        if not self._cues:
            self._send(np.resize(self._rest, (rest_frames, *self.settings.array_size)), self.speed)
            return
        while True:
            while not self._cues:
                # Never faster than life here, so that the host has time to send its next cue.
                self._send(self._rest[self._sent % len(self._rest)][None], min(self.speed, 1))
            cue = self._cues.popleft()
            name = self.playlist.find(cue.name)
            self._play(name, self._load(name)[: cue.frames], cue.start)

    def _play(self, name: SampleName, frames: Array, start: int) -> None:
        """Rest until frame ``start``, with the recording's own noise, and then play it."""
        rest, count = _quiet_frames(frames), max(start - self._sent, 0)
        # Sittings differ in their resting level, and a sudden step would look like a touch.
        drift = np.linspace(self._rest.mean(axis=0) - rest.mean(axis=0), 0, count)
        lead_in = np.resize(rest, drift.shape) + np.rint(drift)
        self._send(lead_in.clip(0, 255).astype(np.uint8), self.speed)
        self._rest = rest
        self.on_play(name)
        self._send(frames, self.speed)

    def _load(self, name: SampleName) -> Array:
        pressure, settings = self.playlist.load(name), self.settings
        require(
            (pressure.array_size, pressure.rate_hz) == (settings.array_size, settings.rate_hz),
            "{} is {}x{} at {:g} Hz, and the port is set to {}x{} at {:g} Hz; see --array-size "
            "and --rate-hz".format(
                name.sample_id,
                *(*pressure.array_size, pressure.rate_hz, *settings.array_size, settings.rate_hz),
            ),
        )
        with np.errstate(invalid="ignore"):
            frames = pressure.frames.astype(np.uint8)
        require(
            np.array_equal(frames, pressure.frames),
            f"{name.sample_id}: a frame carries whole numbers from 0 to 255, and it holds others",
        )
        return frames

    def _send(self, frames: Array, speed: float) -> None:
        if not len(frames):
            return
        settings, faults = self.settings, self.faults
        wire = bytearray(to_bytes(frames, settings.marker))
        for taxel in settings.stuck_taxels:
            wire[taxel :: settings.frame_bytes] = [settings.marker] * len(frames)
        period_s = 1 / (min(settings.rate_hz, settings.line_rate_hz) * speed)
        for first in range(0, len(wire), settings.frame_bytes):
            elapsed_s = self._sent / settings.rate_hz
            if faults.unplug_after_s is not None and elapsed_s >= faults.unplug_after_s:
                self._sleep(_SETTLE_S)
                raise _Unplugged
            if faults.silent_after_s is not None and elapsed_s >= faults.silent_after_s:
                self._sleep(math.inf)
            # Deadlines add up, so that one late frame does not slow the rate.
            self._due_s = self._due_s + period_s if period_s else time.perf_counter()
            self._sleep(self._due_s - time.perf_counter())
            data = faults.damage(bytes(wire[first : first + settings.frame_bytes]), self._rng)
            while data:
                if self._poll(_POLL_S, select.POLLOUT):
                    with suppress(BlockingIOError):
                        data = data[os.write(self._master, data) :]
            self._sent += 1

    def _sleep(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            time.sleep(min(left, _POLL_S))
            self._poll(0)

    def _poll(self, timeout_s: float, wanted: int = 0) -> bool:
        """Take in cues, notice that the host has gone, and say if the ``wanted`` event came."""
        poller = select.poll()
        poller.register(self._master, select.POLLIN | wanted)
        events = dict(poller.poll(timeout_s * 1000)).get(self._master, 0)
        if events & select.POLLIN:
            with suppress(OSError):
                *lines, self._heard = (self._heard[-4096:] + os.read(self._master, 4096)).split(
                    b"\n"
                )
                self._cues.extend(filter(None, map(Cue.from_line, lines)))
        if events & select.POLLHUP or self._stop.is_set():
            raise _HostLeft
        return bool(events & wanted)


def _quiet_frames(frames: Array) -> Array:
    """The recording's frames with no touch, or else its median frame."""
    median = np.sort(frames[:: max(len(frames) // 32, 1)], axis=0)
    median = median[len(median) // 2]
    # Half the floor, so that no two of them differ by enough to count as a touch.
    quiet = (np.abs(frames.astype(np.int16) - median) <= PAPER_THRESHOLD.floor / 2).all(axis=(1, 2))
    return frames[quiet] if quiet.any() else median[None]
