"""One method for each of the paper's experiments. Each runs on every task that the data has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.stats import binomtest

from stemnist_neuro.events import Array
from stemnist_neuro.experiments.spiketact.material import FORMATTER, FOUR, SIX, Material
from stemnist_neuro.experiments.spiketact.protocol import (
    FOLDS,
    Classifier,
    Linear,
    Perceptron,
    Score,
    cross_validate,
    folds,
    null_accuracies,
)
from stemnist_neuro.experiments.spiketact.results import Cell, Section, Table
from stemnist_neuro.spiketact.features import QUARTERS, conjunction_features, token_features
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter
from stemnist_neuro.spiketact.patterns import TOUCHES
from stemnist_neuro.spiketact.skin import RECEPTORS

PERMUTATIONS = 200
STABILITY_SEEDS = 10
NOISE_SIGMAS = (0.1, 0.2, 0.3, 0.5, 0.8, 1)
BIN_STEPS = (2, 5, 10, 20, 50, 100)
GROUPS = (1, 3, 7, 14, 21)
L2_STRENGTHS = (1e-4, 1e-3, 1e-2, 1e-1, 1, 10, 100)
COMPONENTS = (4, 8, 16, 32, 64, 96, 128)

IMPROVED = "conjunction features"

_ONE_SPLIT = "The paper used 40 samples per class and one 60/40 split here."

Scores = dict[str, Score]


def cells(scores: Scores) -> dict[str, Cell]:
    return {task: Cell(score.accuracy, float(score.folds.std())) for task, score in scores.items()}


@dataclass
class Study:
    material: Material
    seed: int
    permutations: int = PERMUTATIONS
    _by_groups: dict[int, Scores] = field(default_factory=dict)

    def experiments(self) -> dict[str, Callable[[], Section]]:
        """By name, in the paper's order."""
        confusions = {
            f"confusion_{task}": lambda task=task: self.confusion(task)
            for task in self.material.tasks
        }
        return {
            "accuracy": self.accuracy,
            "permutations": self.permutation_test,
            **confusions,
            "receptors": self.receptors,
            "tokens": self.token_statistics,
            "noise": self.noise,
            "bins": self.bin_widths,
            "groups": self.group_counts,
            "force": self.force,
            "l2": self.l2_strengths,
            "pca": self.pca_components,
            "rates": self.rates,
            **({"tap_pinch": self.tap_and_pinch} if SIX in self.material.tasks else {}),
            "improved": self.improved,
        }

    def score(self, inputs: Array, classify: Classifier = Linear(), repeat: int = 0) -> Scores:
        return {
            task: cross_validate(inputs[rows], labels, classify, self.seed + repeat)
            for task, rows, labels in self._tasks()
        }

    @cached_property
    def baseline(self) -> Scores:
        return self.score(self.material.features)

    def accuracy(self) -> Section:
        features = self.material.features
        repeats = [
            self.baseline,
            *(self.score(features, repeat=n) for n in range(1, STABILITY_SEEDS)),
        ]
        table: Table = {"five folds": cells(self.baseline)}
        for task, rows, labels in self._tasks():
            score, chance = self.baseline[task], float(np.bincount(labels).max() / len(labels))
            every = np.concatenate([scores[task].folds for scores in repeats])
            hits = int(np.sum(score.predicted == labels))
            wilson = binomtest(hits, len(labels)).proportion_ci(method="wilson")
            training = [(features[rows[t]], labels[t]) for t, _ in folds(labels, self.seed)]
            column = {
                "ten seeds": Cell(every.mean(), every.std()),
                "worst of 50 folds": Cell(every.min()),
                "best of 50 folds": Cell(every.max()),
                "Wilson 95%, lower": Cell(wilson.low),
                "Wilson 95%, upper": Cell(wilson.high),
                "on the training folds": Cell(
                    float(np.mean([np.mean(Linear()(x, y, x) == y) for x, y in training]))
                ),
                "chance": Cell(chance),
                "lift over chance": Cell(score.accuracy / chance, share=False),
                "features per training sample": Cell(
                    features.shape[1] / len(training[0][1]), share=False
                ),
            }
            _add_column(table, task, column)
        note = (
            "The seeds reshuffle the folds. Our Wilson interval covers every held-out prediction; "
            "the paper's has the width of one fold's."
        )
        return Section("4.1", "Accuracy", note, table)

    def permutation_test(self) -> Section:
        table: Table = {}
        for task, rows, labels in self._tasks():
            null = null_accuracies(
                self.material.features[rows], labels, self.permutations, self.seed
            )
            as_good = int(np.sum(null >= self.baseline[task].accuracy))
            column = {
                "mean": Cell(null.mean()),
                "99th percentile": Cell(float(np.percentile(null, 99))),
                "p": Cell((as_good + 1) / (len(null) + 1), share=False),
            }
            _add_column(table, task, column)
        note = (
            f"Accuracy after {self.permutations} shuffles of the labels within each fold. The "
            "paper's null is as wide as 40 samples per class would give."
        )
        return Section("4.1", "Permutation test", note, table)

    def confusion(self, task: str) -> Section:
        counts = self.baseline[task].confusion()
        names = self.material.classes[: len(counts)]
        table = {
            true: {name: Cell(n / row.sum()) for name, n in zip(names, row, strict=True)}
            for true, row in zip(names, counts, strict=True)
        }
        note = f"Where each row's held-out samples went. {_ONE_SPLIT}"
        number = "4.2" if task == FOUR else "4.2b"
        return Section(number, f"Confusion of {len(names)} classes", note, table)

    def receptors(self) -> Section:
        kind = np.arange(self.material.features.shape[1]) % len(RECEPTORS)
        kept = {f"{name} alone": kind == index for index, name in enumerate(RECEPTORS)}
        kept |= {f"without {name}": kind != index for index, name in enumerate(RECEPTORS)}
        table = {name: cells(self.score(self.material.features[:, k])) for name, k in kept.items()}
        note = f"Leaving one out shows what only that receptor carries. {_ONE_SPLIT}"
        return Section("4.3", "Receptors", note, table | {"all four": cells(self.baseline)})

    def token_statistics(self) -> Section:
        table = {}
        for label, name in enumerate(self.material.classes):
            rows = self.material.labels == label
            tokens, spikes = self.material.tokens[rows], self.material.spikes[rows].sum()
            table[name] = {
                "spikes per token": Cell(tokens.sum(axis=-1).mean(), share=False),
                "sparsity": Cell(np.mean(tokens == 0)),
                "spikes clipped": Cell(1 - tokens.sum() / spikes if spikes else 0),
            }
        note = (
            "Means over all samples. The author's own 200 samples per class give 0.95, 5.12, 5.95 "
            "and 9.93 spikes per token, which are not the printed figures either."
        )
        return Section("4.4", "Token statistics", note, table)

    def noise(self) -> Section:
        spikes, rng = self.material.spikes, np.random.default_rng(self.seed)
        tokens = np.empty((len(NOISE_SIGMAS), *self.material.tokens.shape), np.uint8)
        false_spikes = np.zeros(len(NOISE_SIGMAS))
        for index, sample in enumerate(spikes):
            z, silent = rng.standard_normal(sample.shape, np.float32), sample == 0
            margin = np.float32(0.5) - sample
            for level, sigma in enumerate(NOISE_SIGMAS):
                noisy = np.float32(sigma) * z > margin
                tokens[level, index] = FORMATTER(noisy)
                false_spikes[level] += np.count_nonzero(noisy & silent)
        false_spikes /= max(spikes.size - np.count_nonzero(spikes), 1)
        table = {"0": cells(self.baseline) | {"false spikes": Cell(0)}}
        for sigma, some, share in zip(NOISE_SIGMAS, tokens, false_spikes, strict=True):
            scores = self.score(token_features(some))
            table[f"{sigma:g}"] = cells(scores) | {"false spikes": Cell(share)}
        note = (
            "Gaussian noise of this standard deviation is added to training and test spikes, which "
            f"are then cut at 0.5. {_ONE_SPLIT}"
        )
        return Section("4.5", "Noise", note, table)

    def bin_widths(self) -> Section:
        table = {}
        for formatter in map(SpikeTactFormatter, BIN_STEPS):
            if formatter.bins(self.material.spikes.shape[-1]) >= QUARTERS:
                table[str(formatter.bin_steps)] = cells(self._formatted(formatter))
        note = f"In steps of 1 ms; a width that leaves under four tokens is left out. {_ONE_SPLIT}"
        return Section("4.6", "Bin width", note, table)

    def group_counts(self) -> Section:
        table = {str(groups): cells(self._grouped(groups)) for groups in GROUPS}
        note = f"14 groups are seven pairs and then seven single transducers. {_ONE_SPLIT}"
        return Section("4.7", "Spatial groups", note, table)

    def force(self) -> Section:
        table = {
            "A: spike tokens": cells(self.baseline),
            "A with an MLP": cells(self.score(self.material.features, Perceptron(self.seed))),
            **self._analogue("B: force tokens", "force tokens"),
            **self._analogue("C: force statistics", "force statistics"),
        }
        note = f"B and C need the simulator's pressure. {_ONE_SPLIT}"
        return Section("4.8", "Spikes against force", note, table)

    def l2_strengths(self) -> Section:
        features = self.material.features
        table = {f"{l2:g}": cells(self.score(features, Linear(l2))) for l2 in L2_STRENGTHS}
        note = (
            "Every fit runs to its optimum. The author's program takes fixed steps of 0.1, which "
            "diverge when L2 passes 20, so the paper's fall to chance comes from its optimiser."
        )
        return Section("4.9", "L2 strength", note, table)

    def pca_components(self) -> Section:
        features = self.material.features
        smallest = min(len(rows) for rows in self.material.tasks.values())
        fitting = [n for n in COMPONENTS if n < smallest * (FOLDS - 1) // FOLDS]
        table = {str(n): cells(self.score(features, Linear(components=n))) for n in fitting}
        note = "PCA and then standardising, fitted on the training folds. The last row has no PCA."
        table[str(features.shape[1])] = cells(self.baseline)
        return Section("4.10", "PCA components", note, table)

    def rates(self) -> Section:
        unclipped = token_features(FORMATTER.count(self.material.spikes))
        table = {
            "spikes": cells(self.baseline),
            "spikes, not clipped": cells(self.score(unclipped)),
            **self._analogue("rates", "rates"),
        }
        note = (
            "Rates need the simulator. Ours are the very rates that the spikes were drawn from, "
            "and are not clipped; the author's program computes them with other constants."
        )
        return Section("4.11", "Rates without Poisson sampling", note, table)

    def tap_and_pinch(self) -> Section:
        table = {f"{n} groups": _with_tap_and_pinch(self._grouped(n)) for n in (7, 14, 21)}
        note = "Swapped is the share of all taps and pinches that were taken for the other."
        return Section("5.2", "Tap and pinch", note, table)

    def improved(self) -> Section:
        conjunctions = conjunction_features(self.material.tokens)
        scores = {
            "the paper's features": self.baseline,
            IMPROVED: self.score(conjunctions),
            "both": self.score(np.hstack([self.material.features, conjunctions])),
        }
        note = (
            "The same tokens, folds and linear classifier. Conjunction features say which groups "
            "are active at the same moment."
        )
        table = {name: _with_tap_and_pinch(score) for name, score in scores.items()}
        return Section("", "Spatial conjunction", note, table)

    def _tasks(self) -> Iterator[tuple[str, Array, Array]]:
        for task, rows in self.material.tasks.items():
            yield task, rows, self.material.labels[rows]

    def _formatted(self, formatter: SpikeTactFormatter) -> Scores:
        if formatter == FORMATTER:
            return self.baseline
        return self.score(token_features(formatter(self.material.spikes)))

    def _grouped(self, groups: int) -> Scores:
        if groups not in self._by_groups:
            self._by_groups[groups] = self._formatted(SpikeTactFormatter(groups=groups))
        return self._by_groups[groups]

    def _analogue(self, row: str, signal: str) -> Table:
        features = self.material.analogue.get(signal)
        return {} if features is None else {row: cells(self.score(features))}


def _add_column(table: Table, name: str, column: dict[str, Cell]) -> None:
    for row, cell in column.items():
        table.setdefault(row, {})[name] = cell


def _with_tap_and_pinch(scores: Scores) -> dict[str, Cell]:
    if SIX not in scores:
        return cells(scores)
    counts, tap, pinch = scores[SIX].confusion(), TOUCHES.index("tap"), TOUCHES.index("pinch")
    swapped = counts[tap, pinch] + counts[pinch, tap]
    return cells(scores) | {
        "tap and pinch swapped": Cell(swapped / counts[[tap, pinch]].sum()),
        "tap recall": Cell(counts[tap, tap] / counts[tap].sum()),
        "pinch recall": Cell(counts[pinch, pinch] / counts[pinch].sum()),
    }
