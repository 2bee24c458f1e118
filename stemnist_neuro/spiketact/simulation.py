"""Labelled touches on the simulated skin."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.spiketact.patterns import TOUCHES, touch_pressure
from stemnist_neuro.spiketact.receptors import poisson_spikes, receptor_rates
from stemnist_neuro.spiketact.skin import CHANNELS, STEPS, TRANSDUCERS

PAPER_PER_CLASS = 200
MAX_PER_CLASS = 2000


@dataclass(frozen=True, eq=False)
class Touch:
    """Every stage of one sample: [21, steps] of pressure, and [84, steps] of rates and spikes."""

    label: int
    pressure_kpa: Array
    rates_hz: Array
    spikes: Array


def each_touch(
    per_class: int = PAPER_PER_CLASS,
    seed: int = DEFAULT_SEED,
    *,
    classes: int = len(TOUCHES),
    gains: ArrayLike = 1.0,
) -> Iterator[Touch]:
    """Yield touches class by class. Each depends only on the seed, its class and its number.

    Parameters
    ----------
    classes
        How many of tap, press, slide, texture, pinch and roll, from the first.
    gains
        A factor on the pressure that each of the 21 transducers reads, as after drift.
    """
    require(
        1 <= per_class <= MAX_PER_CLASS,
        f"the samples per class must be 1 to {MAX_PER_CLASS:,}, got {per_class}",
    )
    require(1 <= classes <= len(TOUCHES), f"classes must be 1 to {len(TOUCHES)}, got {classes}")
    require(seed >= 0, f"the seed must be a whole number from 0, got {seed}")
    gain = np.asarray(gains, np.float32).reshape(-1, 1)
    require(
        len(gain) in (1, TRANSDUCERS) and np.all(np.isfinite(gain) & (gain >= 0)),
        f"gains must be one or {TRANSDUCERS} finite numbers from 0",
    )

    def simulate(label: int, number: int) -> Touch:
        rng = np.random.default_rng([seed, label, number])
        pressure = touch_pressure(TOUCHES[label], rng) * gain
        rates = receptor_rates(pressure)
        return Touch(label, pressure, rates, poisson_spikes(rates, rng))

    return (simulate(label, number) for label in range(classes) for number in range(per_class))


def simulate_touches(
    per_class: int = PAPER_PER_CLASS,
    seed: int = DEFAULT_SEED,
    *,
    classes: int = len(TOUCHES),
    gains: ArrayLike = 1.0,
) -> tuple[Array, Array]:
    """The spikes, uint8 [samples, 84, 1000], and the labels of :func:`each_touch`."""
    touches = each_touch(per_class, seed, classes=classes, gains=gains)
    labels = np.arange(classes).repeat(per_class)
    sample = np.dtype((np.uint8, (CHANNELS, STEPS)))
    return np.fromiter((touch.spikes for touch in touches), sample, len(labels)), labels
