"""SpikeTact's simulated touches as a Tonic dataset."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stemnist_neuro.datasets.recordings import SIMULATED, Recordings
from stemnist_neuro.datasets.tonic_datasets import TactileDataset
from stemnist_neuro.defaults import DEFAULT_SEED
from stemnist_neuro.files import PathLike
from stemnist_neuro.spiketact import skin
from stemnist_neuro.spiketact.patterns import TOUCHES
from stemnist_neuro.spiketact.simulation import PAPER_PER_CLASS, each_touch


class SpikeTactTouches(TactileDataset):
    """One-second touches on 21 transducers. An event's ``x`` is its transducer, ``y`` its receptor.

    Takes the arguments of :class:`TactileDataset` after ``save_to``, which is optional and unused,
    and ``per_class``, ``n_classes`` (the paper has 4 and 6) and ``simulation_seed``.
    """

    sensor_size = skin.SENSOR_SIZE
    classes = TOUCHES

    def __init__(self, save_to: PathLike = "", *args: Any, **kwargs: Any) -> None:
        super().__init__(save_to, *args, **kwargs)

    def _load(  # type: ignore[override]
        self,
        save_to: Any,
        per_class: int = PAPER_PER_CLASS,
        n_classes: int = len(TOUCHES),
        simulation_seed: int = DEFAULT_SEED,
    ) -> Recordings:
        return touch_recordings(per_class, simulation_seed, classes=n_classes)


def touch_recordings(
    per_class: int, seed: int, *, classes: int = len(TOUCHES), gains: ArrayLike = 1.0
) -> Recordings:
    """The touches of :func:`each_touch` as events."""
    touches = each_touch(per_class, seed, classes=classes, gains=gains)
    batch = skin.spikes_to_events(touch.spikes for touch in touches)
    labels, numbers = np.divmod(np.arange(len(batch)), per_class)
    names = [f"{TOUCHES[label]}_{n}" for label, n in zip(labels, numbers, strict=True)]
    return Recordings(
        batch,
        sample_ids=np.array(names),
        labels=labels,
        writers=np.full(len(batch), ""),
        repetitions=numbers,
        subsets=np.full(len(batch), ""),
        classes=TOUCHES[:classes],
        sensor_size=skin.SENSOR_SIZE,
        duration_us=skin.STEPS * skin.STEP_US,
        origin=f"{SIMULATED} touches",
    )
