"""What the worker runs for each backend: generators that yield results as samples finish."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.hardware.lava.graph import StockGraph
from stemnist_neuro.hardware.lava.stepping import Stepper
from stemnist_neuro.hardware.lava.supervisor import Message
from stemnist_neuro.networks.integer import IntegerNetwork

_FUSED_SAMPLES_PER_RUN = 32


def stock(arguments: Message) -> Iterator[Message]:
    """Stock processes in the bit-accurate simulator."""
    graph = StockGraph(
        IntegerNetwork.from_arrays(arguments),
        arguments["frames"],
        all_layers=bool(arguments["all_layers"]),
    )
    # Feedback must be emptied between samples, and Lava sets variables only in lockstep.
    lockstep = bool(arguments["lockstep"] or graph.feedback)
    return _one_by_one(graph.stream(Stepper.simulate(graph.models(), lockstep=lockstep)))


def loihi(arguments: Message) -> Iterator[Message]:
    """The same processes on a chip, between the adapters of Intel's extension."""
    from lava.magma.core.run_configs import Loihi2HwCfg
    from lava.proc.embedded_io.spike import NxToPyAdapter, PyToNxAdapter

    return on_chip(arguments, (PyToNxAdapter, NxToPyAdapter), Loihi2HwCfg(select_tag="fixed_pt"))


def on_chip(arguments: Message, adapters: tuple[Any, Any], run_config: Any) -> Iterator[Message]:
    """The part of :func:`loihi` that needs no extension. The chip resets at powers of two only."""
    frames = arguments["frames"]
    graph = StockGraph(
        IntegerNetwork.from_arrays(arguments),
        frames,
        period=1 << (frames.shape[1] - 1).bit_length(),
        all_layers=bool(arguments["all_layers"]),
        adapters=adapters,
    )
    return _one_by_one(graph.stream(Stepper(graph.last, run_config)))


def fused(arguments: Message) -> Iterator[Message]:
    """One fused process, fed and read through Lava's pipes to the host."""
    from stemnist_neuro.hardware.lava.processes import network as processes

    network, frames = IntegerNetwork.from_arrays(arguments), arguments["frames"]
    steps = frames.shape[1]
    process: Any
    if arguments["stepwise"]:
        process, model = (
            processes.FusedNetwork(network=network, reset_interval=steps),
            processes.FusedNetworkModel,
        )
    else:
        process, model = (
            processes.FusedSampleNetwork(network=network, steps=steps),
            processes.FusedSampleNetworkModel,
        )
    outputs = process.s_out, process.v_out
    for port in (process.s_in, *outputs):
        port.flag_external_pipe(_FUSED_SAMPLES_PER_RUN * (steps if arguments["stepwise"] else 1))
    stepper = Stepper.simulate({process: model}, lockstep=bool(arguments["lockstep"]))

    for first in range(0, len(frames), _FUSED_SAMPLES_PER_RUN):
        samples = frames[first : first + _FUSED_SAMPLES_PER_RUN]
        inputs = samples.reshape(-1, *process.s_in.shape)
        for one_step in inputs:
            process.s_in.external_pipe_csp_send_port.send(one_step)
        stepper.advance(len(inputs))
        spikes, voltages = (
            np.reshape(
                [port.external_pipe_csp_recv_port.recv() for _ in inputs],
                (len(samples), -1, port.shape[-1]),
            )
            for port in outputs
        )
        yield _message(spikes, voltages[:, -1])
    stepper.stop()


def _one_by_one(results: Iterable[tuple[Array, Array]]) -> Iterator[Message]:
    return (_message(spikes[None], voltage[None]) for spikes, voltage in results)


def _message(spikes: Array, voltage: Array) -> Message:
    return {"spikes": spikes.astype(np.uint8), "voltage": voltage.astype(np.int32)}
