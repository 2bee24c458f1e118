"""Recognise characters from a serial port. A device such as /dev/ttyUSB0 works the same way."""

from stemnist_neuro import Emulator, SimulatedSTEMNIST, recognise, train
from stemnist_neuro.hardware.sensor.playlist import Playlist

run = train(SimulatedSTEMNIST(train=None, writers=6, repetitions=5), "tactile-snn", epochs=10)
with Emulator(Playlist.open("simulated", "TOUCH"), speed=5) as emulator:
    for prediction in recognise(run, emulator.port):
        print(f"{prediction.name} at {prediction.character.start_s:.1f} s")
