"""The paper's classifier, fitted to many sets of labels at once.

It is scikit-learn's ``LogisticRegression(C=1 / (l2 * samples))``. Fitting that 2,000 times for the
permutation tests would take most of a reproduction's time.
"""

import numpy as np
from scipy.optimize import minimize

from stemnist_neuro.errors import BackendError
from stemnist_neuro.events import Array

_GRADIENT_TOLERANCE = 1e-5
_MAX_ITERATIONS = 5000


def fit_softmax(features: Array, labels: Array, l2: float) -> tuple[Array, Array]:
    """Minimise mean cross-entropy plus ``l2 / 2 * |weights|^2`` for each row of ``labels``.

    Takes [samples, features] and [sets, samples]. Returns weights of [classes, sets, features] and
    biases of [classes, sets, 1].
    """
    samples, classes = len(features), labels.max() + 1
    inputs = np.hstack([features, np.ones((samples, 1))])
    penalty = np.append(np.full(features.shape[1], l2), 0)
    # In this basis the loss curves about equally in every direction, so L-BFGS needs few steps.
    curvature = inputs.T @ inputs / (samples * classes) + np.diag(penalty)
    basis = np.linalg.inv(np.linalg.cholesky(curvature))
    inputs, penalty = inputs @ basis.T, basis * penalty @ basis.T
    targets = labels == np.arange(classes)[:, None, None]
    target_means = targets.reshape(-1, samples) @ inputs / samples

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(target_means.shape)
        odds = (weights @ inputs.T).reshape(targets.shape)
        peak = odds.max(axis=0)
        np.exp(np.subtract(odds, peak, out=odds), out=odds)
        total = odds.sum(axis=0)
        odds /= total * samples
        decay = weights @ penalty
        loss = (peak + np.log(total)).sum() / samples + np.vdot(weights, decay / 2 - target_means)
        return loss, (odds.reshape(-1, samples) @ inputs - target_means + decay).ravel()

    options = {"gtol": _GRADIENT_TOLERANCE, "ftol": 0, "maxiter": _MAX_ITERATIONS}
    start = np.zeros(target_means.size)
    found = minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
    if not found.success:
        raise BackendError(f"softmax regression did not converge: {found.message}")
    weights = found.x.reshape(classes, len(labels), -1) @ basis
    return weights[..., :-1], weights[..., -1:]


def predict_softmax(weights: Array, biases: Array, features: Array) -> Array:
    """The best class, [sets, samples]."""
    return (weights @ features.T + biases).argmax(axis=0)
