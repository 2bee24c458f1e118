"""Turn a network's output into one class per sample."""

from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.process.variable import Var
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from stemnist_neuro.errors import require


class ClassReadout(AbstractProcess):
    """Store the best class of each of the first ``samples`` samples. A tie goes to the first class.

    Parameters
    ----------
    shape
        The shape of the port that feeds it: (classes,), or (steps, classes) for whole samples.
    steps_per_sample, offset
        Lava steps per sample, and the steps by which the first sample arrives late.
    accumulate
        Sum the input over a sample, for spikes. If False, take its last value, for voltages.

    Attributes
    ----------
    predictions
        A Var of (samples,), which holds -1 until a sample has ended.
    """

    def __init__(
        self,
        *,
        shape: tuple[int, ...],
        samples: int,
        steps_per_sample: int,
        offset: int = 0,
        accumulate: bool = True,
        name: str | None = None,
    ) -> None:
        require(
            min(samples, steps_per_sample) >= 1, "samples and steps_per_sample must be positive"
        )
        super().__init__(
            steps_per_sample=steps_per_sample, offset=offset, accumulate=accumulate, name=name
        )
        self.s_in = InPort(shape=shape)
        self.predictions = Var(shape=(samples,), init=-1)


@implements(proc=ClassReadout, protocol=LoihiProtocol)
@requires(CPU)
class ClassReadoutModel(PyLoihiProcessModel):
    s_in: Any = LavaPyType(PyInPort.VEC_DENSE, np.int64)
    predictions: Any = LavaPyType(np.ndarray, np.int32)
    scores: Any = 0

    def run_spk(self) -> None:
        steps = self.proc_params["steps_per_sample"]
        sample, step = divmod(self.time_step - 1 - self.proc_params["offset"], steps)
        received = np.atleast_2d(self.s_in.recv()).sum(axis=0)
        self.scores = (
            self.scores + received if step and self.proc_params["accumulate"] else received
        )
        if step == steps - 1 and 0 <= sample < len(self.predictions):
            self.predictions[sample] = self.scores.argmax()
