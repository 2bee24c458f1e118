"""Random events for property tests."""

import numpy as np
from hypothesis import strategies as st

from stemnist_neuro.events import EventBatch, make_events


def random_events(rng, count, size=(16, 16, 2), duration_us=2_000_000):
    x, y, p = rng.integers(size, size=(count, 3)).T
    return make_events(x, y, np.sort(rng.integers(duration_us, size=count)), p)


@st.composite
def batches(draw):
    """Batches in which empty and one-event samples are common."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    counts = draw(st.lists(st.sampled_from([0, 1, 2, 7, 150]), min_size=1, max_size=5))
    return EventBatch.from_samples(random_events(rng, count) for count in counts)


def same_recordings(first, second):
    return (
        first.batch.events.tobytes() == second.batch.events.tobytes()
        and first.batch.offsets.tolist() == second.batch.offsets.tolist()
        and first.sample_ids.tolist() == second.sample_ids.tolist()
        and first.labels.tolist() == second.labels.tolist()
        and first.writers.tolist() == second.writers.tolist()
        and (first.classes, first.sensor_size) == (second.classes, second.sensor_size)
    )
