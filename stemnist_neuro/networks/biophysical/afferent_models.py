"""The four afferent types of glabrous skin as Brian2 text and numbers.

The numbers are our own, chosen so that the responses fall within those of TouchSim (Saal et
al., PNAS 2017). TouchSim has no SA2, so that one follows only the textbook description.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.networks.biophysical.parameters import (
    Parameters,
    changed,
    check_equations,
    check_parameters,
)

#: ``depth`` is the indentation summed over the receptive field. A spike resets ``v`` to zero and
#: adds ``jump`` to ``adaptation``.
MEMBRANE = """
ddepth/dt = -leak*depth : metre
dv/dt = (drive - adaptation + jitter - v)/tau_m : volt (unless refractory)
dadaptation/dt = -adaptation/tau_adaptation : volt
"""
_SLOWLY_ADAPTING = """
dskin/dt = (depth - skin)/tau_skin : metre
dslow/dt = (skin - slow)/tau_slow : metre
drive = tonic*skin + phasic*(skin - slow) : volt
"""
_VELOCITY = """
douter/dt = (depth - outer)/tau_skin : metre
dskin/dt = (outer - skin)/tau_skin : metre
dslow/dt = (skin - slow)/tau_slow : metre
drive = phasic*abs(skin - slow) : volt
"""
_ACCELERATION = """
dskin/dt = (depth - skin)/tau_skin : metre
dslow/dt = (skin - slow)/tau_slow : metre
dcapsule/dt = (skin - slow - capsule)/tau_slow : metre
drive = phasic*(skin - slow - capsule) : volt
"""
_MEMBRANE_KEYS = ("tau_m_ms", "threshold_mv", "t_refractory_ms", "jump_mv", "tau_adaptation_ms")


@dataclass(frozen=True)
class Population:
    """One afferent under each taxel.

    Attributes
    ----------
    transduction
        Brian2 equations from ``depth``, in metres, to ``drive``, in volts.
    field_mm
        The standard deviation of the Gaussian receptive field.
    parameters
        Those of the transduction and of :data:`MEMBRANE`, and ``noise_mv``, the standard deviation
        of the free membrane when noise is on.
    """

    name: str
    transduction: str
    field_mm: float
    parameters: Parameters

    def __post_init__(self) -> None:
        check_equations(self.transduction)
        check_parameters({**self.parameters, "field_mm": self.field_mm})
        require(self.field_mm > 0, f"{self.name}: field_mm must be positive, got {self.field_mm}")
        for key in (*_MEMBRANE_KEYS, "noise_mv"):
            require(key in self.parameters, f"{self.name}: the parameter {key} is missing")

    def with_parameters(self, **changes: float) -> Population:
        field_mm = changes.pop("field_mm", self.field_mm)
        return replace(self, field_mm=field_mm, parameters=changed(self.parameters, changes))


def _population(
    name: str, transduction: str, field_mm: float, membrane: tuple[float, ...], **others: float
) -> Population:
    of_membrane = dict(zip(_MEMBRANE_KEYS, membrane, strict=True))
    return Population(name, transduction, field_mm, of_membrane | others)


SA1 = _population(
    *("SA1", _SLOWLY_ADAPTING, 2, (8, 10, 2, 19, 100)),
    tonic_mv_per_mm=90,
    phasic_mv_per_mm=120,
    tau_skin_ms=2,
    tau_slow_ms=80,
    noise_mv=3,
)
RA1 = _population(
    *("RA1", _VELOCITY, 3, (0.6, 10, 2.5, 60, 6)),
    phasic_mv_per_mm=640,
    tau_skin_ms=1.4,
    tau_slow_ms=3.6,
    noise_mv=1,
)
SA2 = _population(
    *("SA2", _SLOWLY_ADAPTING, 6, (15, 10, 3, 45, 50)),
    tonic_mv_per_mm=70,
    phasic_mv_per_mm=0,
    tau_skin_ms=15,
    tau_slow_ms=80,
    noise_mv=0.5,
)
RA2 = _population(
    *("RA2", _ACCELERATION, 10, (0.55, 10, 1.6, 20, 3)),
    phasic_mv_per_mm=78_000,
    tau_skin_ms=0.55,
    tau_slow_ms=0.44,
    noise_mv=1,
)
POPULATIONS = {population.name: population for population in (SA1, RA1, SA2, RA2)}


@dataclass(frozen=True)
class Afferents:
    """Which populations lie under a sensor, and how its readings become indentation.

    Attributes
    ----------
    pitch_mm, positions_mm
        The spacing of a square grid, by default STEMNIST's; or each taxel's own coordinates, row by
        row, in two or three dimensions.
    mm_per_unit
        Indentation per unit of pressure, counted from a recording's first frame.
    mm_per_event, tau_event_ms
        What an ON event adds and an OFF event removes. It fades, because events do not say when a
        slow release has ended.
    noise
        A factor on each population's ``noise_mv``.
    """

    populations: tuple[Population, ...] = tuple(POPULATIONS.values())
    pitch_mm: float = 9.4
    positions_mm: tuple[tuple[float, ...], ...] | None = None
    mm_per_unit: float = 0.01
    mm_per_event: float = 0.1
    tau_event_ms: float = 150.0
    noise: float = 0.0

    def __post_init__(self) -> None:
        require(self.populations, "give at least one population of afferents")
        for name in ("pitch_mm", "mm_per_unit", "mm_per_event", "tau_event_ms"):
            value = getattr(self, name)
            require(0 < value < np.inf, f"{name} must be positive, got {value}")
        require(0 <= self.noise < np.inf, f"noise must be 0 or more, got {self.noise}")
        if self.positions_mm is not None:
            places = np.asarray(self.positions_mm, float)
            require(
                places.ndim == 2 and np.isfinite(places).all(),
                "positions_mm must be finite coordinates of [taxels, dimensions]",
            )
            object.__setattr__(self, "positions_mm", tuple(map(tuple, places.tolist())))

    @classmethod
    def named(cls, *names: str, **settings: Any) -> Afferents:
        """With the built-in populations of these names."""
        for name in names:
            require(name.upper() in POPULATIONS, f"{name!r} is not among {', '.join(POPULATIONS)}")
        return cls(tuple(POPULATIONS[name.upper()] for name in names), **settings)

    def positions(self, rows: int, columns: int) -> Array:
        """[taxels, dimensions], in mm."""
        if self.positions_mm is None:
            return np.indices((rows, columns)).reshape(2, -1).T * self.pitch_mm
        require(
            len(self.positions_mm) == rows * columns,
            f"{len(self.positions_mm)} positions were given for {rows}x{columns} taxels",
        )
        return np.array(self.positions_mm)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Afferents:
        populations: Any = tuple(Population(**population) for population in stored["populations"])
        return cls(**stored | {"populations": populations})
