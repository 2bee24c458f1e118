"""Where each class's samples went."""

import numpy as np

from stemnist_neuro.events import Array


def confusion_counts(labels: Array, predicted: Array, classes: int) -> Array:
    """Counts of [true, predicted]. A prediction of -1, which means none, is in no column."""
    pairs = (labels * classes + predicted)[predicted >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
