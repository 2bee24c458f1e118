from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stemnist_neuro import InputError, run_integer
from stemnist_neuro.networks.description import LIF, Activation, Dense, Integrator, Network
from stemnist_neuro.networks.engine import Engine
from stemnist_neuro.networks.presets import paper_network
from stemnist_neuro.networks.quantization import choose_grids, quantize_network
from tests.networks.examples import EVERY_KIND, random_frames, random_integers, random_weights


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from([1e-3, 1, 30]))
def test_no_weight_moves_more_than_half_a_step(seed, size):
    network = Network((7, 1, 1), (Dense("a", 5, recurrent=True), Dense("b", 3, Integrator())))
    weights = {k: size * w for k, w in random_weights(network, np.random.default_rng(seed)).items()}
    grids = choose_grids(network, weights)
    for name, grid, layer in zip(
        "ab", grids, quantize_network(network, weights).layers, strict=True
    ):
        error = layer.weight / 2 * grid.weight_step - weights[f"{name}.weight"]
        assert np.abs(error).max() <= grid.weight_step * 0.5001


def test_a_neuron_by_hand():
    network = Network((1, 1, 1), (Dense("one", 1, LIF(beta=0.9), bias=False),))
    integer = quantize_network(network, {"one.weight": np.array([[0.4]])})
    assert (integer.layers[0].du, integer.layers[0].dv) == (4095, 410)
    # 0.4, 0.76, 1.084, and again from zero.
    assert run_integer(integer, np.ones((1, 6, 1, 1, 1))).spikes.ravel().tolist() == [0, 0, 1] * 2


def test_calibration_keeps_a_busy_integrator_within_24_bits():
    network = Network((50, 1, 1), (Dense("sum", 2, Integrator(), bias=False),))
    weights = {"sum.weight": np.array([[0.9] * 50, [1.0] * 50])}
    frames = np.full((1, 40, 50, 1, 1), 9)
    assert run_integer(quantize_network(network, weights), frames).overflowed.all()
    calibrated = quantize_network(network, weights, choose_grids(network, weights, frames))
    response = run_integer(calibrated, frames)
    assert (response.overflowed.any(), response.predictions[0]) == (False, 1)


@pytest.mark.parametrize(
    ("neuron", "cure"), [(LIF(reset="subtract"), "--reset zero"), (Activation(), "spiking model")]
)
def test_what_loihi_cannot_do_is_refused(neuron, cure):
    network = paper_network(neuron)
    with pytest.raises(InputError, match=f"layer conv1: .*{cure}"):
        quantize_network(network, random_weights(network, np.random.default_rng(0)))


@pytest.mark.parametrize(
    "change", [{"du": 4096}, {"dv": 0.5}, {"vth": 2**17}, {"drive": np.full(3, 3)}]
)
def test_a_value_that_the_chip_cannot_hold_is_refused(change):
    integer = random_integers(EVERY_KIND, np.random.default_rng(0))
    with pytest.raises(InputError, match=f"layer a: Loihi holds {next(iter(change))}"):
        replace(integer, layers=(replace(integer.layers[0], **change), *integer.layers[1:]))


@pytest.mark.parametrize("value", [0.5, 40_000, np.nan])
def test_input_is_never_rounded_or_clipped(value):
    integer = random_integers(EVERY_KIND, np.random.default_rng(0))
    with pytest.raises(InputError, match="whole numbers"):
        run_integer(integer, np.full((1, 2, *EVERY_KIND.input_shape), value))


def test_no_state_leaks_between_samples_and_stepping_gives_the_same():
    rng = np.random.default_rng(0)
    integer, frames = random_integers(EVERY_KIND, rng), random_frames(EVERY_KIND, rng, 40)
    together, engine = run_integer(integer, frames).voltage, Engine(integer)
    assert len(np.unique(together, axis=0)) > 5
    for sample, expected in zip(frames[::-1], together[::-1], strict=True):
        for step, frame in enumerate(sample):
            engine.step(frame, reset=step == 0)
        assert np.array_equal(engine.voltage, expected)
