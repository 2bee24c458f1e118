"""Frames to a run's input, encoded the way that the run's training data was."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from stemnist_neuro.datasets.recordings import FOUR_Q
from stemnist_neuro.encoding import (
    CUSTOM_THRESHOLD,
    ThresholdRule,
    encode_changes,
    parse_threshold,
)
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, EventBatch
from stemnist_neuro.hardware.sensor.detection import (
    DEFAULT_DETECTION,
    Detection,
    Touch,
    TouchDetector,
)
from stemnist_neuro.hardware.sensor.parser import Counts, Frame
from stemnist_neuro.hardware.sensor.port import SensorError, SerialSensor
from stemnist_neuro.hardware.sensor.settings import DEFAULT_SETTINGS, SensorSettings
from stemnist_neuro.networks.run import Run

#: For a run that does not say: about where writing starts in STEMNIST's two seconds.
_ONSET_SHARE = 0.2
_RATE_EVERY_S = 0.5


@dataclass(frozen=True, eq=False)
class Character:
    """A character as it stands so far, or when ``finished``.

    Attributes
    ----------
    events
        As in a cued recording: times lie in the run's window.
    start_s, end_s
        The first and last contact, in the sensor's time.
    cut
        It was ended by the limit on its length, or by the end of the stream.
    squeezed
        It was longer than the run's window, so its times were scaled to fit.
    """

    events: Array
    start_s: float
    end_s: float
    lost_frames: int
    finished: bool
    cut: bool
    squeezed: bool


@dataclass(frozen=True, eq=False)
class Reading:
    """One frame, the state of the line, and the character that the frame changed or ended.

    Attributes
    ----------
    received_s
        ``time.perf_counter()`` when the bytes that completed the frame were read.
    """

    pressure: Array
    counts: Counts
    rate_hz: float | None
    blips: int
    received_s: float
    character: Character | None


def array_size_of(run: Run) -> tuple[int, int]:
    """(rows, columns) of the sensor that the run was trained on."""
    if not (run.sensor_size and run.duration_us):
        raise InputError(
            "this run does not state its sensor and window; import it with --data and --steps"
        )
    columns, rows, polarities = run.sensor_size
    require(polarities == 2, f"pressure gives 2 polarities, and this run takes {polarities}")
    return rows, columns


def threshold_of(run: Run) -> ThresholdRule:
    """The rule that made the run's training events."""
    name = run.threshold or run.training.get("encoded_with")
    require(
        name != CUSTOM_THRESHOLD and (name or run.training.get("data") != FOUR_Q),
        "this run's training events came from an encoder that is not built in; train on raw "
        "pressure, or choose the nearest rule with --threshold",
    )
    return parse_threshold(name or "paper")


class Listener:
    """Cuts characters from a stream and encodes them for ``run``.

    Parameters
    ----------
    threshold
        Replaces the run's own rule. A rule that is not causal sees the character so far.
    """

    def __init__(
        self,
        run: Run,
        settings: SensorSettings = DEFAULT_SETTINGS,
        detection: Detection = DEFAULT_DETECTION,
        threshold: ThresholdRule | None = None,
    ) -> None:
        require(
            settings.array_size == array_size_of(run),
            "the sensor is set to {}x{}, and the run is for {}x{}".format(
                *settings.array_size, *array_size_of(run)
            ),
        )
        self.run, self.settings, self.detection = run, settings, detection
        self.threshold = threshold or threshold_of(run)
        self.window_us = run.duration_us or 0
        onset_us = run.training.get("onset_us", _ONSET_SHARE * self.window_us)
        self._window, self._onset = (
            settings.frames_in(t / 1e6) for t in (self.window_us, onset_us)
        )
        self.detector = TouchDetector(settings, detection, self._window)

    def push(self, frame: Frame, *, running: bool = True) -> Character | None:
        """The character that this frame ended or, with ``running``, added to."""
        touch = self.detector.push(frame)
        return self._encode(touch) if touch and (running or touch.finished) else None

    def listen(self, sensor: SerialSensor, *, running: bool = True) -> Iterator[Reading]:
        """Yield a reading per frame. A character in progress is handed over when the port fails."""
        reading, rate_hz, measured_s, failure = None, None, 0.0, None
        try:
            for frame in sensor:
                character = self.push(frame, running=running)
                reading = Reading(
                    *(frame.pressure, replace(sensor.counts), rate_hz, self.detector.blips),
                    *(sensor.received_s, character),
                )
                yield reading
                if sensor.received_s - measured_s > _RATE_EVERY_S:
                    rate_hz, measured_s = sensor.measured_rate_hz, sensor.received_s
        except SensorError as error:
            failure = error
        touch = self.detector.finish()
        if reading:
            character = self._encode(touch) if touch else None
            yield replace(reading, counts=replace(sensor.counts), character=character)
        if failure:
            raise failure

    def to_input(self, events: Array) -> Array:
        """The network's input for one character, [1, steps, *input_shape]."""
        return self.run.frames(EventBatch(events, np.array([0, len(events)])))

    def _encode(self, touch: Touch) -> Character:
        settings = self.settings
        window = touch.in_window(self._window, self._onset)
        cells = np.flatnonzero(window != 0)
        changes = window.ravel()[cells].astype(np.float64)
        events = encode_changes(
            cells, changes, settings.array_size, settings.rate_hz, self.threshold
        ).events
        squeezed = len(window) >= self._window
        if squeezed:
            events["t"] = events["t"] * (self._window - 1) // len(window)
        return Character(
            events,
            touch.first / settings.rate_hz,
            touch.last / settings.rate_hz,
            touch.lost_frames,
            touch.finished,
            touch.cut,
            squeezed,
        )
