"""An STDP experiment: learn with no labels, freeze, and score beside the controls."""

from __future__ import annotations

import logging
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from stemnist_neuro.adapters.brian import SpikeTrains
from stemnist_neuro.datasets.splits import Split
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.parts import Parts, divide, load_for, own_split, warn_if_seen
from stemnist_neuro.files import PathLike
from stemnist_neuro.networks.biophysical.codes import volley_values
from stemnist_neuro.networks.biophysical.models import StdpModel
from stemnist_neuro.networks.biophysical.readouts import assign_labels, linear_readout, vote
from stemnist_neuro.networks.biophysical.simulator import Mode, choose_mode
from stemnist_neuro.networks.biophysical.stdp_network import StdpNetwork

REWARDED_FOLDER = "rewarded"

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Scored:
    """A frozen network with a label on each neuron, its test spikes, and each readout's classes."""

    network: StdpNetwork
    spikes: SpikeTrains
    predictions: dict[str, Array]


@dataclass(frozen=True, eq=False)
class StdpResult:
    """``frozen`` kept its random weights, and ``no_network`` is the linear readout of the input."""

    parts: Parts
    inputs: SpikeTrains
    learnt: Scored
    frozen: Scored
    rewarded: Scored | None
    no_network: Array
    seconds: float

    def accuracy(self, scored: Scored) -> dict[str, float]:
        return {name: self._share(classes) for name, classes in scored.predictions.items()}

    def summary(self) -> dict[str, Any]:
        """The figures as plain JSON."""
        network = self.learnt.network
        rewarded = self.rewarded and self.accuracy(self.rewarded)["label_assignment"]
        return {
            "data": self.parts.test.origin,
            "split": self.parts.split_name,
            "network": network.model.network,
            "rule": network.model.the_rule.name,
            "neurons": network.outputs,
            "mode": network.mode,
            "test_samples": len(self.parts.test),
            "accuracy": self.accuracy(self.learnt) | {"reward_modulated": rewarded},
            "frozen_control": self.accuracy(self.frozen),
            "no_network": {"linear": self._share(self.no_network)},
            "labels_used_in_learning": network.training["used_labels"],
            "seconds": self.seconds,
        }

    def save(self, folder: PathLike) -> None:
        """Write the network as it was before reward, and the one after it in a folder inside."""
        self.learnt.network.save(folder)
        if self.rewarded:
            self.rewarded.network.save(Path(folder, REWARDED_FOLDER))

    def _share(self, predictions: Array) -> float:
        return float(np.mean(predictions == self.parts.test.labels))


def run_stdp(
    data: Any,
    model: StdpModel | StdpNetwork = StdpModel(),
    *,
    split: Split | PathLike | None = None,
    seed: int = DEFAULT_SEED,
    epochs: int | None = None,
    reward_epochs: int | None = None,
    mode: Mode = "auto",
    workers: int | None = None,
    **settings: Any,
) -> StdpResult:
    """Run the whole protocol.

    Parameters
    ----------
    data, split, seed
        As for :func:`train`.
    model
        A description, or a network to train further. With ``epochs=0`` it is only scored again.
    epochs, reward_epochs
        Passes with no labels, and then with reward. None takes the network's own number.
    **settings
        Fields or parameters of the model to change, such as ``network`` or ``a_plus``.
    """
    started, mode = time.perf_counter(), choose_mode(mode)
    earlier = model if isinstance(model, StdpNetwork) else None
    chosen = (model.model if isinstance(model, StdpNetwork) else model).with_settings(**settings)
    epochs, reward_epochs = check_epochs(chosen, epochs, reward_epochs)
    if earlier and not isinstance(data, Parts):
        data = load_for(earlier, data).with_classes(earlier.classes)
        split = own_split(earlier, data) if split is None else split
    parts = data if isinstance(data, Parts) else divide(data, split, seed)
    parts.announce()
    require(len(set(parts.train.labels)) > 1, f"{parts.train.origin}: needs two classes or more")
    random = StdpNetwork.create(chosen, parts.train, seed, mode=mode, workers=workers)
    start = random
    if earlier:
        warn_if_seen(earlier, parts.test)
        start = replace(earlier, model=chosen, mode=mode, workers=workers)
    training = {
        "data": parts.train.origin,
        "threshold": parts.train.threshold,
        "seed": seed,
        "epochs": start.training.get("epochs", 0) + epochs,
        "used_labels": start.training.get("used_labels", False),
        "split": parts.to_json(earlier),
    }
    train, test = start.encode(parts.train, seed), start.encode(parts.test, seed + 1)
    labels, classes = parts.train.labels, parts.train.classes

    def score(network: StdpNetwork, *, linear: bool = True) -> Scored:
        seen, spikes = network.respond(train).counts(), network.respond(test)
        assigned, counts = assign_labels(seen, labels, len(classes)), spikes.counts()
        per_neuron = chosen.network != "prototype"
        found = {"label_assignment": vote(counts, assigned, len(classes), per_neuron=per_neuron)}
        if linear:
            found["linear"] = linear_readout(seen, labels, counts)
        return Scored(replace(network, labels=assigned, classes=classes), spikes, found)

    logger.info("Learning: %r, %s rule, in Brian2's %s mode", start, chosen.the_rule.name, mode)
    learnt = score(replace(start, training=training).learn(train, epochs, seed))
    rewarded = None
    if reward_epochs and (learnt.network.labels >= 0).any():
        logger.info("Learning further with reward")
        taught = replace(learnt.network, training=training | {"used_labels": True})
        rewarded = score(taught.reward(train, labels, reward_epochs, seed), linear=False)
    logger.info("Running the controls")
    frozen = score(random.learn(train, training["epochs"], seed, weights=False))
    values = SpikeTrains.counts if start.model.code == "stream" else volley_values
    no_network = linear_readout(values(train), labels, values(test))
    seconds = time.perf_counter() - started
    return StdpResult(parts, test, learnt, frozen, rewarded, no_network, seconds)


def check_epochs(
    model: StdpModel, epochs: int | None = None, reward_epochs: int | None = None
) -> tuple[int, int]:
    """Return both, with the network's own number for None."""
    plain = model.preset.epochs if epochs is None else epochs
    rewarded = model.preset.reward_epochs if reward_epochs is None else reward_epochs
    require(
        all(isinstance(count, int) and count >= 0 for count in (plain, rewarded)),
        f"epochs and reward_epochs must be whole numbers from 0, got {plain} and {rewarded}",
    )
    return plain, rewarded
