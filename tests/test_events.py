import numpy as np
import pytest
from hypothesis import given

from stemnist_neuro import EventBatch, InputError
from stemnist_neuro.events import as_events, frame_times_us, make_events
from tests.events import batches


@given(batches())
def test_take_and_keep_agree_with_plain_lists(batch):
    order = [*reversed(range(len(batch))), 0]
    assert [s.tolist() for s in batch.take(order)] == [batch[i].tolist() for i in order]
    kept = batch.keep(batch.events["p"] == 1)
    assert [s.tolist() for s in kept] == [s[s["p"] == 1].tolist() for s in batch]


def test_writing_to_a_sample_leaves_the_batch_alone():
    batch = EventBatch.from_samples([make_events(1, 2, [3], 1)])
    batch[0]["x"] = 9
    assert batch[0].tolist() == [(1, 2, 3, 1)]


@pytest.mark.parametrize("bins", [20, 40, 80, 240])
def test_each_frame_falls_in_its_own_bin(bins):
    frames = np.arange(240)
    assert np.array_equal(frame_times_us(frames, 120) * bins // 2_000_000, frames * bins // 240)


def test_signed_polarities_and_a_missing_y_are_converted():
    foreign = np.array([(5, 3, -1), (6, 4, 1)], [("t", int), ("x", int), ("p", int)])
    assert as_events(foreign).tolist() == [(3, 0, 5, 0), (4, 0, 6, 1)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((40000, 0, 5, 1), "field x"),
        ((1, -1, 5, 1), "field y"),
        ((1, 1, 0.25, 1), "looks like seconds"),
        ((1, 1, np.nan, 1), "finite"),
        ((1, 1, 5, 2), "polarities"),
    ],
)
def test_values_that_would_not_survive_conversion_are_refused(row, cause):
    with pytest.raises(InputError, match=cause):
        as_events(np.array([row], [(name, float) for name in "xytp"]))
