"""One training step, beside snnTorch and SpikingJelly on equal threads (Four-Q re-encoding)."""

import importlib.util

import snntorch
import torch
from torch import nn
from torch.nn import functional

from benchmarks.timing import FOUR_Q, show, side_by_side
from stemnist_neuro import load_recordings
from stemnist_neuro.networks.description import LIF, Conv
from stemnist_neuro.networks.inputs import spread_out, to_input
from stemnist_neuro.networks.presets import build_model
from stemnist_neuro.networks.training.trainer import Trainer

STEPS_PER_ROUND = 5


def parts_of(placed, weights):
    """A layer as torch modules with the same weights: those before its neurons, and after."""
    layer, pool = placed.layer, placed.pool
    weight = torch.tensor(weights[f"{layer.name}.weight"])
    if isinstance(layer, Conv):
        shape = weight.shape[1], layer.channels, layer.kernel, layer.stride, layer.padding
        before = [nn.Conv2d(*shape, bias=layer.bias)] + [
            nn.BatchNorm2d(layer.channels)
        ] * layer.batch_norm
    else:
        linear = nn.Linear(weight.shape[1], layer.channels, layer.bias)
        before = [nn.Flatten(), linear] + [nn.BatchNorm1d(layer.channels)] * layer.batch_norm
    next(nn.Sequential(*before).parameters()).data = weight
    after = [nn.Dropout(layer.dropout)] if layer.dropout else []
    if pool:
        summing = nn.AvgPool2d(pool.size, divisor_override=1)
        after.insert(0, nn.MaxPool2d(pool.size) if pool.mode == "max" else summing)
    return nn.Sequential(*before), nn.Sequential(*after)


class Peer(nn.Module):
    def __init__(self, network, weights):
        super().__init__()
        self.neurons = [layer.neuron for layer in network.layers]
        before, after = zip(*(parts_of(placed, weights) for placed in network.placed), strict=True)
        self.before, self.after = nn.ModuleList(before), nn.ModuleList(after)
        self.cells = nn.ModuleList(
            self.cell(n) if isinstance(n, LIF) else None for n in self.neurons
        )


class SnnTorchLoop(Peer):
    """As in snnTorch's tutorials: the whole network, once per time step."""

    def cell(self, neuron):
        return snntorch.Leaky(neuron.beta, neuron.threshold, reset_mechanism="zero")

    def forward(self, frames):
        voltages, currents, total = [None] * len(self.cells), [0] * len(self.cells), 0
        for cell in filter(None, self.cells):
            cell.reset_mem()
        for values in frames.unbind(1):
            for n, (neuron, cell) in enumerate(zip(self.neurons, self.cells, strict=True)):
                values = self.before[n](values)
                if neuron.alpha:
                    values = currents[n] = neuron.alpha * currents[n] + values
                if cell:
                    values, voltages[n] = cell(values, voltages[n])
                values = self.after[n](values)
            total = total * (1 if cell else neuron.beta) + values
        return total


class SpikingJellyMultiStep(Peer):
    """Each layer takes all steps at once. It serves the paper's SNN only."""

    def cell(self, neuron):
        from spikingjelly.activation_based import neuron as neurons
        from spikingjelly.activation_based import surrogate

        options = {"decay_input": False, "detach_reset": True, "step_mode": "m"}
        return neurons.LIFNode(
            1 / (1 - neuron.beta), surrogate_function=surrogate.ATan(), **options
        )

    def forward(self, frames):
        sequence, values = (frames.shape[1], len(frames)), frames.transpose(0, 1).flatten(0, 1)
        for before, cell, after in zip(self.before, self.cells, self.after, strict=True):
            cell.reset()
            values = after(cell(before(values).unflatten(0, sequence)).flatten(0, 1))
        return values.unflatten(0, sequence).sum(0)


def repeated(step):
    return lambda: [step() for _ in range(STEPS_PER_ROUND)]


def peer_step(module, frames, labels):
    optimizer = torch.optim.Adam(module.parameters(), 0, fused=True)
    inputs, targets = torch.from_numpy(frames).float(), torch.from_numpy(labels)

    def step():
        optimizer.zero_grad()
        functional.cross_entropy(module(inputs), targets).backward()
        optimizer.step()

    return repeated(step)


def compare(name, data, batch_size, threads):
    model = build_model(name, data)
    # Ours gains from silent neurons, so all routes start from trained weights.
    warm = Trainer(model, data.take(spread_out(len(data), 2000)), seed=0, engine="fused")
    for _ in range(5):
        warm.run_epoch()
    weights, batch = warm.module.weights(), data.take(spread_out(len(data), batch_size))
    frames = to_input(model.network, model.transforms, batch.batch)

    def ours(engine):
        trainer = Trainer(model, batch, seed=0, engine=engine, weights=weights)
        return repeated(lambda: trainer.step(frames, batch.labels, 0))

    peers = {"snnTorch loop": SnnTorchLoop}
    if name == "paper-snn" and importlib.util.find_spec("spikingjelly"):
        peers["SpikingJelly, multi-step"] = SpikingJellyMultiStep
    routes = {"fused": ours("fused"), "our snntorch engine": ours("snntorch")}
    for title, peer in peers.items():
        routes[title] = peer_step(peer(model.network, weights), frames, batch.labels)
        tuned = peer(model.network, weights).to(memory_format=torch.channels_last)
        routes[f"{title}, channels-last"] = peer_step(tuned, frames, batch.labels)
    for count in threads:
        torch.set_num_threads(count)
        title = f"{name}, batch {batch_size}, {count} threads, per step"
        show(title, side_by_side(routes, 7 if batch_size < 100 else 3), STEPS_PER_ROUND)


if __name__ == "__main__":
    if not importlib.util.find_spec("spikingjelly"):
        print("SpikingJelly is not installed, and is left out; see docs/benchmarks.md")
    recordings = load_recordings(FOUR_Q)
    for model_name in ("paper-snn", "tactile-snn", "streaming-snn"):
        compare(model_name, recordings, 64, (1, 2))
    for size in (8, 640):
        compare("paper-snn", recordings, size, (2,))
