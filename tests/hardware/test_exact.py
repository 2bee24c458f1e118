"""The integer engine, stock Lava and the fused process give the same spikes."""

import numpy as np
import pytest

from stemnist_neuro import UnavailableError, load_recordings, run_integer, run_lava
from stemnist_neuro.hardware.lava.supervisor import supervise
from stemnist_neuro.networks.inputs import spread_out
from tests.networks.examples import EVERY_KIND, random_frames, random_integers, random_network


def test_real_recordings(small_run, reference):
    run, _ = small_run
    batch = load_recordings(reference / "stemnist/reencoded.zip").batch
    frames = run.frames(batch.take(spread_out(len(batch), 200)))
    expected = run_integer(run.integer_network, frames)
    assert len(set(expected.predictions)) > 10
    for backend in ("lava", "lava-fused"):
        assert not run_lava(run.integer_network, frames, backend).differs_from(expected).any()


@pytest.mark.parametrize("saturating", [False, True])
@pytest.mark.parametrize("seed", range(7))
def test_every_spike_of_random_networks(seed, saturating):
    rng = np.random.default_rng([seed, saturating])
    network = random_network(rng) if seed else EVERY_KIND
    integer = random_integers(network, rng, saturating)
    frames = random_frames(network, rng, 5, int(rng.integers(1, 9)) if seed > 3 else 6)
    frames *= rng.integers(-3, 30 if saturating else 4, frames.shape, np.int16)
    expected = run_integer(integer, frames, all_layers=True)
    assert expected.overflowed.any() or not saturating
    assert expected.spikes.any() or expected.voltage.any()
    stock = run_lava(integer, frames, all_layers=True, lockstep=seed == 1)
    assert not stock.differs_from(expected).any()
    if seed < 2:
        fused = run_lava(integer, frames, "lava-fused", stepwise=seed == 0)
        assert not fused.differs_from(run_integer(integer, frames)).any()


def test_the_graph_for_the_chip_with_its_power_of_two_interval():
    rng = np.random.default_rng(0)
    integer, frames = random_integers(EVERY_KIND, rng), random_frames(EVERY_KIND, rng, 4, 6)
    arguments = {"frames": integer.flatten_frames(frames), "all_layers": np.array(True)}
    job = "tests.hardware.jobs:chip_graph_in_simulation"
    results = list(supervise(job, integer.to_arrays() | arguments))
    expected = run_integer(integer, frames, all_layers=True)
    for key in ("spikes", "voltage"):
        assert np.array_equal(np.concatenate([r[key] for r in results]), getattr(expected, key))


def test_without_intels_extension_the_chip_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(UnavailableError, match=r"lava\.proc\.embedded_io\.spike.*INRC"):
        run_lava(random_integers(EVERY_KIND, rng), random_frames(EVERY_KIND, rng), "loihi")


@pytest.mark.parametrize("whole", [False, True])
def test_the_public_processes(small_run, whole):
    run, data = small_run
    batch = data.batch.take(spread_out(len(data), 12))
    arguments = {field: batch.events[field].copy() for field in "xytp"}
    arguments |= {"offsets": batch.offsets, "whole": np.array(whole)}
    job = "tests.hardware.jobs:public_processes"
    (result,) = supervise(job, run.integer_network.to_arrays() | arguments)
    expected = run_integer(run.integer_network, run.frames(batch)).predictions
    assert result["predictions"].tolist() == expected.tolist()
