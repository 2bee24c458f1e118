"""Jobs for the supervised worker, which imports this module. Each builds a real Lava graph."""

import os
import signal
import time

import numpy as np

from stemnist_neuro.events import EventBatch, make_events
from stemnist_neuro.hardware.lava import jobs
from stemnist_neuro.hardware.lava.processes import (
    ClassReadout,
    EventPlayer,
    FusedNetwork,
    FusedSampleNetwork,
)
from stemnist_neuro.networks.integer import IntegerNetwork
from stemnist_neuro.transforms import ToFixedFrames

# isort: split
from lava.magma.core.decorator import implements, requires
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.lif.process import LIF


class Relay(AbstractProcess):
    """Passes spikes on, with the ports of Intel's adapters. It can fail at its third step."""

    def __init__(self, *, shape, num_message_bits=0, fault=None):
        super().__init__(fault=fault)
        self.inp, self.out = InPort(shape=shape), OutPort(shape=shape)


@implements(proc=Relay, protocol=LoihiProtocol)
@requires(CPU)
class RelayModel(PyLoihiProcessModel):
    inp = LavaPyType(PyInPort.VEC_DENSE, np.int32)
    out = LavaPyType(PyOutPort.VEC_DENSE, np.int32)

    def run_spk(self):
        if self.time_step == 3 and self.proc_params["fault"] == "raise":
            raise ZeroDivisionError("the real cause")
        if self.time_step == 3 and self.proc_params["fault"] == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        self.out.send(self.inp.recv())


def _run_for_ever(fault):
    neuron, relay = LIF(shape=(1,)), Relay(shape=(1,), fault=fault)
    neuron.s_out.connect(relay.inp)
    neuron.run(RunSteps(1), Loihi2SimCfg(exception_proc_model_map={relay: RelayModel}))
    yield {"group": np.array(os.getpgrp())}
    time.sleep(1)  # The test looks at the living processes first.
    neuron.run(RunSteps(10**9))


def raising(_):
    return _run_for_ever("raise")


def crashing(_):
    return _run_for_ever("crash")


def endless(_):
    return _run_for_ever(None)


def chip_graph_in_simulation(arguments):
    run_config = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map={Relay: RelayModel})
    return jobs.on_chip(arguments, (Relay, Relay), run_config)


def public_processes(arguments):
    """Player, network and readout, wired as a user would and run with Lava's own defaults."""
    network, whole = IntegerNetwork.from_arrays(arguments), bool(arguments["whole"])
    batch = EventBatch(make_events(*(arguments[field] for field in "xytp")), arguments["offsets"])
    player = EventPlayer(recordings=batch, transform=ToFixedFrames(), whole_samples=whole)
    fused = (
        FusedSampleNetwork(network=network, steps=20)
        if whole
        else FusedNetwork(network=network, reset_interval=player.steps_per_sample)
    )
    readout = ClassReadout(
        shape=fused.s_out.shape, samples=len(batch), steps_per_sample=player.steps_per_sample
    )
    player.s_out.connect(fused.s_in)
    fused.s_out.connect(readout.s_in)
    readout.run(RunSteps(player.total_steps), Loihi2SimCfg())
    yield {"predictions": readout.predictions.get()}
    readout.stop()
