"""What can go wrong on a serial line, for the emulator to do on purpose."""

from dataclasses import dataclass

import numpy as np

from stemnist_neuro.errors import require


@dataclass(frozen=True)
class Faults:
    """Faults to inject. The same seed gives the same faults.

    Attributes
    ----------
    drop, insert
        The chance that a frame loses, or gains, a run of up to a quarter of its bytes.
    unplug_after_s, silent_after_s
        When, in the stream's own time, the port vanishes or just stops sending.
    """

    drop: float = 0.0
    insert: float = 0.0
    unplug_after_s: float | None = None
    silent_after_s: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, chance in (("drop", self.drop), ("insert", self.insert)):
            require(0 <= chance <= 1, f"{name} is a chance from 0 to 1, got {chance}")
        for seconds in (self.unplug_after_s, self.silent_after_s):
            require(seconds is None or seconds >= 0, f"a fault's time cannot be {seconds}")

    def damage(self, frame: bytes, rng: np.random.Generator) -> bytes:
        """One frame's bytes as they arrive."""
        for chance, inserts in ((self.drop, False), (self.insert, True)):
            if chance and rng.random() < chance:
                size = int(rng.integers(1, max(len(frame) // 4, 1) + 1))
                at = int(rng.integers(len(frame) - size + 1))
                tail = rng.bytes(size) + frame[at:] if inserts else frame[at + size :]
                frame = frame[:at] + tail
        return frame


NO_FAULTS = Faults()
