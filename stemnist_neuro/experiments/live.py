"""Recognise characters as they are written."""

from __future__ import annotations

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from stemnist_neuro.encoding import ThresholdRule
from stemnist_neuro.errors import require
from stemnist_neuro.events import EVENT_DTYPE, Array
from stemnist_neuro.files import PathLike
from stemnist_neuro.hardware.lava.live import follow_on_lava
from stemnist_neuro.hardware.sensor.detection import DEFAULT_DETECTION, Detection
from stemnist_neuro.hardware.sensor.listener import Character, Listener, Reading, array_size_of
from stemnist_neuro.hardware.sensor.port import SerialSensor
from stemnist_neuro.hardware.sensor.settings import SensorSettings
from stemnist_neuro.networks.engine import Engine
from stemnist_neuro.networks.run import Run, as_run

LiveBackend = Literal["integer", "lava", "lava-fused"]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What the network makes of a character, or of its beginning.

    Attributes
    ----------
    scores
        Per class, the output's spike count or its integrator's voltage.
    latency_s
        From reading the frame's last byte off the port to having these scores.
    """

    character: Character
    classes: tuple[str, ...]
    scores: Array
    latency_s: float

    @property
    def name(self) -> str:
        """The best class. A tie goes to the first, as offline."""
        return self.classes[int(self.scores.argmax())]

    def top(self, count: int = 3) -> list[tuple[str, int]]:
        order = np.argsort(-self.scores, kind="stable")[:count]
        return [(self.classes[label], int(self.scores[label])) for label in order]

    def to_json(self) -> dict[str, Any]:
        character = self.character
        return {
            "character": self.name,
            "top": [{"character": name, "score": score} for name, score in self.top()],
            "start_s": round(character.start_s, 4),
            "end_s": round(character.end_s, 4),
            "events": len(character.events),
            "lost_frames": character.lost_frames,
            "cut": character.cut,
            "squeezed": character.squeezed,
            "latency_ms": round(self.latency_s * 1e3, 3),
        }


Update = tuple[Reading, Prediction | None]


def follow(
    run: Run | PathLike,
    port: str,
    settings: SensorSettings | None = None,
    backend: LiveBackend = "integer",
    *,
    detection: Detection = DEFAULT_DETECTION,
    threshold: ThresholdRule | None = None,
    running: bool = True,
) -> Generator[Update, None, None]:
    """Yield a reading for every frame, with a prediction whenever the character has changed.

    Parameters
    ----------
    settings
        By default the standard ones, with the array size of the run's training data.
    backend
        The integer engine, or Lava with the network as one process (``"lava-fused"``) or as stock
        processes (``"lava"``). The scores are the same. Stock processes are too slow to follow a
        stroke, so they classify finished characters only.
    threshold
        Replaces the rule that the run's training data was encoded with.
    running
        If False, predict only when a character has ended.
    """
    run = as_run(run)
    require(
        backend in get_args(LiveBackend),
        f"the backend must be one of {', '.join(get_args(LiveBackend))}, got {backend!r}",
    )
    run.integer_network  # noqa: B018  Refuses a run that cannot be deployed, before any waiting.
    settings = settings or SensorSettings(array_size=array_size_of(run))
    listener = Listener(run, settings, detection, threshold)
    scored = (
        _follow_on_engine(listener, port, running=running)
        if backend == "integer"
        else follow_on_lava(listener, port, backend, running=running)
    )
    return _predict(scored, run.classes)


def recognise(
    run: Run | PathLike, port: str, *arguments: Any, **options: Any
) -> Generator[Prediction, None, None]:
    """Yield one prediction per finished character. Takes what :func:`follow` takes."""
    with closing(follow(run, port, *arguments, running=False, **options)) as updates:
        yield from (prediction for _, prediction in updates if prediction)


def _predict(
    scored: Generator[tuple[Reading, Array | None], None, None], classes: tuple[str, ...]
) -> Generator[Update, None, None]:
    with closing(scored):
        for reading, scores in scored:
            if reading.character is None or scores is None:
                yield reading, None
            else:
                latency_s = time.perf_counter() - reading.received_s
                yield reading, Prediction(reading.character, classes, scores, latency_s)


def _follow_on_engine(
    listener: Listener, port: str, *, running: bool
) -> Generator[tuple[Reading, Array | None], None, None]:
    engine = Engine(listener.run.integer_network)

    def score(events: Array) -> Array:
        scores: Array = engine.run(listener.to_input(events)).scores[0]
        return scores

    # Loading the kernel takes a while, in which an open port would overflow.
    score(np.zeros(0, EVENT_DTYPE))
    with SerialSensor(port, listener.settings) as sensor:
        for reading in listener.listen(sensor, running=running):
            yield reading, score(reading.character.events) if reading.character else None
