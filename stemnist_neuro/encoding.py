"""Pressure frames to events: equations 1-5 of the STEMNIST paper (arXiv:2601.01658), or causal."""

from collections.abc import Callable
from dataclasses import dataclass
from heapq import heappop, heappush, heappushpop
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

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
        _check_percentile(self.percentile, self.floor)

    def __call__(self, changes: Array) -> float:
        if not len(changes):
            return self.floor
        # np.percentile's arithmetic, without the overhead that is a fifth of a live update's time.
        rank, share = divmod((len(changes) - 1) * (self.percentile / 100), 1)
        ordered = np.sort(changes)
        low, high = float(ordered[int(rank)]), float(ordered[min(int(rank) + 1, len(changes) - 1)])
        step = high - low
        return max(low + step * share if share < 0.5 else high - step * (1 - share), self.floor)


@dataclass(frozen=True)
class FixedThreshold:
    """One threshold for every recording, in the sensor's own units."""

    value: float

    def __post_init__(self) -> None:
        require(0 <= self.value < np.inf, f"the threshold must be zero or more, got {self.value}")

    def __call__(self, changes: Array) -> float:
        return self.value


@dataclass(frozen=True)
class CausalThreshold:
    """A percentile of the changes above the noise floor in *earlier* frames; at first, the floor.

    An event never depends on a later frame. Nor does it depend on how long the skin lay idle
    before, as it would if noise were counted, so a live stream and a cut recording agree.
    The percentile is the nearest rank below, with no interpolation.
    """

    percentile: float = 50.0
    floor: float = 4.0

    def __post_init__(self) -> None:
        _check_percentile(self.percentile, self.floor)

    def __call__(self, changes: Array) -> float:
        """The threshold that a frame after all of ``changes`` would meet."""
        counted = np.sort(changes[changes > self.floor])
        return float(counted[self._rank(len(counted))]) if len(counted) else self.floor

    def levels(self, frames: Array, changes: Array) -> Array:
        """The threshold that each change meets, given its frame index in ascending order."""
        counted = np.flatnonzero(changes > self.floor)
        # Two heaps that meet at the percentile; ``lower`` is negated to put its largest first.
        lower: list[float] = []
        upper: list[float] = []
        running = [self.floor]
        for count, change in enumerate(changes[counted].tolist(), start=1):
            heappush(upper, -heappushpop(lower, -change))
            if len(lower) <= self._rank(count):
                heappush(lower, -heappop(upper))
            running.append(-lower[0])
        return np.array(running)[np.searchsorted(frames[counted], frames)]

    def _rank(self, count: int) -> int:
        return int((count - 1) * self.percentile / 100)


def _check_percentile(percentile: float, floor: float) -> None:
    require(0 <= percentile <= 100, f"percentile must be 0 to 100, got {percentile}")
    require(0 <= floor < np.inf, f"the noise floor must be zero or more, got {floor}")


PAPER_THRESHOLD = PercentileThreshold()
_NAMED: dict[str, ThresholdRule] = {"paper": PAPER_THRESHOLD, "causal": CausalThreshold()}
_PREFIXES: dict[type, str] = {CausalThreshold: "causal", PercentileThreshold: "p"}


def threshold_name(rule: ThresholdRule) -> str:
    """The text that :func:`parse_threshold` reads back, or ``"custom"`` for your own function."""
    if isinstance(rule, PercentileThreshold | CausalThreshold) and type(rule) in _PREFIXES:
        return f"{_PREFIXES[type(rule)]}{float(rule.percentile)}:{float(rule.floor)}"
    return str(float(rule.value)) if type(rule) is FixedThreshold else CUSTOM_THRESHOLD


def is_built_in(rule: ThresholdRule) -> bool:
    """A user's function may keep state, so it is neither cached nor sent to another process."""
    return threshold_name(rule) != CUSTOM_THRESHOLD


def parse_threshold(text: str) -> ThresholdRule:
    """Read ``paper``, a number, ``pPERCENTILE[:FLOOR]`` or ``causal[PERCENTILE[:FLOOR]]``."""
    text = text.strip().lower()
    if text in _NAMED:
        return _NAMED[text]
    try:
        for rule, prefix in _PREFIXES.items():
            if text.startswith(prefix):
                return rule(*map(float, text.removeprefix(prefix).split(":")))
        return FixedThreshold(float(text))
    except (TypeError, ValueError) as error:
        raise InputError(
            "the threshold must be 'paper', 'causal', a number from 0, or a percentile such as "
            f"p85, p85:3 or causal40:3, got {text!r}"
        ) from error


class Encoded(NamedTuple):
    """The events of one recording, and its threshold: for a causal rule, the last one."""

    events: Array
    threshold: float
    rule: str = ""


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
    pressure = check_pressure(pressure)
    before, after = pressure[:-1].ravel(), pressure[1:].ravel()
    moved = np.flatnonzero(before != after)
    changes = after[moved].astype(np.float64) - before[moved]
    return encode_changes(moved, changes, pressure.shape[1:], rate_hz, threshold)


def encode_changes(
    cells: Array,
    changes: Array,
    array_size: tuple[int, ...],
    rate_hz: float,
    threshold: ThresholdRule,
) -> Encoded:
    """As :func:`encode_pressure`, from the non-zero frame differences alone.

    ``cells`` holds their ascending indices into the flattened [frames - 1, rows, columns].
    """
    check_rate(rate_hz)
    rows, columns = array_size
    sizes = np.abs(changes)
    level = float(threshold(sizes))
    require(level >= 0, f"the threshold must be zero or more, got {level}")
    if isinstance(threshold, CausalThreshold):
        fired = sizes > threshold.levels(cells // (rows * columns), sizes)
    else:
        fired = sizes > level

    frame, taxel = np.divmod(cells[fired], rows * columns)
    row, column = np.divmod(taxel, columns)
    events = make_events(column, row, frame_times_us(frame + 1, rate_hz), changes[fired] > 0)
    return Encoded(events, level, threshold_name(threshold))


def check_pressure(frames: ArrayLike) -> Array:
    """Return ``frames`` as an array, if it is finite numbers of shape [frames, rows, columns]."""
    frames = np.asarray(frames)
    if not (frames.ndim == 3 and frames.size and frames.dtype.kind in "iuf"):
        raise InputError(
            f"pressure must be numbers of shape [frames, rows, columns], got {frames.dtype} "
            f"of shape {list(frames.shape)}"
        )
    require(frames.dtype.kind != "f" or np.isfinite(frames).all(), "pressure holds NaN or inf")
    return frames


def check_rate(rate_hz: float) -> None:
    require(0 < rate_hz <= 1e6, f"the frame rate must be above 0 and up to 1 MHz, got {rate_hz}")
