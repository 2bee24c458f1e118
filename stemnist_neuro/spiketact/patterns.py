"""Six touches, each one or two Gaussian spots of pressure with randomly drawn settings.

The ranges are those that the paper's results were computed with (github.com/s1340/quint-artifacts),
which are not those of its section 3.3. Times are in ms, places in cm and pressures in kPa.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.spiketact.skin import COLUMNS, PITCH_CM, STEPS, TRANSDUCERS

NOISE_KPA = 0.5

#: Draws a number between two bounds.
Draw = Callable[[float, float], float]

_TIME = np.arange(STEPS)
_Y, _X = PITCH_CM * np.array(np.divmod(np.arange(TRANSDUCERS), COLUMNS))[..., None]


def _spot(x: Any, y: Any, width: float) -> Array:
    """[transducers, 1] for a spot that stays, and [transducers, steps] for one that moves."""
    return np.exp(((_X - x) ** 2 + (_Y - y) ** 2) / (-2 * width**2))


def _arch(onset: float, duration: float) -> Array:
    """Half a sine wave, and zero outside it."""
    phase = (_TIME - int(onset)) / int(duration)
    return np.where((phase >= 0) & (phase < 1), np.sin(np.pi * phase), 0)


def _tap(draw: Draw) -> Array:
    spot = _spot(draw(0, 3), draw(0, 9), draw(0.8, 1.5))
    return draw(80, 120) * spot * _arch(draw(50, 150), draw(20, 40))


def _press(draw: Draw) -> Array:
    spot = _spot(draw(0, 3), draw(0, 9), draw(1, 2))
    ramp = draw(30, 60)
    corners = np.cumsum([draw(50, 200), ramp, draw(200, 400), ramp])
    return draw(100, 180) * spot * np.interp(_TIME, corners, [0, 1, 1, 0])


def _slide(draw: Draw) -> Array:
    travelled = draw(2, 5) * (_TIME - draw(30, 100)) / 1000
    y = 0.5 + travelled if draw(0, 1) < 0.5 else 8.5 - travelled
    spot = _spot(draw(-0.5, 0.5) + travelled / 3, y, draw(0.7, 1.2))
    return draw(80, 130) * spot * (travelled >= 0)


def _texture(draw: Draw) -> Array:
    spot = _spot(draw(0.5, 2.5), draw(2, 7), draw(1.5, 2.5))
    vibration = 1 + 0.4 * np.sin(2 * np.pi * draw(100, 300) * _TIME / 1000)
    return draw(60, 100) * spot * (_arch(draw(50, 150), draw(300, 600)) * vibration)


def _pinch(draw: Draw) -> Array:
    spots = sum(
        draw(60, 100) * _spot(x + draw(0, 1), y + draw(0, 2), draw(0.6, 1))
        for x, y in ((0, 1), (2, 6))
    )
    return spots * _arch(draw(50, 150), draw(30, 60))


def _roll(draw: Draw) -> Array:
    angle = 2 * np.pi * (draw(0, 1) + draw(2, 5) * _TIME / 1000)
    radius = draw(0.8, 1.5)
    x, y = draw(1, 2) + radius * np.cos(angle), draw(3, 6) + radius * np.sin(angle)
    return _spot(x, y, draw(0.8, 1.3)) * (draw(70, 110) * _arch(draw(50, 150), draw(300, 500)))


_PATTERNS = {
    "tap": _tap,
    "press": _press,
    "slide": _slide,
    "texture": _texture,
    "pinch": _pinch,
    "roll": _roll,
}

#: In label order. The paper's four-class task has the first four.
TOUCHES = tuple(_PATTERNS)


def touch_pressure(touch: str, rng: np.random.Generator) -> Array:
    """One second of a touch with the sensor's noise, in kPa, as float32 [transducers, steps]."""
    require(touch in _PATTERNS, f"the touch must be one of {', '.join(TOUCHES)}, got {touch!r}")
    pressure = _PATTERNS[touch](rng.uniform).astype(np.float32)
    pressure += NOISE_KPA * rng.standard_normal(pressure.shape, np.float32)
    return np.maximum(pressure, 0)
