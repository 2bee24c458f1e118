"""A serial sensor as the source of a Lava graph."""

import logging
import math
from collections.abc import Callable, Iterator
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

from stemnist_neuro.errors import InputError, require
from stemnist_neuro.events import EVENT_DTYPE, Array
from stemnist_neuro.hardware.sensor.listener import Listener, Reading
from stemnist_neuro.hardware.sensor.port import SerialSensor

Report = Callable[[Reading | InputError | None], None]

logger = logging.getLogger(__name__)


def _log_errors(item: Reading | InputError | None) -> None:
    if isinstance(item, InputError):
        logger.error("%s", item)


class SensorSource(AbstractProcess):
    """Reads ``port`` in its own process, and sends each character as the run's input.

    The graph waits while nobody writes. Once the stream has ended or failed, it sends silence.

    Parameters
    ----------
    whole_samples
        Send all of a character's frames in one step, for ``FusedSampleNetwork``.
    rest_steps
        Otherwise: steps of silence after each character, to let it pass through a deep graph.
    running
        Send the character so far at every frame of contact, and not only when it has ended.
    report
        Called in the source's process with every :class:`Reading`, before any input is sent for
        it; and last with the error that stopped the stream, or None.

    Attributes
    ----------
    s_out
        The flattened frame, (inputs,); with ``whole_samples``, (steps, inputs).
    steps_per_sample
        Lava steps for one character.
    """

    def __init__(
        self,
        *,
        port: str,
        listener: Listener,
        whole_samples: bool = False,
        rest_steps: int = 0,
        running: bool = False,
        report: Report = _log_errors,
        name: str | None = None,
    ) -> None:
        require(
            rest_steps >= 0 and not (whole_samples and rest_steps),
            "rest_steps must be 0 or more, and 0 with whole_samples",
        )
        _, steps, *frame_shape = listener.to_input(np.zeros(0, EVENT_DTYPE)).shape
        shape = (steps, math.prod(frame_shape)) if whole_samples else (math.prod(frame_shape),)
        self.steps_per_sample = 1 if whole_samples else steps + rest_steps

        def messages() -> Iterator[Array]:
            # Lava hangs on an error inside a running model, so it is reported instead.
            try:
                with SerialSensor(port, listener.settings) as sensor:
                    for reading in listener.listen(sensor, running=running):
                        if not reading.character:
                            report(reading)
                            continue
                        frames = listener.to_input(reading.character.events)
                        graded = listener.run.integer_network.graded(frames)
                        report(reading)
                        yield from graded.reshape(-1, *shape)
                        yield from np.zeros((rest_steps, *shape), np.int16)
                report(None)
            except InputError as error:
                report(error)

        super().__init__(messages=messages, name=name)
        self.s_out = OutPort(shape=shape)


@implements(proc=SensorSource, protocol=LoihiProtocol)
@requires(CPU)
class SensorSourceModel(PyLoihiProcessModel):
    s_out: Any = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def run_spk(self) -> None:
        if self.time_step == 1:
            self.messages = self.proc_params["messages"]()
        self.s_out.send(next(self.messages, np.zeros(self.s_out.shape, np.int32)))
