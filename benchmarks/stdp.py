"""The same STDP networks through our jobs and the usual ways to run Brian2 (Four-Q re-encoding)."""

import time
from dataclasses import replace

import brian2 as b2
import numpy as np

from benchmarks.timing import FOUR_Q, show, side_by_side
from stemnist_neuro import StdpModel, StdpNetwork, load_recordings
from stemnist_neuro.networks.biophysical.runtime import set_values
from stemnist_neuro.networks.inputs import spread_out

PEER_SAMPLES = 20


def sample_by_sample(network, inputs):
    """Seconds to learn from a sample with ``set_spikes`` and ``run``, compiled by Cython."""
    b2.prefs.codegen.target = "cython"
    b2.BrianLogger.log_level_error()
    circuit = network.blueprint().build()
    simulation, dt, seconds = circuit.network(), circuit.clock.dt, []
    inputs = network.with_rounds(inputs, 1)
    for index in range(PEER_SAMPLES + 1):
        job = network.job(inputs.take([index]), np.zeros(1), {"plastic": 1, "adapting": 1}, ())
        if not index:
            set_values(circuit, job.values)
        started = time.perf_counter()
        for name, (indices, steps) in job.spikes.items():
            circuit.objects[name].set_spikes(indices, simulation.t + steps * dt, sorted=True)
        simulation.run(job.steps * dt, namespace={})
        seconds.append(time.perf_counter() - started)
    return np.mean(seconds[1:])


def protocol(network, data):
    """Learn from every sample, and then respond to every sample."""
    return lambda: network.learn(inputs := network.encode(data)).respond(inputs)


everything = load_recordings(FOUR_Q)
for kind, sizes in (("prototype", (500, 5000)), ("diehl-cook", (40, 400))):
    ours = StdpNetwork.create(StdpModel(kind), everything)
    peer = sample_by_sample(ours, ours.encode(everything.take(spread_out(len(everything), 100))))
    for size in sizes:
        data = everything.take(spread_out(len(everything), size))
        seconds = side_by_side({"ours": lambda n=ours, d=data: n.learn(n.encode(d))}, 1)
        seconds["set_spikes and run for each sample, Cython"] = peer * size
        show(
            f"{kind}, {ours.outputs} neurons: learning from {size} samples, per sample",
            seconds,
            size,
        )

plain = replace(ours, model=replace(ours.model, skip_silence=False), workers=1)
routes = {
    "ours": protocol(ours, data),
    "standalone in one process, silence too": protocol(plain, data),
}
show("diehl-cook: learning and scoring, per sample", side_by_side(routes, 1), len(data))
