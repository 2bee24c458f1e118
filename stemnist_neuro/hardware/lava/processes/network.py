"""A whole network as one Lava process, on the integer engine's kernel."""

import math
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from stemnist_neuro.errors import require
from stemnist_neuro.networks.engine import Engine
from stemnist_neuro.networks.integer import IntegerNetwork


class FusedNetwork(AbstractProcess):
    """One step of the network per Lava step, with no delay from input to output.

    Parameters
    ----------
    reset_interval
        Start from rest every this many steps; never if None.
    reset_offset
        The steps by which the first sample arrives late.

    Attributes
    ----------
    s_in
        A flattened frame of whole numbers, (channels * rows * columns,).
    s_out, v_out
        The last layer's spikes and voltages, (classes,). Either may stay unconnected.
    """

    def __init__(
        self,
        *,
        network: IntegerNetwork,
        reset_interval: int | None = None,
        reset_offset: int = 0,
        name: str | None = None,
    ) -> None:
        require(
            reset_interval is None or reset_interval >= 1,
            f"reset_interval must be positive, got {reset_interval}",
        )
        super().__init__(
            engine=_warm_engine(network),
            reset_interval=reset_interval,
            reset_offset=reset_offset,
            name=name,
        )
        self.s_in = InPort(shape=(math.prod(network.network.input_shape),))
        self.s_out = OutPort(shape=(network.network.outputs,))
        self.v_out = OutPort(shape=(network.network.outputs,))


class FusedSampleNetwork(AbstractProcess):
    """A whole sample, from rest, per Lava step.

    Attributes
    ----------
    s_in
        (steps, channels * rows * columns).
    s_out, v_out
        The last layer's spikes, (steps, classes), and its final voltages, (classes,).
    """

    def __init__(self, *, network: IntegerNetwork, steps: int, name: str | None = None) -> None:
        super().__init__(engine=_warm_engine(network), name=name)
        self.s_in = InPort(shape=(steps, math.prod(network.network.input_shape)))
        self.s_out = OutPort(shape=(steps, network.network.outputs))
        self.v_out = OutPort(shape=(network.network.outputs,))


class _FusedModel(PyLoihiProcessModel):
    s_in: Any = LavaPyType(PyInPort.VEC_DENSE, np.int16)
    s_out: Any = LavaPyType(PyOutPort.VEC_DENSE, np.int32)
    v_out: Any = LavaPyType(PyOutPort.VEC_DENSE, np.int32)


@implements(proc=FusedNetwork, protocol=LoihiProtocol)
@requires(CPU)
class FusedNetworkModel(_FusedModel):
    def run_spk(self) -> None:
        engine, interval = self.proc_params["engine"], self.proc_params["reset_interval"]
        elapsed = self.time_step - 1 - self.proc_params["reset_offset"]
        reset = elapsed == 0 or (interval is not None and elapsed % interval == 0)
        self.s_out.send(engine.step(self.s_in.recv(), reset=reset))
        self.v_out.send(engine.voltage)


@implements(proc=FusedSampleNetwork, protocol=LoihiProtocol)
@requires(CPU)
class FusedSampleNetworkModel(_FusedModel):
    def run_spk(self) -> None:
        engine, frames = self.proc_params["engine"], self.s_in.recv()
        response = engine.run(
            frames.reshape(1, len(frames), *engine.integer_network.network.input_shape)
        )
        self.s_out.send(response.spikes[0])
        self.v_out.send(response.voltage[0])


def _warm_engine(network: IntegerNetwork) -> Engine:
    """Load the kernel now, so that Lava's forked process inherits it."""
    engine = Engine(network)
    engine.run(np.zeros((0, 1, *network.network.input_shape), np.int16))
    return engine
