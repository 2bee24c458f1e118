"""Bytes to frames. There is no checksum and no escaping, so only the markers' spacing is evidence.

Laid out in rows of one frame's length, the stream has a column that always holds the marker. A
taxel that stays at the marker's value makes a second such column, and a slip of just the right
size swaps the two. So the parser follows the whole *pattern* of marker-valued columns.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.hardware.sensor.settings import DEFAULT_SETTINGS, SensorSettings

Columns = frozenset[int]

#: A taxel that holds the marker's value for this many frames counts as stuck.
_STUCK_AFTER = 12
#: The chance per fault that data bytes stand in for every marker that is checked.
_COINCIDENCE = 1e-9
#: This many pauses of the line, nearly all before one column, show that it is the marker.
_PAUSES = 16
_NEARLY_ALL = 14


class Frame(NamedTuple):
    """``pressure`` is uint8 [rows, columns]. ``number`` counts from 0, unread frames included."""

    pressure: Array
    number: int
    lost_before: int


@dataclass
class Counts:
    """What a parser has passed and lost.

    Attributes
    ----------
    lost_frames
        Frames missing between two good ones, worked out from the bytes between them.
    skipped_bytes
        Bytes in no good frame, including those before the first.
    resyncs
        How often the alignment was lost.
    """

    frames: int = 0
    lost_frames: int = 0
    skipped_bytes: int = 0
    resyncs: int = 0


class _NeedsMore(Exception):
    """The verdict depends on bytes that have not arrived."""


class FrameParser:
    """Feed it bytes in pieces of any size; it returns each frame once it is proven aligned.

    A frame passes when the frame before it and the frame after it are whole too, because the
    marker on either side of a damaged frame may be a data byte. A fault thus costs three frames,
    or more where the data is full of the marker's value.

    Attributes
    ----------
    rivals
        While stuck taxels leave the alignment open: the stuck taxels under each possible one.
    """

    def __init__(self, settings: SensorSettings = DEFAULT_SETTINGS) -> None:
        self.settings = settings
        self.counts = Counts()
        self.rivals: list[tuple[int, ...]] = []
        self._length, self._marker = settings.frame_bytes, settings.marker
        self._pattern = Columns([0, *settings.stuck_taxels])
        self._previous = self._pattern
        self._buffer = bytearray()
        self._offset = 0  # Of the buffer in the stream.
        self._pauses: deque[int] = deque(maxlen=_PAUSES)
        self._aligned = self._ended = False
        self._gap_bytes = self._next_number = 0

    @property
    def stuck_taxels(self) -> tuple[int, ...]:
        """The taxels that now stay at the marker's value, numbered from 1."""
        return tuple(sorted(self._pattern - {0}))

    def feed(self, data: bytes, *, after_pause: bool = False) -> list[Frame]:
        """Take more bytes. ``after_pause`` says that the line was idle just before them."""
        if after_pause and data:
            self._pauses.append(self._offset + len(self._buffer))
        self._buffer += data
        frames: list[Frame] = []
        try:
            while self._buffer:
                if not self._aligned:
                    self._align()
                elif count := self._count_good():
                    frames += self._take(count)
                else:
                    self._aligned = False
                    self.counts.resyncs += 1
                    self._skip(1)
        except _NeedsMore:
            pass
        return frames

    def finish(self) -> list[Frame]:
        """The stream is over. If it stopped between frames, that proves the last ones whole."""
        self._ended = True
        frames = self.feed(b"")
        self._ended = self._aligned = False
        self._skip(len(self._buffer))
        self._count_gap()
        return frames

    def _count_good(self) -> int:
        """How many frames at the front are good; 0 if the first is damaged."""
        length, buffer = self._length, self._buffer
        # The usual case, for all rows at once: the known pattern and no other marker value.
        rows = (len(buffer) - 1) // length
        end = rows * length
        if (
            rows >= 2
            and buffer[end] == self._marker
            and buffer.count(self._marker, 0, end) == rows * len(self._pattern)
            and all(buffer[c:end:length].count(self._marker) == rows for c in self._pattern)
        ):
            return rows - 1

        if (own := self._row(0)) is None:
            return 0
        seen = [own]
        for ahead in range(1, _STUCK_AFTER + 1):
            if self._ended and len(buffer) == ahead * length:
                return 1
            if (row := self._row(ahead)) is None:
                return 0
            seen.append(row)
            held = Columns.intersection(*seen[1:])
            if held == self._pattern and ahead >= self._witnesses(seen):
                return 1
        # A slip by d puts a taxel at column 0 and the true marker at column length - d.
        suspects = held if self._pattern <= held else Columns().union(*seen)
        if any(length - column in self._previous for column in suspects):
            return 0
        self._pattern = held
        return 1

    def _align(self) -> None:
        """Skip to the next marker-valued byte, and either lock on to it or skip that too."""
        found = self._buffer.find(self._marker)
        self._skip(len(self._buffer) if found < 0 else found)
        if found < 0:
            return
        rows: list[Columns] = []
        pattern = self._lasting_pattern(rows)
        if pattern is None:
            self._skip(1)
            return
        best = self._best_columns(pattern)
        if best != [0]:
            self.rivals = [tuple(sorted(self._shift(pattern, c) - {0})) for c in best[:4]]
            self._skip(best[0] if len(best) == 1 else self._length)
            return
        self._aligned, self._pattern, self._previous, self.rivals = True, pattern, pattern, []
        # The first markers after skipped bytes may be data bytes from before the slip.
        if self._offset:
            self._skip(min(self._witnesses(rows), len(rows)) * self._length)

    def _witnesses(self, rows: list[Columns]) -> int:
        """How many whole neighbours prove a frame: one, or more if data often mimics the marker."""
        mimics = sum(len(row - self._pattern) for row in rows) / (len(rows) * self._length)
        needed = math.log(_COINCIDENCE) / math.log(mimics) - 1 if mimics else 1
        return min(math.ceil(needed), _STUCK_AFTER)

    def _lasting_pattern(self, rows: list[Columns]) -> Columns | None:
        """The marker-valued columns, if two runs of rows agree; one slip can spoil only one.

        The rows that it reads are added to ``rows``.
        """
        for depth in (2, 4, _STUCK_AFTER):
            while len(rows) < 2 * depth:
                if self._ended and rows and len(self._buffer) == len(rows) * self._length:
                    return Columns.intersection(*rows)
                row = self._row(len(rows))
                if row is None:
                    return None
                rows.append(row)
            first, second = Columns.intersection(*rows[:depth]), Columns.intersection(*rows[depth:])
            if first == second == self._pattern:
                return first
        # A known stuck taxel that shows in just some rows has not recovered: the stream slipped.
        traces = {c for k in self._pattern for c in (k, self._length - k)} - first
        slipped = any(traces & row & following for row, following in pairwise(rows))
        return first if first == second and not slipped else None

    def _best_columns(self, pattern: Columns) -> list[int]:
        """Which of these columns may be the marker: by the known pattern, and then by pauses."""
        fit = {c: sum((c + k) % self._length in pattern for k in self._pattern) for c in pattern}
        top = max(fit.values())
        best = sorted(column for column in pattern if fit[column] == top)
        paused = [(position - self._offset) % self._length for position in self._pauses]
        return [column for column in best if paused.count(column) >= _NEARLY_ALL] or best

    def _shift(self, pattern: Columns, column: int) -> Columns:
        return Columns((other - column) % self._length for other in pattern)

    def _row(self, row: int) -> Columns | None:
        """The marker-valued columns of a row, or None if no marker follows it."""
        start, end = row * self._length, (row + 1) * self._length
        if end >= len(self._buffer) and not self._ended:
            raise _NeedsMore
        if end > len(self._buffer) or (
            end < len(self._buffer) and self._buffer[end] != self._marker
        ):
            return None
        values = np.frombuffer(self._buffer[start:end], np.uint8)
        return Columns(np.flatnonzero(values == self._marker).tolist())

    def _take(self, count: int) -> list[Frame]:
        size = count * self._length
        rows = np.frombuffer(self._buffer[:size], np.uint8).reshape(count, self._length)
        self._previous = self._pattern.union((rows[-1] == self._marker).nonzero()[0].tolist())
        del self._buffer[:size]
        self._offset += size
        lost = self._count_gap()
        first = self._next_number
        self._next_number += count
        self.counts.frames += count
        return [
            Frame(pressure, number, lost if number == first else 0)
            for number, pressure in enumerate(
                rows[:, 1:].reshape(count, *self.settings.array_size), start=first
            )
        ]

    def _skip(self, size: int) -> None:
        del self._buffer[:size]
        self._offset += size
        self._gap_bytes += size
        self.counts.skipped_bytes += size

    def _count_gap(self) -> int:
        gap, self._gap_bytes = self._gap_bytes, 0
        missed = max(round(gap / self._length), 1) if gap else 0
        self._next_number += missed
        lost = missed if self.counts.frames else 0  # Joining a stream midway is not a loss.
        self.counts.lost_frames += lost
        return lost


def to_bytes(frames: Array, marker: int = SensorSettings.marker) -> bytes:
    """The wire form of uint8 frames, [frames, rows, columns]."""
    return np.insert(frames.reshape(len(frames), -1), 0, marker, axis=1).tobytes()
