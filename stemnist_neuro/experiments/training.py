"""Train a model on a split of some data, and score it once on the test part."""

from __future__ import annotations

import logging
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.datasets.splits import Split
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.errors import require
from stemnist_neuro.experiments.evaluation import score
from stemnist_neuro.experiments.parts import Parts, divide, load_for, own_split, warn_if_seen
from stemnist_neuro.experiments.resources import measured_activity
from stemnist_neuro.files import PathLike
from stemnist_neuro.networks.description import Reset
from stemnist_neuro.networks.presets import FINE_TUNING, Model, build_model
from stemnist_neuro.networks.quantization import why_not_deployable
from stemnist_neuro.networks.run import Run
from stemnist_neuro.progress import progress_bar
from stemnist_neuro.transforms import Transform

if TYPE_CHECKING:
    from stemnist_neuro.networks.training.trainer import Trainer

logger = logging.getLogger(__name__)


def train(
    data: Any,
    model: str | Model | Run | None = None,
    *,
    split: Split | PathLike | None = None,
    test_data: Any = None,
    validation: float = 0.0,
    seed: int = DEFAULT_SEED,
    reset: Reset | None = None,
    steps: int | None = None,
    engine: str | None = None,
    device: str = "cpu",
    resume: bool = False,
    **recipe: Any,
) -> Run:
    """Train a network and return it as a :class:`Run`. The last epoch's weights are kept.

    Parameters
    ----------
    data
        Anything that :func:`load_recordings` takes, such as a path or a Tonic dataset of events.
    model
        A name, a :class:`Model`, or a :class:`Run` to train further. None picks one to suit.
    split, test_data
        See :func:`make_split`; or other data to test on, in which case ``data`` is not split.
    validation
        A share of the training part to hold out and score after each epoch.
    seed
        Fixes the split, the first weights, the order of the samples and every other draw.
    reset
        ``"zero"``, which the named models use because Loihi does, or ``"subtract"``.
    steps
        The time steps of a named spiking model, in place of its own number.
    engine, device
        ``"fused"``, the default on the CPU, or ``"snntorch"``, which runs on any torch device.
    resume
        Keep a checkpoint in the cache after each epoch, and go on from one that the same call left.
    **recipe
        Fields of :class:`Recipe` to change, such as ``epochs``. None leaves a field as it is.
    """
    require(0 <= seed < 2**63, f"the seed must be a whole number from 0, got {seed}")
    earlier = model if isinstance(model, Run) else None
    if earlier and not isinstance(data, Parts):
        data = load_for(earlier, data).with_classes(earlier.classes)
        earlier.check_sensor(data)
        split = own_split(earlier, data) if split is None and test_data is None else split
    parts = data if isinstance(data, Parts) else divide(data, split, seed, validation, test_data)
    chosen = resolve_model(model, parts.train, reset, steps, **recipe)

    from stemnist_neuro.networks.training.trainer import Trainer, choose_engine

    trainer = Trainer(
        chosen,
        parts.train,
        seed=seed,
        engine=choose_engine(engine, device),
        device=device,
        weights=earlier.weights if earlier else None,
    )
    parts.announce()
    _announce(chosen, trainer.engine)
    if earlier:
        warn_if_seen(earlier, parts.test)
    _run_epochs(trainer, parts.validation, resume=resume)

    network, weights, grids = trainer.result()
    source = parts.train
    run = Run(
        chosen.name, network, weights, source.classes, chosen.transforms, source.threshold, grids
    )
    run.training.update(
        data=source.origin,
        sensor_size=source.sensor_size,
        duration_us=source.duration_us,
        onset_us=int(np.median(source.batch.reduce(np.minimum, source.batch.events["t"]))),
        encoded_with=source.encoded_with,
        seed=seed,
        engine=trainer.engine,
        device=device,
        recipe=asdict(chosen.recipe),
        augmentations=[step.to_json() for step in chosen.augmentations],
        history=[asdict(epoch) for epoch in trainer.history],
        test_accuracy=score(run, parts.test, "float").accuracy,
        activity=measured_activity(run, parts.test) if grids else None,
        split=parts.to_json(earlier),
    )
    return run


def resolve_model(
    model: str | Model | Run | None,
    data: Recordings,
    reset: Reset | None = None,
    steps: int | None = None,
    **recipe: Any,
) -> Model:
    """Return the :class:`Model` that :func:`train` would use."""
    if isinstance(model, Model | Run):
        require(steps is None, "steps applies to the named models only")
        chosen = model if isinstance(model, Model) else _to_train_further(model)
    else:
        chosen = build_model(model, data, steps)
    require(
        chosen.network.outputs == len(data.classes),
        f"the network has {chosen.network.outputs} outputs, and {data.origin} has "
        f"{len(data.classes)} classes",
    )
    known = ", ".join(asdict(chosen.recipe))
    for name in recipe:
        require(hasattr(chosen.recipe, name), f"{name} is not a setting; a recipe has {known}")
    changes = {name: value for name, value in recipe.items() if value is not None}
    return replace(
        chosen,
        network=chosen.network.with_reset(reset) if reset else chosen.network,
        recipe=replace(chosen.recipe, **changes),
    )


def _to_train_further(run: Run) -> Model:
    augmentations: Any = map(Transform.from_json, run.training.get("augmentations", ()))
    smoothing = run.training.get("recipe", {}).get("label_smoothing", 0.0)
    recipe = replace(FINE_TUNING, label_smoothing=smoothing)
    return Model(
        run.model, run.network, tuple(run.transform.transforms), recipe, tuple(augmentations)
    )


def _run_epochs(trainer: Trainer, validation: Recordings, *, resume: bool) -> None:
    from stemnist_neuro.networks.training import checkpoint

    path = checkpoint.checkpoint_path(trainer, validation) if resume else None
    if path:
        checkpoint.restore_checkpoint(trainer, path)
    epochs, done = trainer.model.recipe.epochs, len(trainer.history)
    with progress_bar("Training", epochs - done, "epoch") as bar:
        for number in range(done + 1, epochs + 1):
            epoch = trainer.run_epoch(validation)
            if path:
                checkpoint.save_checkpoint(trainer, path)
            status = f"loss {epoch.loss:.3f}, training accuracy {epoch.accuracy:.1%}"
            if epoch.validation_accuracy is not None:
                status += f", validation {epoch.validation_accuracy:.1%}"
            bar.set_postfix_str(status, refresh=False)
            bar.update()
            if bar.disable and number % max(epochs // 10, 1) == 0:
                logger.info("Epoch %d of %d: %s", number, epochs, status)
    if path:
        path.unlink(missing_ok=True)


def _announce(model: Model, engine: str) -> None:
    if not model.network.spiking:
        detail = "with torch; it has no spikes, so it cannot be deployed"
    elif why_not_deployable(model.network):
        detail = f"on the {engine} engine with reset by subtraction, which Loihi cannot run"
    else:
        detail = f"on the {engine} engine with reset to zero, as on Loihi"
    logger.info(
        "Training %s (%s parameters) %s", model.name, f"{model.network.parameters:,}", detail
    )
