import numpy as np
import pytest

from stemnist_neuro import encode_pressure, load_pressure
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.datasets.simulated import simulate_pressure
from stemnist_neuro.datasets.statistics import PAPER_MEANS, sample_statistics
from tests.events import same_recordings


def test_it_has_the_papers_statistics():
    data = load_simulated(repetitions=1)
    table, published = sample_statistics(data), np.array(list(PAPER_MEANS.values()))
    assert np.nanmean(table, axis=0) == pytest.approx(published.mean(axis=0), rel=0.05)
    by_class = np.array([np.nanmean(table[data.labels == label], 0) for label in range(35)])
    for ours, theirs in zip(by_class.T, published.T, strict=True):
        assert np.corrcoef(ours, theirs)[0, 1] > 0.5


def test_its_pressure_resembles_the_official_file(reference):
    ((_, real),) = load_pressure(reference / "stemnist/AT_A_1.h5")
    simulated = [pressure.frames for _, pressure in simulate_pressure(repetitions=1)]
    assert (simulated[0].shape, simulated[0].dtype) == (real.frames.shape, real.frames.dtype)
    assert np.median(simulated[::50]) == pytest.approx(np.median(real.frames), abs=3)
    thresholds = [encode_pressure(frames).threshold for frames in simulated]
    assert (np.mean(thresholds), np.std(thresholds)) == pytest.approx((7.8, 4.4), abs=0.6)


def test_a_sample_depends_only_on_its_name_and_the_seed():
    few, many = load_simulated(2, 2), load_simulated(6, 5)
    assert same_recordings(many.take([many.index_of(name) for name in few.sample_ids]), few)
    assert not same_recordings(load_simulated(2, 2, seed=1), few)
