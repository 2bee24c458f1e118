"""Two things that the paper proposed and did not try: a spiking transformer, and STDP."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from stemnist_neuro.datasets.spiketact import touch_recordings
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.spiketact.material import FORMATTER
from stemnist_neuro.experiments.spiketact.protocol import Linear
from stemnist_neuro.experiments.spiketact.results import Cell, Section, Table
from stemnist_neuro.experiments.spiketact.study import Study, cells
from stemnist_neuro.networks.biophysical.models import StdpModel
from stemnist_neuro.networks.biophysical.readouts import assign_labels, vote
from stemnist_neuro.networks.biophysical.simulator import choose_mode
from stemnist_neuro.networks.biophysical.stdp_network import StdpNetwork
from stemnist_neuro.networks.training.token_models import SpikingTransformer
from stemnist_neuro.networks.training.trainer import seeded
from stemnist_neuro.spiketact.features import token_features
from stemnist_neuro.spiketact.patterns import TOUCHES
from stemnist_neuro.spiketact.skin import TRANSDUCERS

#: The standard deviation of the log of each transducer's gain.
DRIFTS = (0.0, 0.5, 1.0, 1.5)
_BATCH, _LEARNING_RATE = 32, 0.005


def extensions(study: Study) -> dict[str, Callable[[], Section]]:
    """By name. Drift needs the simulator."""
    found: dict[str, Callable[[], Section]] = {"transformer": partial(transformer, study)}
    if study.material.analogue:
        found["drift"] = partial(drift, len(study.material.labels) // len(TOUCHES), study.seed)
    return found


@dataclass(frozen=True)
class Transformer:
    """A classifier for ``cross_validate`` that trains a :class:`SpikingTransformer` on tokens."""

    seed: int
    epochs: int = 25

    def __call__(self, train: Array, labels: Array, test: Array) -> Array:
        inputs, targets = torch.from_numpy(train), torch.from_numpy(labels)
        batches = -(-len(train) // _BATCH)
        with seeded(self.seed, "cpu"):
            model = SpikingTransformer(int(labels.max()) + 1, *train.shape[1:])
            optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.05, fused=True)
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimizer, _LEARNING_RATE, self.epochs * batches
            )
            for _ in range(self.epochs):
                for batch in torch.randperm(len(train)).tensor_split(batches):
                    optimizer.zero_grad()
                    scores = model(inputs[batch])
                    functional.cross_entropy(scores, targets[batch], label_smoothing=0.1).backward()
                    optimizer.step()
                    schedule.step()
        with torch.no_grad():
            return model.eval()(torch.from_numpy(test)).argmax(1).numpy()


def transformer(study: Study) -> Section:
    table = {
        "the paper's features": cells(study.baseline),
        "spiking transformer": cells(study.score(study.material.tokens, Transformer(study.seed))),
    }
    note = "The same folds. The transformer takes the tokens themselves, four bins at a time."
    return Section("", "A spiking transformer", note, table)


def drift(per_class: int, seed: int) -> Section:
    """Learn on a sound skin, let its gains drift, and see what STDP with no labels wins back."""
    sound, classes = touch_recordings(per_class, seed), len(TOUCHES)
    model = StdpModel(code="counts")
    network = StdpNetwork.create(model, sound, seed, mode=choose_mode("auto"))
    inputs = network.encode(sound)
    network = network.learn(inputs, model.preset.epochs, seed)
    labels = assign_labels(network.respond(inputs).counts(), sound.labels, classes)
    network = replace(network, labels=labels, classes=TOUCHES)
    features = token_features(FORMATTER(sound.batch))
    log_gains = np.random.default_rng(seed).standard_normal(TRANSDUCERS)
    table: Table = {}
    for spread in DRIFTS:
        gains = np.exp(spread * log_gains)
        lived, test = (touch_recordings(per_class, seed + n, gains=gains) for n in (1, 2))
        adapted = network.learn(network.encode(lived), model.preset.epochs, seed)
        shown = network.encode(test)
        predictions = {
            "the paper's classifier": Linear()(
                features, sound.labels, token_features(FORMATTER(test.batch))
            ),
            "STDP, frozen": vote(network.respond(shown).counts(), labels, classes),
            "STDP, adapted": vote(adapted.respond(shown).counts(), labels, classes),
        }
        table[f"drift {spread:g}"] = {
            name: Cell(float(np.mean(found == test.labels))) for name, found in predictions.items()
        }
    note = (
        "Six classes, with no folds: one set of touches to learn on before the drift, a second to "
        "adapt on and a third to test on. Drift is the standard deviation of each transducer's log "
        "gain. The prototype layer takes the 84 channels in four time bins, adapts with no labels, "
        "and keeps the labels that its neurons had before."
    )
    return Section("", "STDP after the gains drift", note, table)
