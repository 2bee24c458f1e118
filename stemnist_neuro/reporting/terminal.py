"""What ``record`` and ``live`` draw in a terminal. They fit in 80 columns and 24 lines."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby, zip_longest

import numpy as np
from rich.cells import cell_len
from rich.console import Console
from rich.live import Live
from rich.segment import Segment, Segments
from rich.style import Style

from stemnist_neuro.events import Array
from stemnist_neuro.experiments.live import Prediction
from stemnist_neuro.experiments.recording import Prompt, Protocol
from stemnist_neuro.hardware.sensor.listener import Reading
from stemnist_neuro.hardware.sensor.parser import Counts
from stemnist_neuro.hardware.sensor.port import SerialSensor
from stemnist_neuro.progress import printable

#: Pieces of text, each with a rich style.
Line = list[tuple[str, str]]

_REDRAW_S = 1 / 15
_SIDE = 16
_WIDTH = 2 * _SIDE + 2
#: Glyphs differ as well as colours, for a terminal or a reader that cannot tell colours apart.
_HEAT = (("· ", "dim"), ("░░", "blue"), ("▒▒", "cyan"), ("▓▓", "yellow"), ("██", "red"))
_HEAT_FROM = (5, 15, 40, 90)
_EVENT_MARKS = (("· ", "dim"), ("- ", "bold magenta"), ("+ ", "bold green"), ("± ", "bold yellow"))


class View:
    """Decides when to draw. A subclass takes in every frame, and lays out the lines on demand."""

    def __init__(self, draw: Callable[[list[Line]], None]) -> None:
        self._draw, self._drawn_s = draw, -math.inf
        self._rest: Array | None = None

    def lines(self) -> list[Line]:
        raise NotImplementedError

    def _redraw(self, *, now: bool) -> None:
        if now or time.perf_counter() - self._drawn_s >= _REDRAW_S:
            self._draw(self.lines())
            self._drawn_s = time.perf_counter()

    def _heat(self, pressure: Array, shown: Array | None = None) -> list[Line]:
        """Pressure above each taxel's resting level, which follows drift by one step a drawing."""
        level = pressure.astype(np.int16)
        self._rest = level if self._rest is None else np.minimum(level, self._rest + 1)
        above = (level if shown is None else shown) - self._rest
        return _grid(np.digitize(above, _HEAT_FROM), _HEAT, np.maximum)


class LiveView(View):
    """The pressure map, the character's events, the best classes, and the state of the line."""

    def __init__(self, draw: Callable[[list[Line]], None], title: str) -> None:
        super().__init__(draw)
        self._title, self._text = title, ""
        self._prediction: Prediction | None = None

    def update(self, reading: Reading, prediction: Prediction | None) -> None:
        self._reading, self._prediction = reading, prediction or self._prediction
        finished = prediction is not None and prediction.character.finished
        if prediction and finished:
            self._text = (self._text + prediction.name + " " * (len(prediction.name) > 1))[-60:]
        self._redraw(now=finished)

    def lines(self) -> list[Line]:
        reading, prediction = self._reading, self._prediction
        marks, count = np.zeros(reading.pressure.shape, np.uint8), ""
        best: Line = [("Write a character", "dim")]
        if prediction:
            events = prediction.character.events
            np.bitwise_or.at(marks, (events["y"], events["x"]), (1 << events["p"]).astype(np.uint8))
            on = int(events["p"].sum())
            count = f": {on} ON (+), {len(events) - on} OFF (-)"
            best = _best_classes(prediction)
        maps = _beside(
            [[("Pressure", "bold")], *self._heat(reading.pressure)],
            [[(f"Events{count}", "bold")], *_grid(marks, _EVENT_MARKS, np.bitwise_or)],
        )
        latency = f", {prediction.latency_s * 1e3:.1f} ms" if prediction else ""
        state = f"{_line_state(reading.counts, reading.rate_hz)}, {reading.blips} blips{latency}"
        return [
            [(self._title, "dim")],
            *maps,
            [],
            best,
            [("Text      ", "bold"), (self._text, "")],
            [(state, "yellow" if reading.counts.lost_frames else "dim")],
        ]


class RecordView(View):
    """The cue, which stands in for the paper's LED, beside the trace of the window so far."""

    def __init__(
        self, draw: Callable[[list[Line]], None], sensor: SerialSensor, protocol: Protocol
    ) -> None:
        super().__init__(draw)
        self._sensor, self._protocol, self._phase = sensor, protocol, ""

    def update(self, prompt: Prompt) -> None:
        changed, pressure = prompt.phase != self._phase, prompt.frame.pressure
        self._prompt, self._phase = prompt, prompt.phase
        fresh = changed or prompt.phase == "rest"
        self._trace: Array = pressure if fresh else np.maximum(self._trace, pressure)
        self._redraw(now=changed)

    def lines(self) -> list[Line]:
        prompt, protocol = self._prompt, self._protocol
        name, sitting, writing = prompt.name, prompt.sitting, prompt.phase == "write"
        number, members = protocol.set_of(name)
        banner = "bold black on green" if writing else "reverse"
        words = f"{'WRITE' if writing else 'get ready:'}  {name.class_name}"
        share = min(prompt.left_s / (protocol.on_s if writing else protocol.off_s), 1)
        current = name.class_name.casefold()
        side: list[Line] = [
            [(f"Set {number}:", "bold")]
            + [
                (f" [{c}]", "bold") if c.casefold() == current else (f"  {c} ", "") for c in members
            ],
            [],
            *([(text.center(32), banner)] for text in ("", words, "")),
            [(_bar(share, 32), "green" if writing else "dim"), (f" {prompt.left_s:.1f} s", "")],
            [],
            [(f"Repetition {name.repetition} of {protocol.repetitions}", "")],
            [(f"{sitting.already_there + sitting.recorded} of {sitting.total} saved", "")],
            [(f"{sum(sitting.retakes.values())} asked for again", "")],
        ]
        return [
            [
                (
                    f"Recording {name.writer} from {self._sensor.port}; Ctrl-C pauses the sitting",
                    "dim",
                )
            ],
            [],
            *_beside(self._heat(prompt.frame.pressure, self._trace), side),
            [],
            [(f"Again: {prompt.again}" if prompt.again else "", "bold yellow")],
            [(_line_state(self._sensor.counts, self._sensor.measured_rate_hz), "dim")],
        ]


@contextmanager
def screen(console: Console) -> Iterator[Callable[[list[Line]], None]]:
    """Yield a function that redraws in place. The last drawing stays, and warnings go above it."""

    def draw(lines: list[Line]) -> None:
        live.update(Segments(_segments(lines)), refresh=True)

    class Above(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            console.print(printable(record.getMessage()), markup=False, highlight=False)

    logger = logging.getLogger("stemnist_neuro")
    handlers, logger.handlers = logger.handlers, [Above()]
    try:
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
            yield draw
    finally:
        logger.handlers = handlers


def _best_classes(prediction: Prediction) -> Line:
    character, scores = prediction.character, prediction.scores
    line = [("Read      " if character.finished else "So far    ", "bold")]
    base = float(np.median(scores))
    for place, (name, score) in enumerate(prediction.top()):
        bar = _bar((score - base) / max(scores.max() - base, 1), 10)
        style = "" if place else "bold green" if character.finished else "bold"
        line.append((f"{name} {bar} {score:<9}", style))
    return line


def _line_state(counts: Counts, rate_hz: float | None) -> str:
    rate = "measuring the rate" if rate_hz is None else f"{rate_hz:.1f} frames/s"
    return f"{rate}, {counts.frames:,} good, {counts.lost_frames:,} lost in {counts.resyncs:,} gaps"


def _bar(share: float, width: int) -> str:
    return ("━" * round(max(share, 0) * width)).ljust(width, "·")


def _grid(levels: Array, marks: tuple[tuple[str, str], ...], merge: np.ufunc) -> list[Line]:
    """A larger sensor is shown in blocks of taxels."""
    step = -(-max(levels.shape) // _SIDE)
    for axis, size in enumerate(levels.shape):
        levels = merge.reduceat(levels, np.arange(0, size, step), axis)
    return [[marks[level] for level in row] for row in levels.tolist()]


def _beside(left: list[Line], right: list[Line]) -> list[Line]:
    rows: Iterable[tuple[Line, Line]] = zip_longest(left, right, fillvalue=[])
    return [
        [*a, (" " * (_WIDTH - cell_len("".join(text for text, _ in a))), ""), *b] for a, b in rows
    ]


def _segments(lines: list[Line]) -> list[Segment]:
    """Neighbours of one style are joined, which makes a drawing several times cheaper."""
    segments = []
    for line in lines:
        for style, pieces in groupby(line, key=lambda piece: piece[1]):
            text = "".join(text for text, _ in pieces)
            segments.append(Segment(printable(text), Style.parse(style)))
        segments.append(Segment.line())
    return segments
