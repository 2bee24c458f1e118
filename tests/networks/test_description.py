import json

import numpy as np
import pytest
import torch

from stemnist_neuro import InputError
from stemnist_neuro.networks.description import (
    LIF,
    Activation,
    Conv,
    Dense,
    Integrator,
    Network,
    fold_batch_norm,
)
from stemnist_neuro.networks.presets import paper_network
from stemnist_neuro.networks.training.modules import SnnTorchNetwork
from tests.networks.examples import EVERY_KIND, random_frames, random_weights


@pytest.mark.parametrize("neuron", [LIF(), Activation()])
def test_the_papers_networks_have_its_parameter_count(neuron):
    network = paper_network(neuron)
    assert network.parameters == 6507
    assert sum(p.numel() for p in SnnTorchNetwork(network).parameters()) == 6507


def test_a_description_survives_json():
    assert Network.from_json(json.loads(json.dumps(EVERY_KIND.to_json()))) == EVERY_KIND


def test_folding_batch_norm_changes_no_score():
    rng = np.random.default_rng(0)
    weights, frames = random_weights(EVERY_KIND, rng), torch.tensor(random_frames(EVERY_KIND, rng))
    before = SnnTorchNetwork(EVERY_KIND, weights).eval()(frames)
    assert torch.equal(SnnTorchNetwork(*fold_batch_norm(EVERY_KIND, weights))(frames), before)


@pytest.mark.parametrize(
    ("layer", "cause"),
    [
        (Conv("odd", 2, kernel=9), "too small"),
        (Dense("odd", 2, Integrator()), "only be the last"),
        (Dense("odd", 2, LIF(beta=1.5)), "0 to 1"),
        (Dense("odd", 2, LIF(threshold=0)), "positive"),
    ],
)
def test_an_impossible_layer_is_named(layer, cause):
    with pytest.raises(InputError, match=f"layer odd: .*{cause}"):
        Network((1, 4, 4), (layer, Dense("out", 2)))
