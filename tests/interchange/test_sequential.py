import numpy as np
import pytest
import snntorch as snn
import torch
from torch import nn

from stemnist_neuro import InputError, from_snntorch, quantize
from stemnist_neuro.networks.training.modules import SnnTorchNetwork

ZERO = {"reset_mechanism": "zero", "init_hidden": True}
AT_ONCE = ZERO | {"reset_delay": False}

MODELS = {
    "max-pool": lambda: [nn.Conv2d(2, 4, 3), snn.Leaky(0.9, **ZERO), nn.MaxPool2d(2), nn.Flatten()],
    "batch norm and average pool": lambda: [
        nn.Conv2d(2, 4, 3),
        nn.BatchNorm2d(4),
        snn.Leaky(0.5, 0.6, **ZERO),
        nn.AvgPool2d(2),
        nn.Flatten(),
    ],
    "synaptic": lambda: [nn.Flatten(), nn.Linear(128, 36), snn.Synaptic(0.5, 0.8, **AT_ONCE)],
    "recurrent": lambda: [
        nn.Flatten(),
        nn.Linear(128, 36),
        snn.RLeaky(0.8, linear_features=36, **AT_ONCE),
        nn.Dropout(),
    ],
    "subtracting": lambda: [nn.Flatten(), nn.Linear(128, 36), snn.Leaky(0.9, init_hidden=True)],
}


@pytest.mark.parametrize("name", MODELS)
def test_the_import_gives_the_models_own_spikes(name):
    torch.manual_seed(0)
    readout = nn.Linear(36, 5), snn.Leaky(0.9, 0.3, output=True, **ZERO)
    model = nn.Sequential(*MODELS[name](), *readout).eval()
    frames = torch.poisson(torch.full((4, 12, 2, 8, 8), 0.8))
    expected = torch.stack([model(frame)[0] for frame in frames.unbind(1)], 1)
    run = from_snntorch(model, (2, 8, 8))
    assert 0 < expected.mean() < 1
    assert np.array_equal(
        SnnTorchNetwork(run.network, run.weights).trace(frames).detach(), expected.detach()
    )
    if name == "subtracting":
        with pytest.raises(InputError, match="layer layer_1: Loihi resets to zero"):
            quantize(run)


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        (nn.ReLU, "ReLU"),
        (lambda: snn.Synaptic(0.5, 0.5, **ZERO), "reset_delay=False"),
        (lambda: snn.Leaky(torch.tensor([0.5, 0.6]), **ZERO), "one finite value"),
    ],
)
def test_an_unsupported_module_is_named(module, cause):
    with pytest.raises(InputError, match=f"node '1': .*{cause}"):
        from_snntorch(nn.Sequential(nn.Linear(3, 2), module()), (3,))
