"""Pressure frames to events, by equations 1-5 of the STEMNIST paper (arXiv:2601.01658)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, frame_times_us, make_events

STEMNIST_RATE_HZ = 120
CUSTOM_THRESHOLD = "custom"

#: Maps a recording's non-zero absolute frame differences to its threshold.
ThresholdRule = Callable[[Array], float]


@dataclass(frozen=True)
class PercentileThreshold:
    """The paper's rule: a percentile of the non-zero changes, but no less than the noise floor."""

    percentile: float = 90.0
    floor: float = 4.0

    def __post_init__(self) -> None:
        require(0 <= self.percentile <= 100, f"percentile must be 0 to 100, got {self.percentile}")

    def __call__(self, changes: Array) -> float:
        if not len(changes):
            return self.floor
        return max(float(np.percentile(changes, self.percentile)), self.floor)


@dataclass(frozen=True)
class FixedThreshold:
    """One threshold for every recording, in the sensor's own units."""

    value: float

    def __post_init__(self) -> None:
        require(self.value >= 0, f"the threshold must be zero or more, got {self.value}")

    def __call__(self, changes: Array) -> float:
        return self.value


PAPER_THRESHOLD = PercentileThreshold()


def threshold_name(rule: ThresholdRule) -> str:
    """The text that :func:`parse_threshold` reads back, or ``"custom"`` for your own function."""
    if type(rule) is PercentileThreshold:
        return f"p{float(rule.percentile)}:{float(rule.floor)}"
    return str(float(rule.value)) if type(rule) is FixedThreshold else CUSTOM_THRESHOLD


def parse_threshold(text: str) -> ThresholdRule:
    """Read ``paper``, a number, or ``pPERCENTILE[:FLOOR]`` such as ``p85`` or ``p85:3``."""
    text = text.strip().lower()
    try:
        if text.startswith("p"):
            return PercentileThreshold(*map(float, text[1:].split(":") if text != "paper" else ()))
        return FixedThreshold(float(text))
    except (TypeError, ValueError) as error:
        raise InputError(
            "the threshold must be 'paper', a number from 0, or a percentile such as p85 or "
            f"p85:3, got {text!r}"
        ) from error


class Encoded(NamedTuple):
    """The events of one recording, and the threshold that produced them."""

    events: Array
    threshold: float


def encode_pressure(
    pressure: Array, rate_hz: float = STEMNIST_RATE_HZ, threshold: ThresholdRule = PAPER_THRESHOLD
) -> Encoded:
    """Emit an event wherever pressure changes between frames by more than the threshold.

    Parameters
    ----------
    pressure
        [frames, rows, columns], integer or floating point.
    rate_hz
        Frames per second. The change from frame ``f - 1`` to ``f`` is stamped ``f / rate_hz``.
    threshold
        The rule that sets this recording's threshold.
    """
    pressure = np.asarray(pressure)
    require(
        pressure.ndim == 3 and pressure.dtype.kind in "iuf",
        f"pressure must be numbers of shape [frames, rows, columns], got {pressure.dtype} "
        f"of shape {list(pressure.shape)}",
    )
    require(pressure.dtype.kind != "f" or np.isfinite(pressure).all(), "pressure holds NaN or inf")
    require(0 < rate_hz <= 1e6, f"the frame rate must be above 0 and up to 1 MHz, got {rate_hz}")

    before, after = pressure[:-1].ravel(), pressure[1:].ravel()
    moved = np.flatnonzero(before != after)
    changes = after[moved].astype(np.float64) - before[moved]
    level = float(threshold(np.abs(changes)))
    require(level >= 0, f"the threshold must be zero or more, got {level}")

    fired = np.abs(changes) > level
    frame, taxel = np.divmod(moved[fired], pressure.shape[1] * pressure.shape[2])
    row, column = np.divmod(taxel, pressure.shape[2])
    events = make_events(column, row, frame_times_us(frame + 1, rate_hz), changes[fired] > 0)
    return Encoded(events, level)
