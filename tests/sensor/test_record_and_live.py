import json
import math
import tracemalloc

import numpy as np
import pytest

from stemnist_neuro import Emulator, Run, SerialSensor, load_pressure, load_recordings, record
from stemnist_neuro.experiments.recording import Protocol
from stemnist_neuro.hardware.sensor.faults import Faults
from stemnist_neuro.hardware.sensor.listener import Listener
from stemnist_neuro.hardware.sensor.parser import FrameParser, to_bytes
from stemnist_neuro.hardware.sensor.playlist import Playlist
from stemnist_neuro.hardware.sensor.port import SensorError

FAST = ("--speed", "inf")


def lines(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.h5")}


@pytest.mark.parametrize("model", ["tactile-snn", "streaming-snn"])
def test_emulate_record_train_live(cli, tmp_path, model):
    data, unseen, run = tmp_path / "data", tmp_path / "unseen", tmp_path / "run"
    for writer, folder in (("ANN", data), ("BO", data), ("CY", unseen)):
        options = "--writer", writer, "--characters", "AEHL7", "--repetitions", 10, "--break-s", 0
        assert cli("record", *options, *FAST, "--out", folder, "--json").json["recorded"] == 50
    assert cli("train", "--data", data, "--model", model, "--epochs", 60, "--out", run).status == 0
    offline = cli("evaluate", run, "--data", unseen, "--json").json["accuracy"]
    heard = [
        line["character"] for line in lines(cli("live", run, "--data", unseen, *FAST, "--json"))
    ]
    written = [name.class_name for name in Playlist.open(unseen).names]
    assert len(heard) == 50
    assert offline > 0.8
    assert np.mean(np.array(heard) == written) == pytest.approx(offline, abs=0.021)


@pytest.mark.parametrize("backend", ["lava-fused", "lava"])
def test_live_on_lava_gives_the_engines_scores(cli, saved, lava, backend):
    options = "live", saved, "--characters", "HEX", *FAST, "--json", "--backend"
    ours, expected = (
        [line["top"] for line in lines(cli(*options, b))] for b in (backend, "integer")
    )
    assert ours == expected
    assert len(ours) == 3


def test_an_unplugged_sitting_is_kept_and_resumed(tmp_path):
    protocol = Protocol(characters="ABC", repetitions=2, break_s=0)

    def sit(**faults):
        with (
            Emulator(faults=Faults(**faults), speed=math.inf) as emulator,
            SerialSensor(emulator.port) as sensor,
        ):
            return record(sensor, tmp_path, protocol)

    with pytest.raises(SensorError, match="unplugged"):
        sit(unplug_after_s=8)
    before = files(tmp_path)
    sitting = sit(drop=0.003)
    assert (sitting.already_there, sitting.recorded) == (2, 4)
    assert sitting.retakes["lost_frames"]
    assert before.items() <= files(tmp_path).items()
    assert len(load_recordings(tmp_path)) == 6
    playlist = Playlist.open()
    for name, pressure in load_pressure(tmp_path):
        assert np.array_equal(pressure.frames, playlist.load(name).frames)


def test_adapting_to_a_writer_with_a_few_recordings(cli, saved, tmp_path):
    options = "--writer", "NEW", "--repetitions", 4, "--break-s", 0, *FAST
    cli("record", *options, "--out", tmp_path / "data")
    result = cli(
        "train", "--from", saved, "--data", tmp_path / "data", "--out", tmp_path / "run", "--json"
    ).json
    assert Run.load(tmp_path / "run").classes == Run.load(saved).classes
    scores = [
        cli("evaluate", run, "--data", tmp_path / "data", "--subset", "all", "--json").json[
            "accuracy"
        ]
        for run in (saved, tmp_path / "run")
    ]
    assert result["test_samples"] == 35
    assert scores[1] > scores[0]


def test_memory_stays_flat(small_run):
    playlist, parser, listener = Playlist.open(), FrameParser(), Listener(small_run[0])
    stream = b"".join(to_bytes(playlist.load(name).frames) for name in playlist.names[:5])

    def held_after(laps):
        for _ in range(laps):
            for frame in parser.feed(stream):
                listener.push(frame, running=False)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -held_after(2) + held_after(20) < 50_000
    finally:
        tracemalloc.stop()
