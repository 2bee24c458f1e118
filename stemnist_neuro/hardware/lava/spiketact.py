"""Make SpikeTact tokens on Lava, from any program: Lava itself loads only in the worker."""

import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import ArrayLike

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch
from stemnist_neuro.hardware.lava.runner import MAX_VALUES_PER_RUNTIME, check_available
from stemnist_neuro.hardware.lava.supervisor import Message, supervise
from stemnist_neuro.progress import progress_bar
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter, checked_values, is_events
from stemnist_neuro.stored import json_as_array

#: For stock processes. Synaptic input has 16 signed bits, a weight 8 and a threshold 17.
STOCK_MAX_COUNT = 2**14
STOCK_MAX_LEVELS = 256
STOCK_MAX_SAMPLE_STEPS = 2**17

#: A larger sample goes step by step, to spare shared memory. Lava keeps room there for 64 messages
#: between two processes, hence the lower limit after binning.
_MAX_WHOLE_VALUES, _MAX_BINNED_VALUES = 2**22, 2**16


def check_stock_limits(formatter: SpikeTactFormatter, sample_steps: int | None) -> None:
    """Refuse settings that Loihi's word lengths cannot hold."""
    for name, value, limit in (
        ("levels", formatter.levels, STOCK_MAX_LEVELS),
        ("steps in a bin", formatter.bin_steps, STOCK_MAX_COUNT),
        ("steps in a sample", 1 if sample_steps is None else sample_steps, STOCK_MAX_SAMPLE_STEPS),
    ):
        require(1 <= value <= limit, f"stock processes allow 1 to {limit:,} {name}, got {value:,}")


def tokenize_on_lava(
    spikes: ArrayLike | EventBatch,
    formatter: SpikeTactFormatter | None = None,
    *,
    stock: bool = False,
    stepwise: bool = False,
    fixed_point: bool = True,
) -> Array:
    """What ``formatter(spikes)`` returns, computed by Lava's simulator.

    Parameters
    ----------
    stock
        Use ``StockSpikeTactLayer``, which is always stepwise and in fixed point.
    stepwise
        Take one Lava step per time step instead of one per sample.
    """
    formatter = formatter or SpikeTactFormatter()
    require(fixed_point or not stock, "Lava's graded neurons have no floating-point model")
    check_available("lava")
    samples: Array | EventBatch
    if isinstance(spikes, EventBatch):
        samples, single, steps = spikes, False, formatter.steps
    elif is_events(spikes):
        samples, single, steps = (
            EventBatch.from_samples([np.asarray(spikes)]),
            True,
            formatter.steps,
        )
    else:
        array = np.asarray(spikes)
        formatter.check_shape(array)
        single, steps = array.ndim == 2, array.shape[-1]
        samples = array[None] if single else array
    # Lava hangs on an error inside a running model, so bad input is found here.
    shape = formatter(samples).shape[single:]
    if 0 in shape:
        return np.zeros(shape, formatter.dtype)
    if stock:
        check_stock_limits(formatter, steps)
        largest = formatter.count(samples).max()
        require(
            largest <= STOCK_MAX_COUNT,
            f"stock processes count to {STOCK_MAX_COUNT:,}, but one pool has {largest:,} in a bin",
        )
    large = (
        formatter.channels * steps > _MAX_WHOLE_VALUES
        or formatter.channels * formatter.bins(steps) > _MAX_BINNED_VALUES
    )
    settings = {
        "formatter": formatter.to_json(),
        "steps": steps,
        "stock": stock,
        "stepwise": stepwise or stock or large,
        "fixed_point": fixed_point,
    }
    shared = {"settings": json_as_array(settings)}
    found = []
    with progress_bar("Running on Lava", math.prod(shape[:-1]), "token") as bar:
        for part in _parts(samples):
            messages = supervise(f"{__package__}.spiketact_job:tokenize", shared | part)
            with closing(messages):
                for message in messages:
                    found.append(message["tokens"])
                    bar.update(len(found[-1]))
    return np.concatenate(found).reshape(shape)


def _parts(samples: Array | EventBatch) -> Iterator[Message]:
    """The input of each runtime."""
    if isinstance(samples, EventBatch):
        yield {
            "events": np.frombuffer(samples.events.tobytes(), np.uint8),
            "counts": samples.counts,
        }
        return
    per_runtime = max(MAX_VALUES_PER_RUNTIME // samples[0].size, 1)
    for first in range(0, len(samples), per_runtime):
        yield {"spikes": checked_values(samples[first : first + per_runtime])}
