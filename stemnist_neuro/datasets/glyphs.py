"""How a finger draws each STEMNIST character: strokes in a unit box, x right and y down."""

import numpy as np

Stroke = list[tuple[float, float]]


def _line(*coordinates: float) -> Stroke:
    return list(zip(coordinates[::2], coordinates[1::2], strict=True))


def _arc(x: float, y: float, width: float, height: float, start: float, end: float) -> Stroke:
    """Part of an ellipse with these radii. Angles are degrees, anticlockwise from three o'clock."""
    angles = np.radians(np.linspace(start, end, 13))
    return list(zip(x + width * np.cos(angles), y - height * np.sin(angles), strict=True))


_STEM = _line(0, 0, 0, 1)
_TOP, _BOTTOM = _line(0, 0, 1, 0), _line(0, 1, 1, 1)
_MIDDLE_BAR, _CENTRE_STEM = _line(0, 0.5, 0.85, 0.5), _line(0.5, 0, 0.5, 1)
_RING = _arc(0.5, 0.5, 0.5, 0.5, 90, 450)
_BOWL = _line(0, 0) + _arc(0.35, 0.27, 0.6, 0.27, 90, -90) + _line(0, 0.54)
_HOOK = _line(0.65, 0) + _arc(0.33, 0.72, 0.32, 0.28, 0, -170)
_TWO_BOWLS = _arc(0.4, 0.23, 0.5, 0.23, 140, -90) + _arc(0.42, 0.73, 0.58, 0.27, 90, -135)
_BELLY = _line(0.2, 0, 0.1, 0.42) + _arc(0.38, 0.7, 0.52, 0.3, 115, -140)
_SNAKE = _arc(0.5, 0.25, 0.48, 0.25, 35, 270) + _arc(0.5, 0.75, 0.5, 0.25, 90, -150)
_CUP = _line(0, 0) + _arc(0.5, 0.65, 0.5, 0.35, 180, 360) + _line(1, 0)

#: Each character's styles. A style is its strokes in the order that they are drawn.
GLYPHS: dict[str, list[list[Stroke]]] = {
    "A": [
        [_line(0.5, 0, 0, 1), _line(0.5, 0, 1, 1), _line(0.15, 0.6, 0.85, 0.6)],
        [_line(0, 1, 0.5, 0, 1, 1), _line(0.9, 0.6, 0.1, 0.6)],
    ],
    "B": [[_STEM, _TWO_BOWLS], [_line(0, 1, 0, 0) + _TWO_BOWLS]],
    "C": [[_arc(0.55, 0.5, 0.55, 0.5, 50, 320)]],
    "D": [[_STEM, _line(0, 0) + _arc(0.2, 0.5, 0.8, 0.5, 90, -90) + _line(0, 1)]],
    "E": [
        [_STEM, _TOP, _MIDDLE_BAR, _BOTTOM],
        [_TOP, _MIDDLE_BAR, _STEM + _BOTTOM],
        [_line(1, 0, 0, 0, 0, 1, 1, 1), _MIDDLE_BAR],
    ],
    "F": [[_STEM, _TOP, _MIDDLE_BAR], [_TOP, _MIDDLE_BAR, _STEM]],
    "G": [
        [_arc(0.52, 0.5, 0.52, 0.5, 55, 350) + _line(1, 0.55, 0.5, 0.55)],
        [_arc(0.5, 0.45, 0.5, 0.45, 55, 330), _line(0.5, 0.52, 1, 0.52, 1, 1)],
    ],
    "H": [
        [_STEM, _line(1, 0, 1, 1), _line(0, 0.5, 1, 0.5)],
        [_STEM, _line(0, 0.5, 1, 0.5), _line(1, 0, 1, 1)],
    ],
    "I": [[_TOP, _CENTRE_STEM, _BOTTOM], [_CENTRE_STEM, _TOP, _BOTTOM]],
    "J": [[_line(0.2, 0, 1, 0), _HOOK], [_HOOK, _line(0.2, 0, 1, 0)]],
    "K": [
        [_STEM, _line(0.9, 0.05, 0.05, 0.52, 1, 1)],
        [_STEM, _line(0.9, 0.05, 0.05, 0.55), _line(0.2, 0.5, 1, 1)],
    ],
    "L": [[_STEM + _BOTTOM]],
    "M": [
        [_line(0, 1, 0.17, 0, 0.5, 0.75, 0.83, 0, 1, 1)],
        [_STEM, _line(0, 0, 0.5, 0.7, 1, 0, 1, 1)],
    ],
    "N": [[_line(0, 1, 0.05, 0, 0.95, 1, 1, 0)], [_STEM, _line(0, 0, 1, 1, 1, 0)]],
    "O": [[_RING], [_arc(0.5, 0.5, 0.5, 0.5, 60, 430)]],
    "P": [[_STEM, _BOWL], [_line(0, 1) + _BOWL]],
    "Q": [[_arc(0.45, 0.45, 0.45, 0.45, 90, 450), _line(0.52, 0.6, 1, 1)]],
    "R": [[_STEM, _BOWL + _line(1, 1)], [_line(0, 1) + _BOWL + _line(1, 1)]],
    "S": [[_SNAKE]],
    "T": [[_TOP, _CENTRE_STEM], [_CENTRE_STEM, _TOP]],
    "U": [[_CUP], [_CUP + _line(1, 1)]],
    "V": [[_line(0, 0, 0.5, 1, 1, 0)]],
    "W": [[_line(0, 0, 0.24, 1, 0.5, 0.25, 0.76, 1, 1, 0)]],
    "X": [[_line(0, 0, 1, 1), _line(1, 0, 0, 1)], [_line(1, 0, 0, 1), _line(0, 0, 1, 1)]],
    "Y": [
        [_line(0, 0, 0.5, 0.45), _line(1, 0, 0.5, 0.45, 0.5, 1)],
        [_line(0, 0, 0.5, 0.45, 1, 0), _line(0.5, 0.45, 0.5, 1)],
    ],
    "Z": [[_TOP + _BOTTOM], [_TOP + _BOTTOM, _line(0.25, 0.45, 0.75, 0.55)]],
    "1": [[_CENTRE_STEM], [_line(-0.1, 0.2, 0.5, 0, 0.5, 1), _line(-0.4, 1, 1.4, 1)]],
    "2": [[_arc(0.45, 0.27, 0.4, 0.27, 165, -35) + _BOTTOM]],
    "3": [[_TWO_BOWLS]],
    "4": [
        [_line(0.55, 0, 0, 0.62, 1, 0.62), _line(0.6, 0.05, 0.6, 1)],
        [_line(0.2, 0, 0, 0.58, 1, 0.58), _line(0.65, 0, 0.6, 1)],
    ],
    "5": [[_BELLY, _line(0.2, 0.03, 1, 0.03)], [_line(1, 0) + _BELLY]],
    "6": [[_arc(0.8, 0.65, 0.8, 0.65, 90, 180) + _arc(0.5, 0.73, 0.5, 0.27, 180, 530)]],
    "7": [[_TOP + _line(0.45, 1)], [_TOP + _line(0.45, 1), _line(0.35, 0.52, 1, 0.52)]],
    "8": [[_SNAKE + _line(0.2, 0.6, 0.95, 0.12)]],
    "9": [[_arc(0.5, 0.23, 0.5, 0.23, 20, 370) + _line(0.9, 0.6, 0.65, 1)]],
}
