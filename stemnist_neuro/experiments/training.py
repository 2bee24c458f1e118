"""Train a model on a split of some data, and score it once on the test part."""

from __future__ import annotations

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

from stemnist_neuro.datasets.load import load_recordings
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.splits import Split, hold_out, make_split
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.experiments.evaluation import score
from stemnist_neuro.experiments.resources import measured_activity
from stemnist_neuro.files import PathLike
from stemnist_neuro.networks.description import Reset
from stemnist_neuro.networks.presets import Model, build_model
from stemnist_neuro.networks.quantization import why_not_deployable
from stemnist_neuro.networks.run import Run
from stemnist_neuro.progress import progress_bar

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parts:
    """The data as a split divides it."""

    split_name: str
    train: Recordings
    validation: Recordings
    test: Recordings


def divide(
    data: Any,
    split: Split | PathLike | None,
    seed: int,
    validation: float = 0.0,
    test_data: Any = None,
) -> Parts:
    """Load and split ``data``. With ``test_data``, all of ``data`` is for training."""
    recordings = load_recordings(data)
    if test_data is None:
        made = make_split(recordings, split, seed)
        test = recordings.take(made.test)
    else:
        require(split is None, "give a split or test_data, not both")
        test = load_recordings(test_data).with_classes(recordings.classes)
        recordings = replace(recordings, duration_us=max(recordings.duration_us, test.duration_us))
        made = Split.from_mask(f"tested on {test.origin}", recordings.labels < 0)
    if validation:
        made = hold_out(recordings, made, validation, seed)
    return Parts(made.name, recordings.take(made.train), recordings.take(made.validation), test)


def train(
    data: Any,
    model: str | Model | Run | None = None,
    *,
    split: Split | PathLike | None = None,
    test_data: Any = None,
    validation: float = 0.0,
    seed: int = DEFAULT_SEED,
    reset: Reset | None = None,
    engine: str | None = None,
    device: str = "cpu",
    **recipe: Any,
) -> Run:
    """Train a network and return it as a :class:`Run`. The last epoch's weights are kept.

    Parameters
    ----------
    data
        Anything that :func:`load_recordings` takes, such as a path or a Tonic dataset of events.
    model
        A name, a :class:`Model`, or a :class:`Run` to train further. None picks by the sensor.
    split, test_data
        See :func:`make_split`; or other data to test on, in which case ``data`` is not split.
    validation
        A share of the training part to hold out and score after each epoch.
    seed
        Fixes the split, the first weights, the order of the samples and every other draw.
    reset
        ``"zero"``, which the named models use because Loihi does, or ``"subtract"``.
    engine, device
        ``"fused"``, the default on the CPU, or ``"snntorch"``, which runs on any torch device.
    **recipe
        Fields of :class:`Recipe` to change, such as ``epochs``. None leaves a field as it is.
    """
    require(0 <= seed < 2**63, f"the seed must be a whole number from 0, got {seed}")
    parts = data if isinstance(data, Parts) else divide(data, split, seed, validation, test_data)
    weights = None
    if isinstance(model, Run):
        subsets = (
            part.with_classes(model.classes) for part in (parts.train, parts.validation, parts.test)
        )
        parts, weights = Parts(parts.split_name, *subsets), model.weights
    chosen = resolve_model(model, parts.train, reset)
    chosen = replace(
        chosen, recipe=replace(chosen.recipe, **{k: v for k, v in recipe.items() if v is not None})
    )

    from stemnist_neuro.networks.training.trainer import Trainer, choose_engine

    trainer = Trainer(
        chosen,
        parts.train,
        seed=seed,
        engine=choose_engine(engine, device),
        device=device,
        weights=weights,
    )
    _announce(chosen, parts, trainer.engine)
    epochs = chosen.recipe.epochs
    with progress_bar("Training", epochs, "epoch") as bar:
        for number in range(1, epochs + 1):
            epoch = trainer.run_epoch(parts.validation)
            status = f"loss {epoch.loss:.3f}, training accuracy {epoch.accuracy:.1%}"
            if epoch.validation_accuracy is not None:
                status += f", validation {epoch.validation_accuracy:.1%}"
            bar.set_postfix_str(status, refresh=False)
            bar.update()
            if bar.disable and number % max(epochs // 10, 1) == 0:
                logger.info("Epoch %d of %d: %s", number, epochs, status)

    network, weights, grids = trainer.result()
    run = Run(
        chosen.name,
        network,
        weights,
        parts.train.classes,
        chosen.transforms,
        parts.train.threshold,
        grids,
    )
    run.training.update(
        data=parts.train.origin,
        sensor_size=parts.train.sensor_size,
        seed=seed,
        engine=trainer.engine,
        device=device,
        recipe=asdict(chosen.recipe),
        augmentations=[step.to_json() for step in chosen.augmentations],
        history=[asdict(epoch) for epoch in trainer.history],
        test_accuracy=score(run, parts.test, "float").accuracy,
        activity=measured_activity(run, parts.test) if grids else None,
        split={"name": parts.split_name}
        | {
            name: getattr(parts, name).sample_ids.tolist()
            for name in ("train", "validation", "test")
        },
    )
    return run


def resolve_model(
    model: str | Model | Run | None, data: Recordings, reset: Reset | None = None
) -> Model:
    """Return the :class:`Model` that :func:`train` would use."""
    if isinstance(model, Run):
        model = Model(model.model, model.network, tuple(model.transform.transforms))
    chosen = model if isinstance(model, Model) else build_model(model, data)
    require(
        chosen.network.outputs == len(data.classes),
        f"the network has {chosen.network.outputs} outputs, and {data.origin} has "
        f"{len(data.classes)} classes",
    )
    return replace(chosen, network=chosen.network.with_reset(reset)) if reset else chosen


def _announce(model: Model, parts: Parts, engine: str) -> None:
    logger.info(
        "Data: %s; %d samples to train on and %d to test on (split: %s)",
        *(parts.train.origin, len(parts.train), len(parts.test), parts.split_name),
    )
    if not model.network.spiking:
        detail = "with torch; it has no spikes, so it cannot be deployed"
    elif why_not_deployable(model.network):
        detail = f"on the {engine} engine with reset by subtraction, which Loihi cannot run"
    else:
        detail = f"on the {engine} engine with reset to zero, as on Loihi"
    logger.info(
        "Training %s (%s parameters) %s", model.name, f"{model.network.parameters:,}", detail
    )
