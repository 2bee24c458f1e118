import numpy as np
import pytest
import tonic
import torch
from torch.utils.data import DataLoader

from stemnist_neuro import (
    STEMNIST,
    SimulatedSTEMNIST,
    ToFixedFrames,
    collate_events,
    load_recordings,
)
from stemnist_neuro.transforms import Centre, RandomDrop


def polarity_counts(dataset):
    return np.bincount(dataset.recordings.batch.events["p"]).tolist()


def test_it_is_a_tonic_dataset_in_two_parts(layout):
    train, test = STEMNIST(layout), STEMNIST(layout, train=False, target_transform=str)
    assert isinstance(train, tonic.Dataset)
    assert (len(train), len(test), test[-1][1]) == (105, 35, "34")
    assert train[0][0].dtype == STEMNIST.dtype
    assert set(train.recordings.sample_ids).isdisjoint(test.recordings.sample_ids)
    assert "simulated" in repr(SimulatedSTEMNIST(writers=2, repetitions=2))


def tonic_frames():
    return tonic.transforms.ToFrame(
        STEMNIST.sensor_size, time_window=100_000, start_time=0, end_time=2_000_000
    )


def test_tonics_transforms_keep_both_polarities_and_leave_the_data_alone(layout):
    flip = tonic.transforms.RandomFlipLR(STEMNIST.sensor_size, p=1)
    dataset = STEMNIST(layout, transform=tonic.transforms.Compose([flip, tonic_frames()]))
    expected = ToFixedFrames()(dataset.recordings.batch)[..., ::-1]
    for _ in range(2):
        frames, _ = next(iter(DataLoader(dataset, batch_size=len(dataset))))
        assert np.array_equal(frames, expected)
    assert expected.sum(axis=(0, 1, 3, 4)).tolist() == polarity_counts(dataset)
    grid = tonic.transforms.ToVoxelGrid(STEMNIST.sensor_size, 4)(dataset.data[0])
    assert grid.min() < 0 < grid.max()


def test_tonics_caches(layout, tmp_path):
    dataset = STEMNIST(layout, train=False)
    for cached in (
        tonic.DiskCachedDataset(dataset, str(tmp_path), transform=ToFixedFrames()),
        tonic.MemoryCachedDataset(dataset, transform=ToFixedFrames()),
    ):
        for index in (3, 3, 20):
            assert np.array_equal(cached[index][0], ToFixedFrames()(dataset[index][0]))
            assert cached[index][1] == dataset[index][1]


def test_tonics_slices(layout):
    dataset = STEMNIST(layout, train=False)
    slicer = tonic.slicers.SliceByEventCount(event_count=1)
    sliced = tonic.SlicedDataset(dataset, slicer)
    polarities = [sliced[index][0]["p"][0] for index in range(len(sliced))]
    assert np.bincount(polarities).tolist() == polarity_counts(dataset)


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_what_single_samples_give(layout, start):
    dataset = STEMNIST(layout, transform=tonic.transforms.Compose([Centre(), ToFixedFrames()]))
    loader = DataLoader(dataset, batch_size=16, num_workers=2, multiprocessing_context=start)
    frames, labels = map(torch.cat, zip(*loader, strict=True))
    assert np.array_equal(frames, [dataset[index][0] for index in range(len(dataset))])
    assert labels.tolist() == dataset.targets
    assert frames.sum((0, 1, 3, 4)).tolist() == polarity_counts(dataset)


def test_workers_draw_new_augmentations_each_epoch(layout):
    dataset = STEMNIST(layout, transform=RandomDrop(0.5, seed=0))
    loader = DataLoader(dataset, batch_size=105, num_workers=1, collate_fn=collate_events)
    first, second = (next(iter(loader))[0] for _ in range(2))
    assert len(first) == 105
    assert first.counts.tolist() != second.counts.tolist()


class Foreign(tonic.Dataset):
    sensor_size = (5, 4, 2)

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return np.array([(index, 3, 1000 * index, 1)], tonic.datasets.NMNIST.dtype), index % 2


def test_any_tonic_dataset_loads():
    data = load_recordings(Foreign(""))
    assert (data.sensor_size, data.classes, data.duration_us) == ((5, 4, 2), ("0", "1"), 3001)
    assert data.batch.events["x"].tolist() == [0, 2, 1, 3]
