import signal
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stemnist_neuro import Afferents, InputError, StdpModel, StdpNetwork, make_split, run_stdp
from stemnist_neuro.adapters.brian import SpikeTrains
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.networks.biophysical.models import Neuron

#: Sizes are shared between tests, since each costs a build.
PROTOTYPE = StdpModel(neurons=100)
DIEHL_COOK = StdpModel("diehl-cook", neurons=10)


@pytest.fixture(scope="module")
def data():
    return load_simulated(writers=6, repetitions=5)


def spikes(trains):
    return trains.steps.tolist(), trains.indices.tolist()


@pytest.mark.parametrize(
    "model", [PROTOTYPE, DIEHL_COOK, StdpModel("convolutional", neurons=4)], ids=lambda m: m.network
)
def test_standalone_and_runtime_learn_and_fire_alike(data, model):
    few, results = data.take([0, 300, 600]), []
    for mode in ("standalone", "runtime"):
        random = StdpNetwork.create(model, few, mode=mode)
        learnt = random.learn(inputs := random.encode(few))
        results.append((learnt.weights, spikes(learnt.respond(inputs))))
    (weights, fired), (expected_weights, expected) = results
    assert not np.allclose(weights, random.weights)
    assert np.allclose(weights, expected_weights, rtol=1e-9, atol=1e-12)
    assert fired == expected
    assert len(fired[0])


def test_every_sample_of_a_long_run_starts_from_rest(data):
    network = StdpNetwork.create(DIEHL_COOK, data, workers=1)
    one = network.encode(data.take([0]))
    alone, response = network.respond(one), network.respond(SpikeTrains.join([one] * 3000))
    assert len(alone.steps)
    assert spikes(response) == spikes(SpikeTrains.join([alone] * 3000))


def test_learning_beats_its_control_and_a_seed_repeats_it(data):
    first, again = (run_stdp(data, PROTOTYPE, seed=3, workers=workers) for workers in (1, 2))
    assert np.array_equal(first.rewarded.network.weights, again.rewarded.network.weights)
    accuracy, control = first.summary()["accuracy"], first.summary()["frozen_control"]
    assert accuracy == again.summary()["accuracy"]
    assert accuracy["label_assignment"] > control["label_assignment"] + 0.3
    assert accuracy["reward_modulated"] >= accuracy["label_assignment"]


def test_learning_uses_no_labels(data):
    split = make_split(data)
    shuffled = replace(data, labels=np.random.default_rng(0).permutation(data.labels))
    found = [
        run_stdp(d, PROTOTYPE, split=split, epochs=1, reward_epochs=0) for d in (data, shuffled)
    ]
    assert np.array_equal(*(result.learnt.network.weights for result in found))


def test_afferents_as_the_input_stage(data):
    few = data.take(range(0, len(data), 8))
    result = run_stdp(few, replace(PROTOTYPE, afferents=Afferents()), reward_epochs=0)
    assert result.summary()["accuracy"]["label_assignment"] > 0.3


def test_the_command_saves_what_can_be_scored_again(cli, layout, tmp_path):
    common = "stdp", "--data", layout, "--json", "--out"
    first = cli(*common, tmp_path / "a", "--neurons", 100, "--set", "a_plus=0.2").json
    options = "--from", tmp_path / "a", "--epochs", 0, "--reward-epochs", 0, "--seed", 5
    again = cli(*common, tmp_path / "b", *options).json
    assert again["accuracy"] == first["accuracy"] | {"reward_modulated": None}
    assert set(first["frozen_control"]) == {"label_assignment", "linear"}
    assert StdpNetwork.load(tmp_path / "b").model.parameters["a_plus"] == 0.2
    assert StdpNetwork.load(tmp_path / "a/rewarded").training["used_labels"]
    cli(*common, tmp_path / "c", "--set", "a_pluss=1").refused("a_pluss")


def test_a_saved_network_encodes_raw_files_as_it_was_trained(cli, layout, tmp_path):
    common = "stdp", "--data", layout, "--reward-epochs", 0, "--json", "--out"
    first = cli(*common, tmp_path / "a", "--neurons", 100, "--threshold", 40).json
    again = cli(*common, tmp_path / "b", "--from", tmp_path / "a", "--epochs", 0).json
    assert again["accuracy"] == first["accuracy"]
    assert StdpNetwork.load(tmp_path / "b").threshold == "40.0"


def test_with_no_compiler_it_says_so_and_runs(cli, layout, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    options = "--neurons", 10, "--epochs", 1, "--reward-epochs", 0, "--out", tmp_path, "--json"
    outcome = cli("stdp", "--data", layout, *options)
    assert outcome.json["mode"] == "runtime"
    assert "No C++ compiler" in outcome.err


@pytest.mark.parametrize("mode", ["standalone", "runtime"])
def test_ctrl_c_leaves_no_result(layout, tmp_path, mode):
    options = ["--neurons", "100", "--epochs", "100000", "--mode", mode, "--out", tmp_path / "out"]
    command = [sys.executable, "-m", "stemnist_neuro", "stdp", "--data", layout, *options]

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal) as process:
        assert any(b"Learning" in line for line in process.stderr)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(4)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130
    assert not list(tmp_path.iterdir())


def test_a_mistake_in_your_equations_is_named(data):
    model = replace(PROTOTYPE, neuron=Neuron("dv/dt = -v : 1", "v += w"))
    with pytest.raises(InputError, match="Brian2 refused the equations: DimensionMismatch"):
        run_stdp(data.take(range(0, 1000, 10)), model)
