"""A user's own ``nn.Sequential`` of torch layers and snnTorch neurons, as a run."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import snntorch
from torch import Tensor, nn

from stemnist_neuro.datasets.load import load_recordings
from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.interchange.chain import Chain, one_value, refuse, square
from stemnist_neuro.networks.description import LIF, Integrator
from stemnist_neuro.networks.run import Run, foreign_run

_NO_EFFECT = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Identity, nn.Flatten)
_NEURONS = (snntorch.Leaky, snntorch.Synaptic, snntorch.RLeaky, snntorch.RSynaptic)


def from_snntorch(
    model: nn.Sequential,
    input_shape: tuple[int, ...],
    *,
    data: Any = None,
    steps: int | None = None,
) -> Run:
    """Convert ``model`` as it acts in evaluation mode, or refuse it by a module's name.

    Parameters
    ----------
    input_shape
        One step of one sample: (channels, rows, columns) or (features,).
    data, steps
        As in :func:`import_nir`.
    """
    require(
        isinstance(model, nn.Sequential), f"expected an nn.Sequential, got {type(model).__name__}"
    )
    require(
        len(input_shape) in (1, 3),
        f"input_shape must be (channels, rows, columns) or (features,), got {input_shape}",
    )
    require((data is None) == (steps is None), "give data and steps together")
    channels, rows, columns, *_ = *input_shape, 1, 1
    chain = Chain((channels, rows, columns))
    for name, module in _modules(model):
        _add(chain, name, module)
    network, weights = chain.finish()
    return foreign_run(
        "snntorch-sequential",
        network,
        weights,
        None if data is None else load_recordings(data),
        steps,
    )


def _modules(model: nn.Sequential, prefix: str = "") -> Iterator[tuple[str, Any]]:
    # named_children() would skip a module, such as a pool, that is used twice.
    for name, module in model._modules.items():
        if type(module) is nn.Sequential:
            yield from _modules(module, f"{prefix}{name}.")
        else:
            yield prefix + name, module


def _add(chain: Chain, name: str, module: Any) -> None:
    # Exact types, because a subclass may compute something else.
    kind = type(module)
    if kind is nn.Linear:
        chain.dense(name, _array(module.weight), _bias(module))
    elif kind is nn.Conv2d and module.padding_mode == "zeros":
        chain.conv(name, module, _array(module.weight), _bias(module))
    elif kind in (nn.BatchNorm1d, nn.BatchNorm2d) and module.track_running_stats:
        gain = (_array(module.weight) if module.affine else 1) / np.sqrt(
            _array(module.running_var) + module.eps
        )
        chain.scale(
            name,
            gain,
            (_array(module.bias) if module.affine else 0) - _array(module.running_mean) * gain,
        )
    elif (
        kind in (nn.MaxPool2d, nn.AvgPool2d)
        and not module.ceil_mode
        and getattr(module, "dilation", 1) in (1, (1, 1))
    ):
        chain.pool(
            name,
            "max" if kind is nn.MaxPool2d else "sum",
            module.kernel_size,
            module.stride,
            module.padding,
        )
        if kind is nn.AvgPool2d:
            chain.scale(
                name,
                1
                / (module.divisor_override or square(name, "the window", module.kernel_size) ** 2),
            )
    elif kind in _NEURONS:
        _add_neurons(chain, name, module)
    elif kind not in _NO_EFFECT:
        refuse(name, f"{module!r} is not supported".replace("\n", ""))


def _add_neurons(chain: Chain, name: str, module: Any) -> None:
    def constant(attribute: str) -> float:
        return one_value(name, attribute, _array(getattr(module, attribute)))

    beta = min(max(constant("beta"), 0), 1)
    alpha = min(max(constant("alpha"), 0), 1) if hasattr(module, "alpha") else 0.0
    reset, delayed = module.reset_mechanism, module.reset_delay
    if module.inhibition or module.state_quant or constant("graded_spikes_factor") != 1:
        refuse(name, "inhibition, state_quant and graded_spikes_factor are not supported")
    if type(module) is snntorch.RSynaptic and reset == "zero":
        refuse(
            name,
            "RSynaptic ignores its input on the step after a spike, whatever reset_delay is, and "
            "Loihi does not; use RLeaky with reset_delay=False",
        )
    if reset == "zero" and delayed and type(module) is not snntorch.Leaky:
        refuse(
            name,
            "this neuron ignores its input on the step after a spike, which Loihi does not; "
            "train it with reset_delay=False",
        )
    if reset == "subtract" and not delayed:
        refuse(name, "Loihi resets to zero; train it with reset_mechanism='zero'")

    recurrent = None
    if isinstance(loop := getattr(module, "recurrent", None), nn.Linear):
        recurrent = _array(loop.weight)
        if loop.bias is not None:
            chain.add_bias(name, _array(loop.bias))
    elif loop is not None:
        refuse(name, "only all-to-all feedback within a dense layer is supported")
    neuron = (
        Integrator(beta, alpha)
        if reset == "none"
        else LIF(beta, alpha, constant("threshold"), reset)
    )
    chain.neurons(name, neuron, recurrent=recurrent)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().cpu().double().numpy()


def _bias(module: Any) -> Array | None:
    return None if module.bias is None else _array(module.bias)
