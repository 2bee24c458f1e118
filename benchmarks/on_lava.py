"""The paper's SNN per sample on each backend, with start-up left out (Four-Q re-encoding)."""

import time

import numpy as np

from benchmarks.timing import FOUR_Q, FOUR_Q_SPLIT, show, side_by_side
from stemnist_neuro import load_recordings, run_integer, train
from stemnist_neuro.hardware.lava.runner import stream_lava
from stemnist_neuro.networks.inputs import spread_out

data = load_recordings(FOUR_Q)
run = train(data, "paper-snn", split=FOUR_Q_SPLIT, epochs=10)
network, frames = run.integer_network, run.frames(data.batch.take(spread_out(len(data), 6400)))
expected = run_integer(network, frames)


def per_sample(samples, backend, **options):
    """The clock starts when the first results arrive. Every spike is checked."""
    messages = stream_lava(network, frames[:samples], backend, **options)
    first, started = next(messages)["spikes"], time.perf_counter()
    rest = []
    for message in messages:
        rest.append(message["spikes"])
        ended = time.perf_counter()
    assert np.array_equal(np.concatenate([first, *rest]), expected.spikes[:samples])
    return (ended - started) / (samples - len(first))


engine = side_by_side({"": lambda: run_integer(network, frames)})[""] / len(frames)
seconds = {
    "integer engine": engine,
    "lava-fused, a sample per Lava step": per_sample(6400, "lava-fused"),
    "lava-fused, step by step": per_sample(1600, "lava-fused", stepwise=True),
    "stock processes, running free (backend lava)": per_sample(400, "lava"),
    "stock processes in lockstep, as Lava runs them": per_sample(200, "lava", lockstep=True),
}
show("One long run, per sample", seconds)
