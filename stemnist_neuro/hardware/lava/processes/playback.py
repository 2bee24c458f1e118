"""Play recorded events into a Lava graph."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array, EventBatch
from stemnist_neuro.transforms import ToFixedFrames, Transform


class EventPlayer(AbstractProcess):
    """Send recordings one after another, one frame per step, and then silence.

    A recording is framed only when its turn comes, so memory does not grow with the frames.

    Parameters
    ----------
    recordings
        An :class:`EventBatch` or a list of event arrays.
    transform
        Gives whole-number frames of [steps, ...], such as a run's ``transform``.
    whole_samples
        Send all of a recording's frames in one step, for ``FusedSampleNetwork``.

    Attributes
    ----------
    s_out
        The flattened frame, (inputs,); with ``whole_samples``, (steps, inputs).
    steps_per_sample, total_steps
        Lava steps for one recording, and for all.
    """

    def __init__(
        self,
        *,
        recordings: EventBatch | Sequence[Array],
        transform: Transform | None = None,
        whole_samples: bool = False,
        name: str | None = None,
    ) -> None:
        batch = (
            recordings
            if isinstance(recordings, EventBatch)
            else EventBatch.from_samples(recordings)
        )
        transform = transform or ToFixedFrames()
        require(len(batch), "EventPlayer needs at least one recording")
        # Lava hangs on an error inside a running model, so bad events are found here.
        for first in range(0, len(batch), 256):
            frames = transform(batch.take(range(first, min(first + 256, len(batch)))))
            require(
                isinstance(frames, np.ndarray) and frames.dtype.kind in "iub",
                "EventPlayer's transform must give whole-number frames, as ToFixedFrames does",
            )
        steps, inputs = frames.shape[1], math.prod(frames.shape[2:])
        self.steps_per_sample = 1 if whole_samples else steps
        self.total_steps = len(batch) * self.steps_per_sample
        super().__init__(
            batch=batch, transform=transform, steps_per_sample=self.steps_per_sample, name=name
        )
        self.s_out = OutPort(shape=(steps, inputs) if whole_samples else (inputs,))


@implements(proc=EventPlayer, protocol=LoihiProtocol)
@requires(CPU)
class EventPlayerModel(PyLoihiProcessModel):
    s_out: Any = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def run_spk(self) -> None:
        batch, steps = self.proc_params["batch"], self.proc_params["steps_per_sample"]
        sample, step = divmod(self.time_step - 1, steps)
        if step == 0:
            shape = (steps, *self.s_out.shape)
            playing = sample < len(batch)
            self.frames = (
                self.proc_params["transform"](batch[sample]).reshape(shape)
                if playing
                else np.zeros(shape)
            )
        self.s_out.send(self.frames[step])
