"""The formatting layer: count spikes in time bins, pool them in space, and clip the counts."""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemnist_neuro.compiling import compiled
from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import Array, EventBatch, SensorSize, check_inside
from stemnist_neuro.spiketact import skin
from stemnist_neuro.transforms import Framing, Transform
from stemnist_neuro.transforms.base import STEMNIST_DURATION_US, STEMNIST_SENSOR_SIZE

MAX_CHANNELS = 2**22
MAX_LEVELS = 2**15
MAX_BIN_STEPS = 2**31
MAX_TOKEN_VALUES = 2**29

#: Samples are checked and counted about this many values at a time, so that they stay in cache.
_CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class SpikeTactFormatter(Transform):
    """Spikes to tokens of [bins, groups * kinds]. The defaults are the SpikeTact paper's.

    Call it on spikes of [channels, steps] or [samples, channels, steps], on events, or on an
    :class:`EventBatch`. With ``channel = kind * sites + site``::

        token[bin, group * kinds + kind] = min(spikes of that kind, group and bin, levels - 1)

    Steps that fill no whole bin make a last, shorter one. Only the clipping discards spikes.

    Parameters
    ----------
    groups
        A number of runs of neighbouring sites, of which the first may be longer by one; or each
        site's group, from 0.
    sensor_size, kinds
        The channels are the sensor's [polarities, rows, columns], flattened. They hold ``kinds``
        blocks of sites, such as receptor types or polarities.
    step_us, duration_us
        For events: the length of a step, and of a recording.
    """

    bin_steps: int = 10
    groups: int | tuple[int, ...] = skin.ROWS
    levels: int = 8
    sensor_size: SensorSize = skin.SENSOR_SIZE
    kinds: int = len(skin.RECEPTORS)
    step_us: int = skin.STEP_US
    duration_us: int = skin.STEPS * skin.STEP_US

    def __post_init__(self) -> None:
        def set_whole(name: str, low: int, high: int) -> None:
            value = getattr(self, name)
            require(
                isinstance(value, Integral) and low <= int(value) <= high,
                f"{name} must be a whole number from {low} to {high:,}, got {value!r}",
            )
            object.__setattr__(self, name, int(value))

        object.__setattr__(self, "sensor_size", tuple(map(int, self.sensor_size)))
        require(
            len(self.sensor_size) == 3
            and min(self.sensor_size) >= 1
            and self.channels <= MAX_CHANNELS,
            f"sensor_size must be (columns, rows, polarities) with 1 to {MAX_CHANNELS:,} channels, "
            f"got {self.sensor_size}",
        )
        set_whole("bin_steps", 1, MAX_BIN_STEPS)
        set_whole("levels", 2, MAX_LEVELS)
        set_whole("kinds", 1, self.channels)
        set_whole("step_us", 1, 10**9)
        set_whole("duration_us", 1, 10**12)
        require(
            self.channels % self.kinds == 0,
            f"{self.channels} channels do not divide into {self.kinds} kinds",
        )
        if np.ndim(self.groups) == 0:
            set_whole("groups", 1, self.sites)
            return
        groups = np.asarray(self.groups)
        require(
            groups.shape == (self.sites,)
            and groups.dtype.kind in "iu"
            and np.array_equal(np.unique(groups), np.arange(len(np.unique(groups)))),
            f"groups must give each of the {self.sites} sites a group, numbered from 0 with no gap",
        )
        object.__setattr__(self, "groups", tuple(groups.tolist()))

    @classmethod
    def for_taxels(
        cls,
        sensor_size: SensorSize = STEMNIST_SENSOR_SIZE,
        duration_us: int = STEMNIST_DURATION_US,
        *,
        patch: int = 4,
        bin_ms: int = 100,
        levels: int = 8,
        populations: int = 1,
    ) -> SpikeTactFormatter:
        """Pool a grid of taxels into squares of side ``patch``, row by row; edges may be smaller.

        Each polarity is a kind. So is each of ``populations`` grids that are stacked along the
        rows, as afferents of several types are.
        """
        columns, all_rows, polarities = sensor_size
        require(patch >= 1, f"patch must be positive, got {patch}")
        require(
            populations >= 1 and all_rows % populations == 0,
            f"{all_rows} rows do not divide into {populations} populations",
        )
        row, column = np.indices((all_rows // populations, columns)).reshape(2, -1) // patch
        groups = tuple(row * -(-columns // patch) + column)
        return cls(bin_ms, groups, levels, sensor_size, polarities * populations, 1000, duration_us)

    @property
    def channels(self) -> int:
        return math.prod(self.sensor_size)

    @property
    def sites(self) -> int:
        return self.channels // self.kinds

    @property
    def steps(self) -> int:
        """The length of a recording of events. An array of spikes may have any length."""
        return -(-self.duration_us // self.step_us)

    @cached_property
    def pools(self) -> Array:
        """The place in a token that each channel is counted in, [channels]."""
        groups = np.array(self.groups)
        if isinstance(self.groups, int):
            size, larger = divmod(self.sites, self.groups)
            groups = np.arange(self.groups).repeat(size + (np.arange(self.groups) < larger))
        return (groups * self.kinds + np.arange(self.kinds)[:, None]).ravel()

    @cached_property
    def dimensions(self) -> int:
        """The length of a token."""
        return int(self.pools.max()) + 1

    def bins(self, steps: int) -> int:
        """How many tokens ``steps`` steps make."""
        return -(-steps // self.bin_steps)

    def __call__(self, spikes: ArrayLike | EventBatch) -> Array:
        if isinstance(spikes, EventBatch) or is_events(spikes):
            return super().__call__(spikes)  # type: ignore[arg-type]
        return self._sum(spikes, self.dtype, self.levels - 1)

    def apply(self, batch: EventBatch) -> Array:
        return self.quantize(self._count_events(batch))

    def to_spikes(self, batch: EventBatch) -> Array:
        """Events as the array that gives the same tokens: [samples, channels, steps]."""
        self.check_events(batch)
        frames = Framing(self.sensor_size, self.steps, self.steps * self.step_us).count(batch)
        return frames.reshape(len(batch), self.steps, self.channels).swapaxes(1, 2)

    def count(self, spikes: ArrayLike | EventBatch, *, first_step: int = 0) -> Array:
        """Bin and pool with no clipping, so that the result sums to the number of spikes.

        ``first_step`` says how many steps of the first bin passed before an array's start.
        """
        if isinstance(spikes, EventBatch):
            return self._count_events(spikes)
        require(0 <= first_step < self.bin_steps, f"step {first_step} is not in the first bin")
        return self._sum(spikes, np.int64, 2**62, first_step)

    def integrate(self, signal: ArrayLike) -> Array:
        """As :meth:`count` for a signal that is not whole numbers, such as firing rates."""
        return self._sum(signal, np.float64, sys.float_info.max)

    def quantize(self, counts: Array) -> Array:
        """Clip counts to ``levels - 1``. They become uint8, or int16 past 256 levels."""
        return np.minimum(counts, self.levels - 1).astype(self.dtype)

    @property
    def dtype(self) -> type:
        return np.uint8 if self.levels <= 256 else np.int16

    def stream(self) -> TokenStream:
        """Return a formatter with memory, for spikes that arrive a few steps at a time."""
        return TokenStream(self)

    def check_events(self, batch: EventBatch) -> None:
        """Refuse events that lie off the sensor or outside the recording."""
        check_inside(batch.events, self.sensor_size)
        first, last = batch.events["t"].min(initial=0), batch.events["t"].max(initial=0)
        require(first >= 0, f"event times cannot be negative, but begin at {first} us")
        require(
            last <= self.duration_us,
            f"events last until {last} us, past the formatter's duration_us of "
            f"{self.duration_us}; raise it or crop the recording",
        )

    def check_shape(self, spikes: Array) -> None:
        """Refuse what is not numbers of [channels, steps] or [samples, channels, steps]."""
        if spikes.dtype.kind not in "biuf":
            raise InputError(f"spikes must be numbers, got {spikes.dtype}")
        if spikes.ndim not in (2, 3) or spikes.shape[-2] != self.channels:
            transposed = spikes.ndim in (2, 3) and spikes.shape[-1] == self.channels
            raise InputError(
                f"spikes must be [samples, {self.channels} channels, steps] or [{self.channels} "
                f"channels, steps], got {list(spikes.shape)}"
                + ("; it looks transposed, so swap its last two axes" if transposed else "")
            )

    def _count_events(self, batch: EventBatch) -> Array:
        self.check_events(batch)
        bins = self.bins(self.steps)
        framing = Framing(self.sensor_size, bins, bins * self.bin_steps * self.step_us)
        token, channel = np.divmod(framing.cells(batch), self.channels)
        shape = self._token_shape(len(batch), self.steps)
        places = token * self.dimensions + self.pools[channel]
        return np.bincount(places, minlength=math.prod(shape)).reshape(shape)

    def _token_shape(self, samples: int, steps: int) -> tuple[int, int, int]:
        shape = samples, self.bins(steps), self.dimensions
        if math.prod(shape) > MAX_TOKEN_VALUES:
            raise InputError(
                f"tokens of {list(shape)} exceed the limit of {MAX_TOKEN_VALUES:,} values; widen "
                "the bins or the groups, or give fewer samples at a time"
            )
        return shape

    def _sum(self, values: ArrayLike, dtype: type, ceiling: float, first_step: int = 0) -> Array:
        values = np.asarray(values)
        self.check_shape(values)
        samples = values if values.ndim == 3 else values[None]
        shape = self._token_shape(len(samples), first_step + values.shape[-1])
        sums: Array = np.zeros(shape, dtype)
        per_chunk = max(_CHUNK_VALUES // max(math.prod(samples.shape[1:]), 1), 1)
        for first in range(0, len(samples), per_chunk):
            chunk = checked_values(samples[first : first + per_chunk], whole=dtype != np.float64)
            wide = np.int32 if chunk.dtype == np.uint8 else chunk.dtype
            pooled = np.empty((self.dimensions, values.shape[-1]), wide)
            _pool_bin_and_clip(
                chunk, self.pools, self.bin_steps, first_step, ceiling, pooled, sums[first:]
            )
        return sums if values.ndim == 3 else sums[0]


class TokenStream:
    """Gives the tokens of the batch call, however the spikes are cut into pieces."""

    def __init__(self, formatter: SpikeTactFormatter) -> None:
        self.formatter = formatter
        self._open_steps = 0
        self._open_counts = np.zeros((0, formatter.dimensions), np.int64)

    def push(self, spikes: ArrayLike) -> Array:
        """Take [channels, steps], or one step of [channels]. Return the tokens now complete."""
        spikes = np.asarray(spikes)
        require(spikes.ndim <= 2, f"a stream takes [channels, steps], got {list(spikes.shape)}")
        spikes = spikes[:, None] if spikes.ndim == 1 else spikes
        counts = self.formatter.count(spikes, first_step=self._open_steps)
        counts[: len(self._open_counts)] += self._open_counts
        complete, self._open_steps = divmod(
            self._open_steps + spikes.shape[1], self.formatter.bin_steps
        )
        self._open_counts = counts[complete:]
        return self.formatter.quantize(counts[:complete])

    def flush(self) -> Array:
        """End the recording: return the token of an unfinished bin, if any, and start anew."""
        counts, self._open_counts, self._open_steps = self._open_counts, self._open_counts[:0], 0
        return self.formatter.quantize(counts)


def is_events(spikes: object) -> bool:
    """Whether this is a structured array, as Tonic's events are."""
    return isinstance(spikes, np.ndarray) and spikes.dtype.names is not None


def ends_bin(step: Any, bin_steps: int, sample_steps: int | None) -> Any:
    """Whether a step, counted from 0 through samples that follow each other, is its bin's last."""
    passed = step % sample_steps + 1 if sample_steps else step + 1
    return (passed % bin_steps == 0) | (passed == sample_steps)


def pool_matrix(pools: ArrayLike) -> Any:
    """Pooling as a sparse matrix of [dimensions, channels], from each channel's place."""
    from scipy.sparse import csr_matrix

    pools = np.asarray(pools)
    require(
        pools.ndim == 1 and pools.dtype.kind in "iu" and len(pools) and pools.min() >= 0,
        "pools must give each channel a place in the output, as a whole number from 0",
    )
    return csr_matrix((np.ones(len(pools), np.int64), (pools, np.arange(len(pools)))))


def checked_values(values: Array, *, whole: bool = True) -> Array:
    """Refuse NaN, negative and fractional counts. Return them contiguous: uint8 if they fit."""
    if whole and values.dtype in (np.uint8, np.bool_):
        return np.ascontiguousarray(values, np.uint8)
    low, high = values.min(initial=0), values.max(initial=0)
    require(np.isfinite([low, high]).all(), "spikes must be finite, but hold NaN or inf")
    require(low >= 0, f"spikes cannot be negative, but hold {low}; give each polarity a channel")
    if not whole:
        return np.ascontiguousarray(values, np.float64)
    require(float(high) < 2**24, f"spike counts must be below {2**24:,}, but reach {high}")
    counts = np.ascontiguousarray(values, np.uint8 if high < 256 else np.int64)
    require(
        values.dtype.kind != "f" or np.array_equal(counts, values),
        "spikes must be whole numbers, but hold fractions; threshold or sample a rate first",
    )
    return counts


@partial(compiled, nogil=True)
def _pool_bin_and_clip(
    values: Any, pools: Any, bin_steps: int, first_step: int, ceiling: Any, pooled: Any, out: Any
) -> None:
    """Pooling comes first, because whole rows add with vector instructions."""
    samples, channels, steps = values.shape
    for sample in range(samples):
        pooled[:] = 0
        for channel in range(channels):
            source, target = values[sample, channel], pooled[pools[channel]]
            for step in range(steps):
                target[step] += source[step]
        for place in range(len(pooled)):
            row, sums = pooled[place], out[sample, :, place]
            total, index, last = ceiling * 0, 0, min(bin_steps - first_step, steps) - 1
            # One flat loop: an inner loop for each short bin costs several times as much.
            for step in range(steps):
                total += row[step]
                if step == last:
                    sums[index] = min(total, ceiling)
                    total, index, last = ceiling * 0, index + 1, min(last + bin_steps, steps - 1)
