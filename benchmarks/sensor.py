"""The serial path: parsing, latency, memory, and what live input costs in accuracy (simulated)."""

import math
import tracemalloc
from contextlib import closing

import numpy as np
import serial

from benchmarks.timing import show, side_by_side
from stemnist_neuro import CausalThreshold, Emulator, SerialSensor, recognise, train
from stemnist_neuro.datasets.load import load_simulated
from stemnist_neuro.datasets.simulated import simulate_pressure, simulate_recordings
from stemnist_neuro.encoding import PAPER_THRESHOLD
from stemnist_neuro.experiments.evaluation import score
from stemnist_neuro.experiments.live import follow
from stemnist_neuro.hardware.sensor.listener import Listener
from stemnist_neuro.hardware.sensor.parser import FrameParser, to_bytes
from stemnist_neuro.hardware.sensor.playlist import Playlist

#: Other writers than those of the training data.
UNSEEN = {"writers": 10, "repetitions": 1, "seed": 1}
recordings = list(simulate_pressure(**UNSEEN))
stream = b"".join(to_bytes(pressure.frames) for _, pressure in recordings[:30])


def parse(piece):
    parser = FrameParser()
    return sum(len(parser.feed(stream[at : at + piece])) for at in range(0, len(stream), piece))


def read_port(reader, frames=2400):
    with Emulator(Playlist.of(recordings), speed=math.inf) as emulator:
        reader(emulator.port, frames)


def with_ours(port, frames):
    with SerialSensor(port) as sensor:
        sensor.read(frames)


def with_read_until(port, frames):
    with serial.Serial(port, timeout=5) as line:
        line.write(b"\n")
        for _ in range(frames):
            line.read_until(b"\x0f")


routes = {f"in pieces of {size} bytes": lambda size=size: parse(size) for size in (4096, 257, 64)}
show("Parsing, per frame; real time is 8.33 ms", side_by_side(routes), len(stream) // 257)
routes = {
    "SerialSensor": lambda: read_port(with_ours),
    "pyserial's read_until": lambda: read_port(with_read_until),
}
show("Reading the emulator's port, per frame", side_by_side(routes, 1), 2400)

print("\nAfter 15 epochs on 16 writers: accuracy on 350 characters of others, and latency")
for model in ("tactile-snn", "streaming-snn"):
    for name, rule in (("paper", PAPER_THRESHOLD), ("causal", CausalThreshold())):
        run = train(load_simulated(16, 5, threshold=rule), model, epochs=15)
        unseen = simulate_recordings(**UNSEEN, threshold=rule)
        offline = score(run, unseen, "integer").accuracy
        with Emulator(Playlist.of(recordings), speed=math.inf) as emulator:
            heard = [prediction.name for prediction in recognise(run, emulator.port)]
        live = np.mean([a == b.class_name for a, (b, _) in zip(heard, recordings, strict=True)])
        with (
            Emulator(Playlist.of(recordings[:6])) as emulator,
            closing(follow(run, emulator.port)) as updates,
        ):
            latency_ms = [1e3 * prediction.latency_s for _, prediction in updates if prediction]
        median, slow = np.percentile(latency_ms, [50, 99])
        print(
            f"  {model:<14}{name:<7} offline {offline:.1%}, live {live:.1%};",
            f"median {median:.2f} ms, 99th percentile {slow:.2f} ms of {len(latency_ms)} updates",
            flush=True,
        )

parser, listener = FrameParser(), Listener(run)
tracemalloc.start()
for minute in range(1, 61):
    for frame in parser.feed(stream):
        listener.push(frame, running=False)
    if minute in (1, 60):
        held, _ = tracemalloc.get_traced_memory()
        print(f"Held after {minute} minutes of frames: {held / 1024:.0f} KiB")
