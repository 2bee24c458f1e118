import json
from dataclasses import replace

import numpy as np
import pytest
import tonic
from hypothesis import given, settings

from stemnist_neuro import EventBatch, InputError, load_recordings
from stemnist_neuro import transforms as tr
from stemnist_neuro.events import check_inside, make_events
from tests.events import batches, random_events

FIXED = [
    tr.ToFixedFrames(),
    tr.ToBinaryFrames(),
    tr.ToRootFrames(),
    tr.ToHeldFrames(n_bins=3),
    tr.ToPolarityMap(),
    tr.ToTimeSurfaces(),
    tr.Centre(),
    tr.Rescale(),
    tr.Rescale((8, 8, 2), keep_aspect=False),
    tr.ToStrokePhase(),
    tr.ToStrokePhase(by="time"),
    tr.ToStrokeImage(),
    tr.FromFirstContact(),
]
RANDOM = [
    tr.RandomAffine,
    tr.RandomTimeWarp,
    tr.RandomJitter,
    tr.RandomDrop,
    tr.RandomNoise,
    tr.RandomDeadTaxels,
    tr.RandomStrokeOrder,
]


def test_frames_equal_tonics_on_real_recordings(reference):
    batch = load_recordings(reference / "stemnist/reencoded.zip").batch.take(range(0, 6545, 13))
    oracle = tonic.transforms.ToFrame(
        (16, 16, 2), time_window=100_000, start_time=0, end_time=2_000_000
    )
    assert np.array_equal(tr.ToFixedFrames()(batch), [oracle(sample) for sample in batch])


@given(batches())
def test_frames_keep_every_event_in_its_polarity(batch):
    counts = tr.ToFixedFrames(n_bins=7)(batch).sum(axis=(1, 3, 4))
    assert counts.tolist() == [np.bincount(s["p"], minlength=2).tolist() for s in batch]
    assert np.array_equal(tr.ToPolarityMap()(batch).sum(axis=(2, 3)), counts[:, ::-1])
    assert np.array_equal(tr.ToBinaryFrames()(batch), tr.ToFixedFrames()(batch) > 0)
    assert np.array_equal(tr.ToRootFrames()(batch), np.rint(tr.ToFixedFrames()(batch) ** 0.5))


def test_a_count_past_int16_does_not_wrap():
    assert tr.ToFixedFrames()(make_events(0, 0, np.zeros(40_000), 1)).max() == 40_000


@pytest.mark.parametrize(
    "event", [(16, 0, 0, 0), (0, 16, 0, 0), (0, 0, 2_000_001, 0), (0, 0, -1, 0)]
)
def test_an_event_outside_the_frames_is_an_error(event):
    x, y, t, p = event
    with pytest.raises(InputError, match="span"):
        tr.ToFixedFrames()(make_events(x, y, [t], p))


@pytest.mark.parametrize("transform", FIXED, ids=repr)
@settings(max_examples=20)
@given(batch=batches())
def test_a_batch_gives_what_its_samples_give(transform, batch):
    restored = tr.Transform.from_json(json.loads(json.dumps(transform.to_json())))
    for together, sample in zip(transform(batch), batch, strict=True):
        assert np.array_equal(together, restored(sample))
        assert together.dtype.names is None or len(together) == len(sample)


@pytest.mark.parametrize("kind", RANDOM)
@settings(max_examples=20)
@given(batch=batches())
def test_augmented_events_are_seeded_ordered_and_on_the_sensor(kind, batch):
    result = kind(seed=3)(batch)
    assert result.events.tobytes() == kind(seed=3)(batch).events.tobytes()
    check_inside(result.events, (16, 16, 2))
    for sample in result:
        assert np.all(np.diff(sample["t"], prepend=0, append=2_000_000) >= 0)
    if kind not in (tr.RandomDrop, tr.RandomNoise, tr.RandomDeadTaxels):
        assert result.counts.tolist() == batch.counts.tolist()


@pytest.mark.parametrize("kind", RANDOM)
def test_each_call_draws_anew(kind):
    events, augment = random_events(np.random.default_rng(0), 200), kind(seed=0)
    assert len({augment(events).tobytes() for _ in range(20)}) > 1


def test_jitter_has_no_bias():
    moved = tr.RandomJitter(std_taxels=1, seed=0)(make_events(8, 8, np.zeros(20_000), 1))
    assert (moved["x"].mean(), moved["y"].mean()) == pytest.approx((8, 8), abs=0.03)


def test_a_stroke_image_ignores_place_and_pace_and_keeps_polarity():
    events = random_events(np.random.default_rng(0), 80, (8, 8, 2))
    moved = make_events(events["x"] + 5, events["y"] + 3, events["t"] // 2 + 1000, events["p"])
    image = tr.ToStrokeImage()
    assert np.abs(image(events) - image(moved)).max() <= 1
    on_only = image(events[events["p"] == 1]).reshape(4, 5, 2, 12, 12)
    assert not on_only[:, :, 0].any()
    assert (on_only[0].astype(int) ** 2).sum() == pytest.approx(1024, rel=0.1)


def test_by_hand():
    events = make_events([0, 2, 4], [1, 1, 1], [100, 100, 1000], 1)
    assert tr.Centre((9, 9, 2))(events)[["x", "y"]].tolist() == [(2, 4), (4, 4), (6, 4)]
    assert tr.ToStrokePhase(300)(events)["t"].tolist() == [0, 0, 200]
    surfaces = tr.ToTimeSurfaces((5, 2, 2), 2, 2000, tau_us=1000)(events)
    assert surfaces[:, 1, 1, 0] == pytest.approx(np.exp([-0.9, -1.9]))
    assert tr.ToHeldFrames((5, 2, 2), 1, 2000, steps=2)(np.repeat(events, 4))[
        :, 1, 1, 0
    ].tolist() == [8, 8]


@pytest.mark.parametrize(
    "dataset", [tonic.datasets.NMNIST, tonic.datasets.DVSGesture, tonic.datasets.SHD]
)
def test_tonics_own_dtypes_work(dataset):
    size = dataset.sensor_size
    ours = random_events(np.random.default_rng(0), 300, size)
    theirs = np.zeros(len(ours), dataset.dtype)
    for field in theirs.dtype.names:
        theirs[field] = ours[field]
    steps = tr.Compose([tr.RandomAffine(size, seed=1), tr.Centre(size), tr.ToFixedFrames(size)])
    again = replace(steps, transforms=[replace(step) for step in steps.transforms])
    assert np.array_equal(steps(theirs), again(ours))


def test_compose_frames_an_empty_sample_and_checks_the_order():
    empty = EventBatch.from_samples([make_events(0, 0, [], 0)])
    assert tr.Compose([tr.Centre(), tr.ToFixedFrames()])(empty).shape == (1, 20, 2, 16, 16)
    with pytest.raises(InputError, match="before the framing"):
        tr.Compose([tr.ToFixedFrames(), tr.Centre()])(empty)
