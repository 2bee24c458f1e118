"""The worker's side of ``live``: a ``SensorSource`` feeds the network, fused or stock."""

import logging
import threading
from collections.abc import Callable, Iterator
from multiprocessing.connection import Pipe
from queue import SimpleQueue
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from stemnist_neuro.encoding import parse_threshold
from stemnist_neuro.errors import InputError
from stemnist_neuro.events import EVENT_DTYPE, Array
from stemnist_neuro.hardware.lava.graph import StockGraph
from stemnist_neuro.hardware.lava.live import pack, to_message, unpack
from stemnist_neuro.hardware.lava.processes.network import (
    FusedSampleNetwork,
    FusedSampleNetworkModel,
)
from stemnist_neuro.hardware.lava.processes.sensor import SensorSource, SensorSourceModel
from stemnist_neuro.hardware.lava.stepping import Stepper
from stemnist_neuro.hardware.lava.supervisor import Message
from stemnist_neuro.hardware.lowering import lower
from stemnist_neuro.hardware.sensor.detection import Detection
from stemnist_neuro.hardware.sensor.listener import Listener, Reading
from stemnist_neuro.hardware.sensor.settings import SensorSettings
from stemnist_neuro.networks.integer import IntegerNetwork, Response
from stemnist_neuro.networks.run import Run

#: Waits for the next character, and returns its spikes, [steps, classes], and last voltages.
Classify = Callable[[], tuple[Array, Array]]


def follow(arguments: Message) -> Iterator[Message]:
    """Pass on what the source reports, adding the graph's scores to each character."""
    facts = unpack(arguments)
    settings: Any = {k: tuple(v) if type(v) is list else v for k, v in facts["settings"].items()}
    listener = Listener(
        Run.from_json(facts["run"], arguments),
        SensorSettings(**settings),
        Detection(**facts["detection"]),
        parse_threshold(facts["threshold"]),
    )
    reports, reporter = Pipe(duplex=False)

    def report(item: Reading | InputError | None) -> None:
        if isinstance(item, Reading):
            reporter.send_bytes(save(to_message(item)))
        else:
            reporter.send_bytes(save(pack(error=str(item))) if item else b"")

    class Forward(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            reporter.send_bytes(save(pack(warning=record.getMessage())))

    logging.getLogger("stemnist_neuro").addHandler(Forward(logging.WARNING))
    network = listener.run.integer_network
    silence = network.flatten_frames(listener.to_input(np.zeros(0, EVENT_DTYPE)))
    source = {"port": facts["port"], "listener": listener, "report": report}
    classify = (
        _fused(network, silence, running=facts["running"], **source)
        if facts["fused"]
        else _stock(network, silence, **source)
    )

    # Stepping blocks until someone writes, and meanwhile every frame must reach the caller.
    results: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_keep_classifying, args=(classify, results), daemon=True).start()
    while received := reports.recv_bytes():
        message = load(received)
        if "events" in message:
            if isinstance(result := results.get(), Exception):
                raise result
            spikes, voltage = result
            response = Response(network.network, spikes[None], voltage[None].astype(np.int32))
            message["scores"] = response.scores[0]
        yield message


def _keep_classifying(classify: Classify, results: SimpleQueue[Any]) -> None:
    try:
        while True:
            results.put(classify())
    except Exception as error:  # Raised again in the job's own thread.
        results.put(error)


def _fused(network: IntegerNetwork, silence: Array, **options: Any) -> Classify:
    source = SensorSource(whole_samples=True, **options)
    fused = FusedSampleNetwork(network=network, steps=silence.shape[1])
    source.s_out.connect(fused.s_in)
    for port in (fused.s_out, fused.v_out):
        port.flag_external_pipe()
    models = {source: SensorSourceModel, fused: FusedSampleNetworkModel}
    stepper = Stepper.simulate(models, lockstep=False)

    def classify() -> tuple[Array, Array]:
        stepper.advance(1)
        spikes, voltage = (p.external_pipe_csp_recv_port.recv() for p in (fused.s_out, fused.v_out))
        return spikes, voltage

    return classify


def _stock(network: IntegerNetwork, silence: Array, **options: Any) -> Classify:
    # Silence pushes a character through every population, so its result needs no next character.
    source = SensorSource(rest_steps=len(lower(network)), **options)
    graph = StockGraph(network, silence, period=source.steps_per_sample, source=source)
    stepper = Stepper.simulate(graph.models() | {source: SensorSourceModel}, lockstep=False)
    return lambda: next(graph.stream(_FromNow(stepper)))


class _FromNow(Stepper):
    """The same graph with its clock at zero, so that the schedule of one sample serves for each."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, self.now = stepper, 0

    def advance(self, steps: int) -> None:
        self.now += steps
        self._stepper.advance(steps)
