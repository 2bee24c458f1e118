"""What the host must know about a skin. The paper gives only the marker, baud and frame rate."""

import math
from dataclasses import dataclass

from stemnist_neuro.errors import require

MAX_TAXELS = 128 * 128
MAX_RATE_HZ = 10_000

#: A start bit, eight data bits and a stop bit.
_BITS_PER_BYTE = 10
_COMMON_BAUDS = (115_200, 230_400, 460_800, 921_600, 2_000_000, 3_000_000)


@dataclass(frozen=True)
class SensorSettings:
    """A frame is the ``marker`` byte, then one byte per taxel, row by row.

    Attributes
    ----------
    array_size
        (rows, columns).
    stuck_taxels
        Taxels known to read the marker's value all the time, numbered from 1 as in spike files.
    timeout_s
        How long the port may go without a good frame.
    """

    baud: int = 921_600
    array_size: tuple[int, int] = (16, 16)
    marker: int = 0x0F
    rate_hz: float = 120
    stuck_taxels: tuple[int, ...] = ()
    timeout_s: float = 5.0

    def __post_init__(self) -> None:
        rows, columns = self.array_size
        require(
            min(rows, columns) >= 1 and rows * columns <= MAX_TAXELS and max(rows, columns) <= 1024,
            f"the array must have 1 to {MAX_TAXELS:,} taxels and no side over 1,024, got "
            f"{rows}x{columns}",
        )
        for name, value, valid, expected in (
            ("baud rate", self.baud, 50 <= self.baud < 2**31, "50 to 2,147,483,647"),
            ("marker", self.marker, 0 <= self.marker <= 255, "one byte, 0 to 255"),
            ("frame rate", self.rate_hz, 1 <= self.rate_hz <= MAX_RATE_HZ, "1 to 10,000 Hz"),
            ("timeout", self.timeout_s, 0.2 <= self.timeout_s <= 3600, "0.2 to 3,600 s"),
            *(
                ("stuck taxel", taxel, 1 <= taxel <= rows * columns, f"1 to {rows * columns}")
                for taxel in self.stuck_taxels
            ),
        ):
            require(valid, f"the {name} must be {expected}, got {value}")

    @property
    def frame_bytes(self) -> int:
        return 1 + math.prod(self.array_size)

    @property
    def line_rate_hz(self) -> float:
        """The most frames per second that the baud rate can carry."""
        return self.baud / (_BITS_PER_BYTE * self.frame_bytes)

    def why_too_slow(self) -> str | None:
        """Why the baud rate cannot carry the frame rate, and the cure; None if it can."""
        if self.line_rate_hz >= self.rate_hz:
            return None
        needed = math.ceil(self.rate_hz * self.frame_bytes * _BITS_PER_BYTE)
        common = next((baud for baud in _COMMON_BAUDS if baud >= needed), needed)
        return (
            f"{self.baud} baud carries at most {self.line_rate_hz:.1f} frames/s of "
            f"{self.frame_bytes} bytes, and {self.rate_hz:g} Hz needs {needed} baud; set the "
            f"sensor and --baud to {common}, or lower --rate-hz"
        )

    def frames_in(self, seconds: float) -> int:
        return round(seconds * self.rate_hz)


DEFAULT_SETTINGS = SensorSettings()
