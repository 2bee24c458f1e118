"""Small networks with every kind of layer, and random ones for property tests."""

import numpy as np

from stemnist_neuro.networks.description import LIF, Conv, Dense, Integrator, Network, Pool
from stemnist_neuro.networks.integer import MAX_VTH, IntegerLayer, IntegerNetwork

EVERY_KIND = Network(
    (2, 9, 8),
    (
        Conv("a", 3, LIF(0.75), kernel=2, padding=1, pool=Pool("max")),
        Conv("b", 4, LIF(1.0), batch_norm=True, padding=1, pool=Pool("sum")),
        Dense("c", 9, LIF(0.5, alpha=0.5), recurrent=True),
        Dense("d", 4, Integrator(0.875)),
    ),
)


def random_network(rng):
    """Up to two convolutions and up to two dense layers, with random settings."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def common(name):
        neuron = LIF(pick(1.0, 0.75, 0.5), pick(0.0, 0.5), pick(1.0, 0.5))
        return name, pick(3, 8, 17), neuron, pick(True, False), pick(False, False, True)

    pools = None, Pool("max"), Pool("sum")
    layers = [
        Conv(*common("conv1"), 0, pick(1, 2, 3, 4), pick(1, 2), pick(0, 1, 2), pick(*pools)),
        Conv(*common("conv2"), 0, pick(2, 3), 1, pick(1, 2), pick(*pools)),
    ][: rng.integers(3)]
    if pick(True, False):
        layers.append(Dense(*common("hidden"), recurrent=pick(True, False)))
    readout = pick(LIF(0.75), Integrator(), Integrator(0.5, 0.5))
    return Network((pick(1, 2), pick(8, 9), pick(8, 11)), (*layers, Dense("out", 4, readout)))


def random_weights(network, rng, grid=None):
    """Weights that make every layer fire. On a coarse ``grid``, their sums have no rounding."""
    weights = {}
    for key, shape in network.weight_shapes.items():
        values = rng.normal(0.1, 1, shape) * (2 / np.prod(shape[1:]) ** 0.5 if shape[1:] else 0.2)
        if key.endswith(("norm.weight", "running_var")):
            values = 1 + np.abs(values)
        weights[key] = (np.round(values / grid) * grid if grid else values).astype(np.float32)
    return weights


def random_frames(network, rng, samples=3, steps=6):
    return rng.poisson(0.3, (samples, steps, *network.input_shape)).astype(np.int16)


def random_integers(network, rng, saturating=False):
    """Any values that the chip can hold; if ``saturating``, those that overflow its states."""

    def even(shape, outliers):
        return 2 * rng.integers(-128, 128, shape) * np.where(rng.random(shape) < 0.02, outliers, 1)

    layers = []
    for placed in network.placed:
        channels, driven = placed.layer.channels, rng.random() < 0.4
        exponent = int(rng.choice([6, 7] if saturating else [-3, 0, 0, 1]))
        vth = rng.integers(MAX_VTH if saturating else 400 * 2.0**exponent)
        wide = 100 if exponent == 0 and rng.random() < 0.5 else 1
        layers.append(
            IntegerLayer(
                weight=even(placed.weight_shapes[f"{placed.name}.weight"], wide),
                recurrent=even((channels, channels) if placed.recurrent else (0, 0), wide),
                weight_exp=exponent,
                bias=rng.integers(-4096, 4096, channels) // (1 if saturating else 200),
                drive=even(channels, wide) * driven,
                drive_exp=exponent - 1,
                du=int(rng.choice([0, 4095, rng.integers(4096)])),
                dv=int(rng.choice([0, 4095, rng.integers(4096), rng.integers(4096)])),
                vth=MAX_VTH if isinstance(placed.layer.neuron, Integrator) else int(vth),
            )
        )
    return IntegerNetwork(network, tuple(layers))
