"""Fixed-length features of token sequences, for a linear classifier."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.spiketact.skin import RECEPTORS

QUARTERS = 4

#: In bins of 10 ms: about a tap, a few of them, and a press.
WINDOWS = (2, 8, 32)


def token_features(tokens: ArrayLike) -> Array:
    """The paper's features: [..., bins, dimensions] to [..., 7 * dimensions].

    They are each dimension's mean, maximum and standard deviation, and then its mean in each
    quarter of the time. The last quarter also takes the bins that are left over.
    """
    tokens = _checked(tokens, QUARTERS)
    quarters = np.split(tokens, tokens.shape[-2] // QUARTERS * np.arange(1, QUARTERS), axis=-2)
    statistics = [tokens.mean(axis=-2), tokens.max(axis=-2), tokens.std(axis=-2)]
    return np.concatenate(statistics + [part.mean(axis=-2) for part in quarters], axis=-1)


def conjunction_features(
    tokens: ArrayLike, kinds: int = len(RECEPTORS), windows: Sequence[float] = WINDOWS
) -> Array:
    """Which groups are active at the same moment: [..., bins, groups * kinds] to [..., features].

    The counts of each kind, and their sum over the kinds, are smoothed in time by Gaussians whose
    standard deviations are ``windows``, in bins. Two groups, or a group and itself, then score::

        max over time of  min(activity[g], activity[h])

    which is large only if both are touched together. The features are the best score at each
    distance ``h - g``, which ignores where the touch is, and for the sum also every pair's own
    score. All are square roots, which evens out Poisson noise.
    """
    tokens = _checked(tokens, 1)
    require(
        kinds >= 1 and tokens.shape[-1] % kinds == 0,
        f"tokens of {tokens.shape[-1]} dimensions do not divide into {kinds} kinds",
    )
    require(
        len(windows) and all(0 < window <= 1000 for window in windows),
        f"windows must be above 0 and at most 1000 bins, got {windows}",
    )
    groups = tokens.shape[-1] // kinds
    # [..., kinds, groups, bins]: with time last, the filter and the maxima run along memory.
    counts = tokens.reshape(*tokens.shape[:-1], groups, kinds).swapaxes(-3, -1)
    counts = np.concatenate([counts, counts.sum(axis=-3, keepdims=True)], axis=-3).copy()
    features = []
    for window in windows:
        activity = gaussian_filter1d(counts, window, mode="constant")
        for distance in range(groups):
            first, second = activity[..., : groups - distance, :], activity[..., distance:, :]
            pairs = np.minimum(first, second).max(axis=-1)
            features += [pairs.max(axis=-1), pairs[..., -1, :]]
    return np.sqrt(np.concatenate(features, axis=-1))


def _checked(tokens: ArrayLike, least_bins: int) -> Array:
    tokens = np.asarray(tokens)
    require(
        tokens.dtype.kind in "biuf"
        and tokens.ndim >= 2
        and tokens.shape[-2] >= least_bins
        and tokens.shape[-1] >= 1,
        f"tokens must be numbers of [..., bins, dimensions] with at least {least_bins} bins, "
        f"got {tokens.dtype} of {list(tokens.shape)}",
    )
    require(
        0 <= tokens.min(initial=0) <= tokens.max(initial=0) < np.inf,
        "tokens must be finite and cannot be negative",
    )
    return tokens.astype(np.float32)
