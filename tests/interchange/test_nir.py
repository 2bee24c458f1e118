from dataclasses import replace

import nir
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from stemnist_neuro import InputError, export_nir, import_nir, run_integer, run_lava
from stemnist_neuro.networks.run import foreign_run
from stemnist_neuro.networks.training.modules import SnnTorchNetwork
from tests.networks.examples import random_frames, random_network, random_weights


def trace(run, frames):
    import torch

    return SnnTorchNetwork(run.network, run.weights).eval().trace(torch.tensor(frames)).detach()


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.sampled_from(["zero", "subtract"]))
def test_any_export_reads_back_with_its_dt_and_reset(tmp_path_factory, seed, reset):
    rng = np.random.default_rng(seed)
    network = random_network(rng).with_reset(reset)
    assume(not any(layer.neuron.alpha and layer.neuron.beta == 1 for layer in network.layers))
    run, path = (
        foreign_run("any", network, random_weights(network, rng)),
        tmp_path_factory.mktemp("n"),
    )
    export_nir(run, path / "a.nir", dt=0.002)
    nir.read(path / "a.nir")
    back, frames = import_nir(path / "a.nir"), random_frames(network, rng)
    assert back.dt_s == 0.002
    assert np.allclose(trace(back, frames), trace(run, frames), atol=1e-3)


def test_a_trained_run_comes_back_as_the_same_integers(small_run, tmp_path):
    run, data = small_run
    export_nir(run, tmp_path / "a.nir")
    back = import_nir(tmp_path / "a.nir")
    assert (back.classes, back.transforms) == (run.classes, run.transforms)
    ours, theirs = (run_integer(r.integer_network, r.frames(data.batch)) for r in (run, back))
    assert not ours.differs_from(theirs).any()


def test_norses_neuron_fires_on_lava_when_a_real_loihi_did(reference, lava):
    (recording,) = (reference / "nir").glob("*loihi*.csv")
    inputs, _, on_chip = np.loadtxt(recording, delimiter=",").T
    run = import_nir(reference / "nir/lif_norse.nir")
    spikes = run_lava(run.integer_network, inputs.reshape(1, -1, 1, 1, 1)).spikes.ravel()
    assert np.flatnonzero(on_chip).tolist() == [461, 511, 711, 761]
    assert np.flatnonzero(spikes).tolist() == [460, 510, 710, 760]


def test_the_recurrent_braille_graph_runs_on_lava(reference, lava):
    run = import_nir(reference / "nir/braille_noDelay_bias_zero.nir")
    frames = (np.random.default_rng(0).random((6, 64, 12, 1, 1)) < 0.05).astype(np.int16)
    response = run_lava(run.integer_network, frames)
    assert response.spikes.any()
    assert not response.differs_from(run_integer(run.integer_network, frames)).any()
    assert np.mean(response.spikes == trace(run, frames).numpy()) > 0.9


ONES = np.ones(2)
NEURONS = nir.LIF(tau=ONES * 1e-3, r=ONES, v_leak=ONES * 0, v_threshold=ONES)


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        (nir.Delay(ONES), "Delay is not supported"),
        (replace(NEURONS, v_reset=ONES / 2), "resets to zero"),
        (replace(NEURONS, tau=np.array([1e-3, 2e-3])), "one finite value"),
        (replace(NEURONS, tau=ONES * 1e-6), "smaller --dt"),
        (nir.Linear(np.eye(2)), "no neurons between"),
    ],
)
def test_an_unsupported_node_is_named(node, cause):
    ends = {"in": nir.Input(np.array([2])), "out": nir.Output(np.array([2]))}
    nodes = ends | {"weights": nir.Linear(np.eye(2)), "odd": node}
    with pytest.raises(InputError, match=f"node 'odd': .*{cause}"):
        import_nir(nir.NIRGraph(nodes, [("in", "weights"), ("weights", "odd"), ("odd", "out")]))
