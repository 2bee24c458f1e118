"""Classes from spike counts: by a label on each neuron, or by a linear model."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from stemnist_neuro.events import Array

#: The inverse strengths of regularisation to choose from, on a part of the training samples.
_STRENGTHS = (3.0, 30.0, 300.0)
_HELD_OUT_EVERY = 5


def assign_labels(counts: Any, labels: Array, classes: int) -> Array:
    """Each neuron's class: the one it fires for most per sample, or -1 if it never fired.

    ``counts`` is sparse [samples, neurons].
    """
    means = (counts.T @ np.eye(classes)[labels]) / np.maximum(np.bincount(labels, None, classes), 1)
    return np.where(means.any(axis=1), means.argmax(axis=1), -1)


def vote(counts: Any, neuron_labels: Array, classes: int, *, per_neuron: bool = False) -> Array:
    """The class whose neurons fired most, or -1, which counts as wrong, if none did.

    With ``per_neuron``, a class's spikes are divided by its neurons, as by Diehl and Cook.
    """
    members = (neuron_labels[:, None] == np.arange(classes)).astype(float)
    votes = counts @ (members / np.maximum(members.sum(axis=0), 1) if per_neuron else members)
    return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)


def linear_readout(train: Any, labels: Array, test: Any) -> Array:
    """Predict by logistic regression on the roots of the counts, each sample at unit length."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import normalize

    def features(counts: Any) -> Any:
        rows = normalize(csr_matrix(counts, dtype=np.float32).sqrt())
        return rows.toarray() if rows.nnz > 0.1 * np.prod(rows.shape) else rows

    def fitted(strength: float, rows: Array) -> Any:
        with warnings.catch_warnings():
            # The limit on iterations is part of the recipe, and the same for every control.
            warnings.simplefilter("ignore", ConvergenceWarning)
            return LogisticRegression(C=strength, max_iter=200).fit(train[rows], labels[rows])

    train, everything = features(train), np.arange(len(labels))
    held = np.argsort(labels, kind="stable")[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    kept = np.setdiff1d(everything, held)
    scores = [fitted(c, kept).score(train[held], labels[held]) for c in _STRENGTHS if len(held)]
    return fitted(_STRENGTHS[np.argmax(scores or [0])], everything).predict(features(test))
