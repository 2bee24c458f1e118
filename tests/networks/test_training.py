from dataclasses import replace

import numpy as np
import pytest
import torch

from stemnist_neuro import InputError, Run, UnavailableError, evaluate, fit, run_lava, train
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.networks.engine import run_integer
from stemnist_neuro.networks.presets import build_model
from stemnist_neuro.networks.training.trainer import Trainer


@pytest.fixture(scope="module")
def data():
    return load_simulated(writers=6, repetitions=5)


def same_weights(first, second):
    return all(np.array_equal(array, second.weights[key]) for key, array in first.weights.items())


@pytest.mark.parametrize("model", ["tactile-snn", "streaming-snn"])
def test_our_models_learn_two_polarities_fit_a_chip_and_run_on_lava(data, model, lava):
    run = train(data, model, epochs=10)
    assert run.network.parameters <= 100_000
    assert fit(run)["fits"]
    assert evaluate(run, data).accuracy == pytest.approx(run.training["test_accuracy"], abs=0.02)
    assert run.training["test_accuracy"] > 0.5
    frames = run.frames(data.batch.take(range(0, 1000, 100)))
    expected = run_integer(run.integer_network, frames)
    assert not run_lava(run.integer_network, frames).differs_from(expected).any()


def test_the_streaming_models_input_does_not_depend_on_later_events(data):
    first, framing = build_model("streaming-snn", data).transforms
    events = data.batch[0]
    early = events[events["t"] - events["t"][0] < framing.duration_us * 2 / framing.n_bins]
    assert 0 < len(early) < len(events)
    assert np.array_equal(framing(first(early))[:2], framing(first(events))[:2])


@pytest.mark.parametrize("size", [(7, 7), (10, 10), (9, 40), (32, 32)])
@pytest.mark.parametrize("model", ["tactile-snn", "streaming-snn", "paper-snn"])
def test_the_models_fit_other_grids(data, model, size):
    assert build_model(model, replace(data, sensor_size=(*size, 2))).network.outputs == 35


def test_the_default_model_follows_the_data(data):
    gestures = replace(data, classes=tuple(f"swipe{n}" for n in range(35)))
    names = [
        build_model(None, d).name for d in (data, gestures, replace(data, sensor_size=(39, 1, 2)))
    ]
    assert names == ["tactile-snn", "streaming-snn", "taxel-snn"]


@pytest.mark.parametrize("killed_after", [1, 3])
def test_a_killed_training_resumes_to_the_same_weights(data, monkeypatch, killed_after):
    few = data.take(range(0, len(data), 5))
    settings = {"epochs": 4, "quantized_share": 0.5, "resume": True}
    whole, run_epoch, started = train(few, "tactile-snn", **settings), Trainer.run_epoch, []

    def interrupted(trainer, validation):
        started.append(len(trainer.history))
        if len(started) == killed_after + 1:
            raise KeyboardInterrupt
        return run_epoch(trainer, validation)

    monkeypatch.setattr(Trainer, "run_epoch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(few, "tactile-snn", **settings)
    assert same_weights(train(few, "tactile-snn", **settings), whole)
    assert started == [*range(killed_after + 1), *range(killed_after, 4)]


def test_a_saved_run_comes_back_whole(small_run, tmp_path):
    run, data = small_run
    run.save(tmp_path / "run")
    back = Run.load(tmp_path / "run")
    assert same_weights(run, back)
    assert (back.network, back.transforms, back.grids) == (run.network, run.transforms, run.grids)
    assert np.array_equal(evaluate(back, data).predictions, evaluate(run, data).predictions)


def test_training_further_keeps_the_runs_own_test_samples(small_run):
    run, data = small_run
    further = train(data, run, epochs=1, seed=7)
    assert further.training["split"]["test"] == run.training["split"]["test"]


def test_the_callers_random_state_is_left_alone(data):
    before = torch.get_rng_state()
    train(data.take(range(0, len(data), 10)), "paper-cnn", epochs=1)
    assert torch.equal(before, torch.get_rng_state())


def test_a_device_is_never_swapped(data):
    with pytest.raises(UnavailableError, match="cuda:99"):
        train(data, device="cuda:99")
    with pytest.raises(InputError, match="runs on the CPU"):
        train(data, device="cuda", engine="fused")
