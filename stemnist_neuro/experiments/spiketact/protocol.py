"""The one protocol: stratified five-fold cross-validation, with everything fitted inside a fold."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.experiments.confusion import confusion_counts
from stemnist_neuro.experiments.spiketact.softmax import fit_softmax, predict_softmax

FOLDS = 5
PAPER_L2 = 0.01

#: Labels are shuffled and fitted about this many values of [classes, sets, samples] at a time.
_PERMUTATION_VALUES = 2**17

#: Takes training inputs, their labels and test inputs. Gives the predicted labels.
Classifier = Callable[[Array, Array, Array], Array]


@dataclass(frozen=True)
class Linear:
    """PCA if ``components`` is given, standardising, and softmax regression."""

    l2: float = PAPER_L2
    components: int | None = None

    def __call__(self, train: Array, labels: Array, test: Array) -> Array:
        """``labels`` may be [sets, samples], which gives predictions for each set."""
        train, test = train.astype(np.float64), test.astype(np.float64)
        reduction = [PCA(self.components, svd_solver="full")] if self.components else []
        prepare = make_pipeline(*reduction, StandardScaler())
        model = fit_softmax(prepare.fit_transform(train), np.atleast_2d(labels), self.l2)
        return predict_softmax(*model, prepare.transform(test)).reshape(*labels.shape[:-1], -1)


@dataclass(frozen=True)
class Perceptron:
    """The paper's control for capacity: one hidden layer of 64."""

    seed: int = DEFAULT_SEED

    def __call__(self, train: Array, labels: Array, test: Array) -> Array:
        network = MLPClassifier(64, learning_rate_init=0.003, max_iter=60, random_state=self.seed)
        with warnings.catch_warnings():
            # The number of epochs is the recipe, not a failure.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return make_pipeline(StandardScaler(), network).fit(train, labels).predict(test)


@dataclass(frozen=True, eq=False)
class Score:
    """Each sample's label and its prediction when held out, and each fold's accuracy."""

    labels: Array
    predicted: Array
    folds: Array

    @property
    def accuracy(self) -> float:
        return float(self.folds.mean())

    def confusion(self) -> Array:
        """Counts of [true, predicted]."""
        return confusion_counts(self.labels, self.predicted, self.labels.max() + 1)


def folds(labels: Array, seed: int = DEFAULT_SEED) -> Iterator[tuple[Array, Array]]:
    """The training and test indices of each fold."""
    sizes = np.bincount(labels)
    require(
        len(sizes) >= 2 and sizes.min() >= FOLDS,
        f"{FOLDS} folds need at least two classes with {FOLDS} samples each, got classes of "
        f"{sizes[:20].tolist()} samples",
    )
    return StratifiedKFold(FOLDS, shuffle=True, random_state=seed % 2**32).split(labels, labels)


def cross_validate(
    inputs: Array, labels: Array, classify: Classifier = Linear(), seed: int = DEFAULT_SEED
) -> Score:
    """Score ``classify`` on inputs of [samples, ...] with labels from 0."""
    require(len(inputs) == len(labels), f"{len(inputs)} samples have {len(labels)} labels")
    predicted, accuracies = np.empty_like(labels), []
    for train, test in folds(labels, seed):
        predicted[test] = classify(inputs[train], labels[train], inputs[test])
        accuracies.append(np.mean(predicted[test] == labels[test]))
    return Score(labels, predicted, np.array(accuracies))


def null_accuracies(features: Array, labels: Array, permutations: int, seed: int) -> Array:
    """Cross-validated accuracies with shuffled labels, [permutations].

    Labels are shuffled within each fold. So every permutation is stratified by the same folds, and
    all of them can be fitted together.
    """
    rng, splits = np.random.default_rng(seed), list(folds(labels, seed))
    shuffled = np.tile(labels, (permutations, 1))
    for _, test in splits:
        shuffled[:, test] = rng.permuted(shuffled[:, test], axis=1)
    parts = min(shuffled.size * (labels.max() + 1) // _PERMUTATION_VALUES + 1, permutations)

    def accuracies(sets: Array) -> Array:
        hits = (
            Linear()(features[train], sets[:, train], features[test]) == sets[:, test]
            for train, test in splits
        )
        return np.mean([fold.mean(axis=1) for fold in hits], axis=0)

    return np.concatenate([accuracies(sets) for sets in np.array_split(shuffled, parts)])
