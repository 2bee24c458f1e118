"""What the worker runs to make tokens: one layer, fed and read through Lava's pipes to the host."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
from lava.proc.graded.models import PyGradedReluVecModelFixed
from lava.proc.graded.process import GradedReluVec

from stemnist_neuro.events import EVENT_DTYPE, Array, EventBatch
from stemnist_neuro.hardware.lava.processes.spiketact import SpikeTactLayer
from stemnist_neuro.hardware.lava.processes.spiketact_stock import StockSpikeTactLayer
from stemnist_neuro.hardware.lava.stepping import Stepper
from stemnist_neuro.hardware.lava.supervisor import Message
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter, ends_bin
from stemnist_neuro.stored import json_from_array

_PIPE_VALUES = 2**20
_PIPE_MESSAGES = 1000


def tokenize(arguments: Message) -> Iterator[Message]:
    """Yield tokens, [some, dimensions], in order. The worker has imported Lava."""
    settings = json_from_array(arguments["settings"])
    formatter: Any = SpikeTactFormatter.from_json(settings["formatter"])
    steps, stepwise = settings["steps"], settings["stepwise"]
    layer: Any
    if settings["stock"]:
        layer = StockSpikeTactLayer(formatter=formatter, sample_steps=steps)
        # A pipe takes its port's type, and a synapse's port would cut every count to one.
        relay = GradedReluVec(shape=layer.s_in.shape, vth=0)
        relay.s_out.connect(layer.s_in)
        inlet, outlet = relay.a_in, layer.parts[-1].a_out
        models = layer.models() | {relay: PyGradedReluVecModelFixed}
    else:
        layer = SpikeTactLayer(formatter=formatter, sample_steps=steps, whole_samples=not stepwise)
        inlet, outlet = layer.parts[0].s_in, layer.parts[-1].s_out
        models = layer.models(fixed_point=settings["fixed_point"])
    per_run = min(max(_PIPE_VALUES // math.prod(inlet.shape), 1), _PIPE_MESSAGES)
    for port in (inlet, outlet):
        port.flag_external_pipe(per_run)
    stepper = Stepper.simulate(models, lockstep=False, root=layer)

    inputs = _samples(arguments, formatter)
    if stepwise:
        inputs = chain.from_iterable(sample.T for sample in inputs)
    feed = chain(inputs, np.zeros((layer.latency_steps, *inlet.shape), np.int32))
    while sent := list(islice(feed, per_run)):
        for spikes in sent:
            inlet.external_pipe_csp_send_port.send(spikes)
        step = stepper.now - layer.latency_steps + np.arange(len(sent))
        stepper.advance(len(sent))
        output = np.array([outlet.external_pipe_csp_recv_port.recv() for _ in sent])
        if stepwise:
            output = output[(step >= 0) & ends_bin(step, formatter.bin_steps, steps)]
        yield {"tokens": output.reshape(-1, formatter.dimensions).astype(formatter.dtype)}
    stepper.stop()


def _samples(arguments: Message, formatter: SpikeTactFormatter) -> Iterable[Array]:
    if "spikes" in arguments:
        return arguments["spikes"]
    batch = EventBatch.from_counts(arguments["events"].view(EVENT_DTYPE), arguments["counts"])
    return (formatter.to_spikes(batch.take([index]))[0] for index in range(len(batch)))
