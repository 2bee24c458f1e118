"""The named models: a network, how events become its input, and how it is trained."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, get_args

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.defaults import EngineName
from stemnist_neuro.errors import require
from stemnist_neuro.networks.description import (
    LIF,
    Activation,
    Conv,
    Dense,
    Integrator,
    Network,
    Neuron,
    Pool,
    Shape,
)
from stemnist_neuro.transforms import (
    Augmentation,
    FromFirstContact,
    RandomAffine,
    RandomDeadTaxels,
    RandomDrop,
    RandomStrokeOrder,
    RandomTimeWarp,
    ToFixedFrames,
    ToHeldFrames,
    ToRootFrames,
    ToStrokeImage,
    Transform,
)

_KINDS: dict[type, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


@dataclass(frozen=True)
class Recipe:
    """How to train. The defaults are the STEMNIST paper's for its SNN, with cross-entropy loss.

    Attributes
    ----------
    optimizer
        ``"adam"`` adds the weight decay to the gradient; ``"adamw"`` applies it on its own.
    schedule
        ``"cosine"`` warms the learning rate up and then lowers it to zero.
    quantized_share
        The share of the epochs, at the end, in which a deployable network trains on Loihi's weight
        grid, at no more than a tenth of the learning rate. The paper has none.
    """

    epochs: int = 50
    batch_size: int = 64
    learning_rate: float = 0.005
    weight_decay: float = 1e-4
    optimizer: Literal["adam", "adamw"] = "adam"
    schedule: Literal["constant", "cosine"] = "constant"
    label_smoothing: float = 0.0
    quantized_share: float = 0.1

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            kind, described = _KINDS[type(getattr(Recipe, name))]
            require(isinstance(value, kind), f"{name} must be {described}, got {value!r}")
        for name, valid, expected in (
            ("epochs", self.epochs >= 1, "at least 1"),
            ("batch_size", self.batch_size >= 1, "at least 1"),
            ("learning_rate", self.learning_rate > 0, "positive"),
            ("weight_decay", self.weight_decay >= 0, "0 or more"),
            ("optimizer", self.optimizer in ("adam", "adamw"), "'adam' or 'adamw'"),
            ("schedule", self.schedule in ("constant", "cosine"), "'constant' or 'cosine'"),
            ("label_smoothing", 0 <= self.label_smoothing < 1, "at least 0 and below 1"),
            ("quantized_share", 0 <= self.quantized_share <= 1, "0 to 1"),
        ):
            require(valid, f"{name} must be {expected}, got {getattr(self, name)!r}")


_LONG_RECIPE = Recipe(100, 64, 0.005, 0.15, "adamw", "cosine", label_smoothing=0.1)
#: For training a finished run further. Its batch norm is folded in, so it needs a low rate.
FINE_TUNING = Recipe(30, 16, 0.0005, 0.0, "adamw", "cosine")


def check_engine(engine: str | None) -> None:
    names = get_args(EngineName)
    require(engine in (None, *names), f"the engine must be {' or '.join(names)}, got {engine!r}")


@dataclass(frozen=True)
class Model:
    """``transforms`` turn events into frames. In training, ``augmentations`` come first."""

    name: str
    network: Network
    transforms: tuple[Transform, ...]
    recipe: Recipe = Recipe()
    augmentations: tuple[Augmentation, ...] = ()


def paper_network(
    neuron: Neuron = LIF(), input_shape: Shape = (2, 16, 16), classes: int = 35
) -> Network:
    """The STEMNIST paper's SNN or, with an :class:`Activation`, its CNN: 6,507 parameters."""
    readout = Activation("identity") if isinstance(neuron, Activation) else neuron
    return Network(
        input_shape,
        (
            Conv("conv1", 8, neuron, kernel=4, pool=Pool()),
            Conv("conv2", 16, neuron, kernel=3, padding=1, pool=Pool(), dropout=0.3),
            Dense("readout", classes, readout),
        ),
    )


def paper_snn(data: Recordings, steps: int = 20) -> Model:
    framing = ToFixedFrames(data.sensor_size, steps, data.duration_us)
    return Model(
        "paper-snn", paper_network(LIF(), framing.shape[1:], len(data.classes)), (framing,)
    )


def paper_cnn(data: Recordings) -> Model:
    framing = ToFixedFrames(data.sensor_size, 1, data.duration_us)
    network = paper_network(Activation(), framing.shape[1:], len(data.classes))
    return Model("paper-cnn", network, (framing,), replace(Recipe(), epochs=20))


def taxel_snn(data: Recordings, steps: int = 8) -> Model:
    """For a list of taxels with no grid: one hidden layer, on five phases of the recording."""
    framing = ToHeldFrames(data.sensor_size, 5, data.duration_us, steps=steps)
    bins, polarities, rows, columns = framing.shape
    layers = (
        Dense("hidden", 256, batch_norm=True, dropout=0.5),
        Dense("readout", len(data.classes), Integrator()),
    )
    recipe = Recipe(
        150, 32, weight_decay=0.05, optimizer="adamw", schedule="cosine", label_smoothing=0.1
    )
    return Model(
        "taxel-snn",
        Network((bins * polarities, rows, columns), layers),
        (framing,),
        recipe,
        (RandomDrop(0.1),),
    )


def tactile_snn(data: Recordings, steps: int = 4) -> Model:
    """For a finished character, which the host first centres and scales in space and time."""
    image, neuron = ToStrokeImage(data.sensor_size, steps=steps), LIF(0.5)
    layers = (
        _block("conv1", 32, neuron),
        _block("conv2", 64, neuron, dropout=0.1),
        Dense("hidden", 112, neuron, bias=False, batch_norm=True, dropout=0.1),
        Dense("readout", len(data.classes), Integrator()),
    )
    augmentations = (
        RandomDeadTaxels(data.sensor_size, 0.1),
        RandomDrop(0.6, varied=True),
        RandomAffine(data.sensor_size),
        RandomTimeWarp(data.duration_us),
        RandomStrokeOrder(0.2),
    )
    network = Network(image.shape, layers)
    return Model("tactile-snn", network, (image,), replace(_LONG_RECIPE, epochs=150), augmentations)


def streaming_snn(data: Recordings, steps: int = 8) -> Model:
    """Causal: a step sees only its own time bin, and the readout is a running prediction."""
    framing, neuron = ToRootFrames(data.sensor_size, steps, data.duration_us), LIF(0.5)
    side = min(data.sensor_size[:2])
    # The synaptic current keeps a trace of the stroke so far. With no bias, idle skin is silent.
    tracing, pool = (
        LIF(0.5, alpha=0.8, threshold=0.25),
        Pool("sum", max(side // 8, 2 if side > 7 else 1)),
    )
    layers = (
        Conv("conv1", 24, tracing, bias=False, padding=1, pool=pool),
        _block("conv2", 40, neuron),
        _block("conv3", 64, neuron, dropout=0.1),
        Dense("hidden", 160, neuron, bias=False, batch_norm=True, dropout=0.1),
        Dense("readout", len(data.classes), Integrator(0.9)),
    )
    augmentations = (
        RandomDeadTaxels(data.sensor_size, 0.05),
        RandomDrop(0.3, varied=True),
        RandomAffine(data.sensor_size, 8, 0.15, 0.15, shift_taxels=1.5 * side / 16),
        RandomTimeWarp(data.duration_us, bend=0.2),
        RandomStrokeOrder(0.05),
    )
    network, transforms = Network(framing.shape[1:], layers), (FromFirstContact(), framing)
    recipe = replace(_LONG_RECIPE, learning_rate=0.01)
    return Model("streaming-snn", network, transforms, recipe, augmentations)


def _block(name: str, channels: int, neuron: LIF, dropout: float = 0.0) -> Conv:
    return Conv(name, channels, neuron, False, True, dropout, padding=1, pool=Pool("sum"))


MODELS: dict[str, Callable[..., Model]] = {
    "tactile-snn": tactile_snn,
    "streaming-snn": streaming_snn,
    "paper-snn": paper_snn,
    "paper-cnn": paper_cnn,
    "taxel-snn": taxel_snn,
}

#: The smallest side that the convolutional models can pool twice.
_MIN_IMAGE_SIDE = 7


def build_model(name: str | None, data: Recordings, steps: int | None = None) -> Model:
    """Fit the named model to the data's sensor, duration and classes. None picks one."""
    name = name or _suited_to(data)
    require(name in MODELS, f"the model must be one of {', '.join(MODELS)}, got {name!r}")
    columns, rows, _ = data.sensor_size
    require(
        name == "taxel-snn" or min(rows, columns) >= _MIN_IMAGE_SIDE,
        f"{name} needs at least {_MIN_IMAGE_SIDE}x{_MIN_IMAGE_SIDE} taxels, and {data.origin} has "
        f"{rows}x{columns}; use the model taxel-snn",
    )
    require(steps is None or name != "paper-cnn", "paper-cnn has no time steps to set")
    return MODELS[name](data) if steps is None else MODELS[name](data, steps)


def _suited_to(data: Recordings) -> str:
    if min(data.sensor_size[:2]) < _MIN_IMAGE_SIDE:
        return "taxel-snn"
    # tactile-snn discards a touch's place, size and pace, which only characters can spare.
    return "tactile-snn" if all(len(name) == 1 for name in data.classes) else "streaming-snn"
