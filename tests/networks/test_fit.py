import numpy as np

from stemnist_neuro.hardware.fit import estimate_fit, measure_activity
from stemnist_neuro.networks.description import Conv, Dense, Network, Pool
from stemnist_neuro.networks.quantization import quantize_network


def all_twos(network):
    shapes = network.weight_shapes
    return quantize_network(network, {key: np.full(shape, 2.0) for key, shape in shapes.items()})


def test_counts_by_hand():
    layers = Conv("conv", 2, bias=False, pool=Pool()), Dense("out", 3, bias=False)
    integer = all_twos(Network((1, 4, 4), layers))
    fit = estimate_fit(integer)
    assert [(p.name, p.neurons, p.synapses) for p in fit.populations] == [
        ("conv", 8, 72),
        ("conv_pool", 2, 8),
        ("out", 3, 6),
    ]
    assert (fit.fits, fit.cores) == (True, 3)
    corner = np.zeros((1, 2, 1, 4, 4))
    corner[0, 0, 0, 0, 0] = 1
    assert measure_activity(integer, corner) == {
        "conv": {"spikes": 2, "synaptic_operations": 2},
        "conv_pool": {"spikes": 2, "synaptic_operations": 2},
        "out": {"spikes": 3, "synaptic_operations": 6},
    }


def test_a_layer_that_cannot_fit_is_named():
    fit = estimate_fit(all_twos(Network((60_000, 1, 1), (Dense("wide", 1),))))
    assert not fit.fits
    assert fit.problem.startswith("layer wide:")
