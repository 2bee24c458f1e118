"""The paper's skin: 21 transducers, each read by four kinds of receptor, once a millisecond."""

from collections.abc import Iterable

import numpy as np

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch, make_events

RECEPTORS = ("SA1", "RA1", "SA2", "RA2")
ROWS, COLUMNS, PITCH_CM = 7, 3, 1.5
TRANSDUCERS = ROWS * COLUMNS

#: Channel = receptor * 21 + transducer.
CHANNELS = len(RECEPTORS) * TRANSDUCERS

#: As events, ``x`` is the transducer and ``y`` the receptor.
SENSOR_SIZE = (TRANSDUCERS, len(RECEPTORS), 1)

STEP_US = 1000
STEP_S = STEP_US / 1e6
STEPS = 1000


def spikes_to_events(spikes: Iterable[Array]) -> EventBatch:
    """Turn spike counts of [samples, 84, steps] into events of :data:`SENSOR_SIZE`."""
    samples = []
    for sample in spikes:
        require(
            sample.shape[:-1] == (CHANNELS,)
            and sample.dtype.kind in "biu"
            and sample.min(initial=0) >= 0,
            f"a sample must be counts of [{CHANNELS}, steps], got {sample.dtype} of "
            f"{list(sample.shape)}",
        )
        cells = np.flatnonzero(sample.T != 0)
        step, channel = np.divmod(cells.repeat(sample.T.flat[cells].astype(np.intp)), CHANNELS)
        samples.append(
            make_events(channel % TRANSDUCERS, channel // TRANSDUCERS, step * STEP_US, 0)
        )
    return EventBatch.from_samples(samples)
