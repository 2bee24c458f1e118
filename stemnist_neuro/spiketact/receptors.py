"""Four kinds of receptor as firing rates, and Poisson spikes drawn from them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.spiketact.skin import STEP_S, TRANSDUCERS

MAX_DURATION_S = 600


@dataclass(frozen=True)
class SlowlyAdapting:
    """``drive = gain_hz * log(1 + |pressure| / knee_kpa)``, less a share of its running mean.

    A rate up to ``floor_hz`` is silence, and ``dead_time_s`` makes high rates saturate.
    """

    gain_hz: float
    knee_kpa: float
    adapted_share: float
    tau_s: float
    floor_hz: float
    dead_time_s: float = 0.0

    def rate_hz(self, pressure_kpa: Array) -> Array:
        drive = self.gain_hz * np.log1p(np.abs(pressure_kpa) / self.knee_kpa)
        leak = STEP_S / self.tau_s
        taps = np.array([[self.adapted_share * leak, 0], [1, leak - 1]], drive.dtype)
        rate = drive - lfilter(*taps, drive)
        rate *= rate > self.floor_hz
        return rate / (1 + rate * self.dead_time_s)


@dataclass(frozen=True)
class RapidlyAdapting:
    """``gain_hz`` per kPa of the pressure's first or second difference from step to step."""

    gain_hz: float
    order: int

    def rate_hz(self, pressure_kpa: Array) -> Array:
        before = pressure_kpa[:, :1].repeat(self.order, axis=1)
        return self.gain_hz * np.abs(np.diff(pressure_kpa, self.order, prepend=before))


#: SA1, RA1, SA2 and RA2, with the constants behind the paper's results.
RECEPTOR_MODELS = (
    SlowlyAdapting(40, knee_kpa=5, adapted_share=0.15, tau_s=0.5, floor_hz=5, dead_time_s=0.001),
    RapidlyAdapting(6, order=1),
    SlowlyAdapting(10.5, knee_kpa=8, adapted_share=0.16, tau_s=0.8, floor_hz=4),
    RapidlyAdapting(2.5, order=2),
)


def receptor_rates(pressure_kpa: Array) -> Array:
    """Rates in Hz, [4 * transducers, steps], from signed pressure of [transducers, steps]."""
    return np.concatenate([model.rate_hz(pressure_kpa) for model in RECEPTOR_MODELS])


def poisson_spikes(rates_hz: Array, rng: np.random.Generator) -> Array:
    """One for each step in which a Poisson process of that rate fires, as uint8."""
    silence = np.exp(rates_hz * -STEP_S)
    return (rng.random(rates_hz.shape, np.float32) >= silence).view(np.uint8)


def encode_fbg(
    shift_nm: ArrayLike,
    rate_hz: float,
    *,
    kpa_per_nm: float = 1000.0,
    seed: int | np.random.Generator = DEFAULT_SEED,
) -> Array:
    """Spikes of [84, milliseconds] from a real skin's wavelength shifts of [frames, 21].

    The shifts are signed, and zero at rest. SA1 and SA2 answer their magnitude, so tension and
    compression look alike. Frames are interpolated linearly to 1 ms.

    Parameters
    ----------
    kpa_per_nm
        The pressure that a shift stands for. The default is no calibration: it puts a firm touch
        (0.1 nm) and the interrogator's resolution (1 pm) near the simulated peak and noise.
    """
    shift = np.asarray(shift_nm)
    require(
        shift.ndim == 2 and shift.shape[1] == TRANSDUCERS and shift.dtype.kind in "iuf",
        f"shifts must be numbers of [frames, {TRANSDUCERS}], got {shift.dtype} of "
        f"{list(shift.shape)}" + ("; transpose them" if shift.shape[:1] == (TRANSDUCERS,) else ""),
    )
    require(np.isfinite(shift).all(), "the shifts hold NaN or inf")
    require(
        np.abs(shift).max(initial=0) < 100,
        "the shifts exceed 100 nm, which looks like wavelengths; subtract the resting wavelengths",
    )
    require(0 < kpa_per_nm < math.inf, f"kpa_per_nm must be positive, got {kpa_per_nm}")
    require(
        0 < rate_hz <= 1 / STEP_S,
        f"rate_hz must be above 0 and at most 1000, got {rate_hz}; decimate a faster signal first",
    )
    duration_s = len(shift) / rate_hz
    require(
        0 < duration_s <= MAX_DURATION_S,
        f"the shifts last {duration_s:g} s; give between one frame and {MAX_DURATION_S} s",
    )
    frame_at = np.arange(round(duration_s / STEP_S)) * (STEP_S * rate_hz)
    resampled = [np.interp(frame_at, np.arange(len(shift)), column) for column in shift.T]
    rates = receptor_rates(kpa_per_nm * np.array(resampled, np.float32))
    return poisson_spikes(rates, np.random.default_rng(seed))
