"""Describe a network of your own, train it, and use it as an ordinary snnTorch module."""

import torch

from stemnist_neuro import SimulatedSTEMNIST, train
from stemnist_neuro.networks.description import LIF, Conv, Dense, Integrator, Network, Pool
from stemnist_neuro.networks.presets import Model
from stemnist_neuro.networks.training.modules import SnnTorchNetwork
from stemnist_neuro.transforms import Centre, RandomAffine, ToBinaryFrames

layers = (
    Conv("features", 16, LIF(beta=0.8, threshold=0.5), pool=Pool("max")),
    Dense("readout", 35, Integrator()),
)
model = Model(
    "mine",
    Network((2, 16, 16), layers),
    transforms=(Centre(), ToBinaryFrames(n_bins=8)),
    augmentations=(RandomAffine(),),
)
data = SimulatedSTEMNIST(train=None, writers=6, repetitions=5)
run = train(data, model, epochs=10)
print(f"{run}: {run.training['test_accuracy']:.1%} on simulated test samples")

module = SnnTorchNetwork(run.network, run.weights).eval()
scores = module(torch.from_numpy(run.frames(data.recordings.batch.take([0]))))
print(f"snnTorch reads {data.recordings.sample_ids[0]} as {run.classes[scores.argmax()]}")
