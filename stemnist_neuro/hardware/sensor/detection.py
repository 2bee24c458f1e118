"""Find where a character starts and ends, and cut it to look like a cued recording."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from stemnist_neuro.datasets.limits import MAX_ARRAY_CELLS
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.hardware.sensor.parser import Frame
from stemnist_neuro.hardware.sensor.settings import SensorSettings

#: A touch that has not ended after this many windows is cut there.
MAX_WINDOWS = 3


@dataclass(frozen=True)
class Detection:
    """When writing starts and stops. Changes, not levels, decide, so drift and creep do not count.

    Attributes
    ----------
    contact
        A frame has contact if some taxel changed by more than this. The paper's noise floor.
    gap_s
        A character ends after this long with no contact; a shorter pause is a pen lift.
    min_frames
        A touch with fewer frames of contact is a blip, and is counted but not classified.
    """

    contact: float = 4.0
    gap_s: float = 0.7
    min_frames: int = 3

    def __post_init__(self) -> None:
        require(0 <= self.contact < 255, f"contact must be 0 to 254, got {self.contact}")
        require(0 < self.gap_s <= 60, f"the gap must be above 0 and up to 60 s, got {self.gap_s}")
        require(self.min_frames >= 1, f"min_frames must be at least 1, got {self.min_frames}")


DEFAULT_DETECTION = Detection()


@dataclass
class Touch:
    """One character so far. ``first`` and ``last`` number the first and last frame of contact.

    Attributes
    ----------
    differences
        int16 [frames, taxels] from ``first`` on, valid up to ``seen``; zero for lost frames.
    idle
        Differences from before the touch, which fill the rest of its window with real noise.
    cut
        Whether it ended because it ran too long or the stream stopped.
    """

    first: int
    last: int
    seen: int
    differences: Array
    idle: Array
    contacts: int = 0
    lost_frames: int = 0
    finished: bool = False
    cut: bool = False

    def in_window(self, frames: int, onset: int) -> Array:
        """The differences of a window of ``frames``, with first contact near frame ``onset``.

        A touch that is longer than the window is returned whole.
        """
        length = self.last - self.first + 1
        total = max(frames - 1, length)
        lead = min(max(onset - 1, 0), (total - length) * 2 // 3)
        own = self.differences[: min(self.seen - self.first + 1, total - lead)]
        return np.concatenate([self.idle[:lead], own, self.idle[lead : total - len(own)]])


class TouchDetector:
    """Takes frames in order. Its memory is a few windows, however long it runs."""

    def __init__(self, settings: SensorSettings, detection: Detection, window_frames: int) -> None:
        self.detection, self.blips = detection, 0
        self._gap_frames = max(settings.frames_in(detection.gap_s), 1)
        self._max_frames = MAX_WINDOWS * window_frames
        taxels = math.prod(settings.array_size)
        require(
            0 < self._max_frames * taxels <= MAX_ARRAY_CELLS,
            f"a window of {window_frames:,} frames of {taxels:,} taxels must hold 1 to "
            f"{MAX_ARRAY_CELLS // MAX_WINDOWS:,} values",
        )
        self._idle = np.zeros((window_frames, taxels), np.int16)
        self._idle_seen = 0
        self._before: Array | None = None
        self._touch: Touch | None = None

    def push(self, frame: Frame) -> Touch | None:
        """Return the touch that this frame ended or added contact to, if any."""
        now = frame.pressure.ravel().astype(np.int16)
        difference = now - (now if self._before is None else self._before)
        self._before = now
        has_contact = np.abs(difference).max() > self.detection.contact

        ended, touch = None, self._touch
        if touch:
            touch.lost_frames += frame.lost_before
            if frame.number - touch.last > self._gap_frames:
                ended = self._end(cut=False)
            elif frame.number - touch.first >= self._max_frames:
                ended = self._end(cut=True)
        if not self._touch and has_contact:
            self._touch = self._begin(frame)
        if not (touch := self._touch):
            self._idle[self._idle_seen % len(self._idle)] = difference
            self._idle_seen += 1
            return ended

        touch.differences[frame.number - touch.first] = difference
        touch.seen = frame.number
        if has_contact:
            touch.last, touch.contacts = frame.number, touch.contacts + 1
        return ended or (touch if has_contact and self._counts(touch) else None)

    def finish(self) -> Touch | None:
        """The stream is over: return the touch in progress, if any."""
        return self._end(cut=True)

    def _begin(self, frame: Frame) -> Touch:
        number, idle = frame.number, self._idle
        return Touch(
            *(number, number, number),
            differences=np.zeros((self._max_frames, idle.shape[1]), np.int16),
            idle=np.resize(idle[: self._idle_seen], idle.shape),
            lost_frames=frame.lost_before,
        )

    def _end(self, *, cut: bool) -> Touch | None:
        touch, self._touch = self._touch, None
        if touch and self._counts(touch):
            touch.finished, touch.cut = True, cut
            return touch
        self.blips += touch is not None
        return None

    def _counts(self, touch: Touch) -> bool:
        return touch.contacts >= self.detection.min_frames
