"""Measured figures, each beside the paper's."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

#: A share that is further than this from the paper's is marked, and so is another kind of figure
#: that is further by the second fraction of it.
DIFFERENT_SHARE, DIFFERENT_FRACTION = 0.03, 0.15


@dataclass(frozen=True)
class Cell:
    """``spread`` is the standard deviation over folds. A ``share`` is shown as a percentage."""

    ours: float
    spread: float | None = None
    share: bool = True
    paper: float | None = None

    @property
    def distance(self) -> float:
        """From the paper's figure, as a multiple of what still counts as the same."""
        if self.paper is None:
            return 0.0
        allowed = DIFFERENT_SHARE if self.share else DIFFERENT_FRACTION * self.paper
        return float(abs(self.ours - self.paper) / allowed)

    @property
    def differs(self) -> bool:
        return self.distance > 1


#: Row, then column.
Table = dict[str, dict[str, Cell]]


@dataclass(frozen=True)
class Section:
    """``number`` is the paper's, and ``note`` says what was done and how the paper did it."""

    number: str
    title: str
    note: str
    rows: Table = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    @property
    def differences(self) -> list[tuple[str, str, Cell]]:
        cells = ((r, c, cell) for r, row in self.rows.items() for c, cell in row.items())
        return [found for found in cells if found[-1].differs]

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        for name, row in self.rows.items():
            for column, cell in row.items():
                stored["rows"][name][column]["differs"] = cell.differs
        return stored
