import subprocess
import sys

import numpy as np
import pytest
import snntorch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from stemnist_neuro.networks.presets import paper_network
from stemnist_neuro.networks.training.fused import FusedNetwork
from stemnist_neuro.networks.training.modules import SnnTorchNetwork
from tests.networks.examples import random_frames, random_network, random_weights


def assert_same_gradients(ours, theirs):
    scale = max(tensor.grad.abs().max() for tensor in theirs)
    for mine, other in zip(ours, theirs, strict=True):
        torch.testing.assert_close(mine.grad, other.grad, rtol=1e-3, atol=1e-4 * scale)


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from(["zero", "subtract"]), st.booleans())
def test_any_network_gives_snntorchs_spikes_and_gradients(seed, reset, held):
    rng = np.random.default_rng(seed)
    network = random_network(rng).with_reset(reset)
    weights, frames = (
        random_weights(network, rng, 1 / 64),
        torch.tensor(random_frames(network, rng)),
    )
    if held:
        frames[:] = frames[:, :1].clone()
    fused, plain = FusedNetwork(network, weights), SnnTorchNetwork(network, weights)
    for ours, theirs in zip(fused.layer_outputs(frames), plain.layer_outputs(frames), strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4)
    for module in (fused, plain):
        nn.functional.cross_entropy(module(frames) / 8, torch.arange(3)).backward()
    assert_same_gradients(list(fused.parameters()), list(plain.parameters()))
    # Batch norm's running statistics have moved, and evaluation uses them.
    torch.testing.assert_close(fused.named_weights(), plain.named_weights(), rtol=1e-4, atol=1e-5)
    torch.testing.assert_close(fused.eval()(frames), plain.eval()(frames), rtol=0, atol=1e-4)


@pytest.mark.parametrize("reset", ["zero", "subtract"])
def test_the_papers_snn_equals_a_loop_written_as_in_snntorchs_tutorials(reset):
    def leaky(**more):
        return snntorch.Leaky(0.9, reset_mechanism=reset, init_hidden=True, **more)

    loop = nn.Sequential(
        *(nn.Conv2d(2, 8, 4), leaky(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 3, padding=1), leaky(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(144, 35), leaky(output=True)),
    )
    rng, network = np.random.default_rng(1), paper_network().with_reset(reset)
    weights = random_weights(network, rng)
    for tensor, array in zip(loop.parameters(), weights.values(), strict=True):
        tensor.data = torch.tensor(array)
    frames = torch.tensor(random_frames(network, rng, 4, 20)).float()
    fused = FusedNetwork(network, weights).eval()
    ours, theirs = fused.trace(frames), torch.stack([loop(f)[0] for f in frames.unbind(1)], 1)
    assert 0.02 < theirs.mean() < 0.98
    assert torch.equal(ours, theirs)
    for spikes in (ours, theirs):
        nn.functional.cross_entropy(spikes.sum(1), torch.arange(4)).backward()
    assert_same_gradients(list(fused.parameters()), list(loop.parameters()))


def test_the_first_step_keeps_torchs_number_of_threads():
    code = """
import torch
from stemnist_neuro.networks.presets import paper_network
from stemnist_neuro.networks.training.fused import FusedNetwork
torch.set_num_threads(1)
FusedNetwork(paper_network())(torch.zeros(1, 2, 2, 16, 16))
print(torch.get_num_threads())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1"
