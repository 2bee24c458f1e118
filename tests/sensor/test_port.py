import math
import socket
import threading

import numpy as np
import pytest

from stemnist_neuro import Emulator, SensorSettings, SerialSensor, load_pressure
from stemnist_neuro.hardware.sensor.faults import Faults
from stemnist_neuro.hardware.sensor.parser import to_bytes
from stemnist_neuro.hardware.sensor.playlist import Playlist
from stemnist_neuro.hardware.sensor.port import SensorError


def test_the_official_raw_file_comes_back_identical(reference):
    ((_, raw),) = load_pressure(path := reference / "stemnist/AT_A_1.h5")
    with (
        Emulator(Playlist.open(path), speed=math.inf, off_s=0) as emulator,
        SerialSensor(emulator.port) as sensor,
    ):
        assert np.array_equal([frame.pressure for frame in sensor], raw.frames)


def test_a_pyserial_url():
    frames = np.random.default_rng(0).integers(16, 256, (30, 16, 16), np.uint8)
    opened = threading.Event()

    def serve(server):
        with server.accept()[0] as connection:
            opened.wait(10)
            connection.sendall(to_bytes(frames))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        with SerialSensor(f"socket://127.0.0.1:{server.getsockname()[1]}") as sensor:
            opened.set()
            assert np.array_equal(sensor.read(30), frames)


def test_115200_baud_cannot_carry_120_hz():
    slow = SensorSettings(baud=115_200)
    with (
        Emulator(settings=slow) as emulator,
        SerialSensor(emulator.port, slow) as sensor,
        pytest.raises(SensorError, match=r"delivers 4\d\.\d frames/s.*needs 308400 baud"),
    ):
        sensor.read(500)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [(Faults(unplug_after_s=1), "unplugged"), (Faults(silent_after_s=1), "silent for 1 s")],
)
def test_a_dead_port_hands_over_its_frames_and_says_why(faults, cause):
    with (
        Emulator(faults=faults, speed=math.inf) as emulator,
        SerialSensor(emulator.port, timeout_s=1) as sensor,
    ):
        with pytest.raises(SensorError, match=cause):
            sensor.read(500)
        assert sensor.counts.frames == 120


def test_a_missing_port(cli, tmp_path):
    cli("record", "--port", tmp_path / "tty", "--out", tmp_path / "out").refused(
        "tty", "cannot be opened"
    )
