"""Lava processes to wire into your own graphs. Importing this package imports Lava."""

from stemnist_neuro.hardware.lava.compat import import_lava

import_lava()

from stemnist_neuro.hardware.lava.processes.network import FusedNetwork, FusedSampleNetwork
from stemnist_neuro.hardware.lava.processes.playback import EventPlayer
from stemnist_neuro.hardware.lava.processes.readout import ClassReadout
from stemnist_neuro.hardware.lava.processes.sensor import SensorSource
from stemnist_neuro.hardware.lava.processes.spiketact import (
    Quantizer,
    SpatialPooling,
    SpikeTactLayer,
    TemporalBinning,
)
from stemnist_neuro.hardware.lava.processes.spiketact_stock import StockSpikeTactLayer

__all__ = [
    "ClassReadout",
    "EventPlayer",
    "FusedNetwork",
    "FusedSampleNetwork",
    "Quantizer",
    "SensorSource",
    "SpatialPooling",
    "SpikeTactLayer",
    "StockSpikeTactLayer",
    "TemporalBinning",
]
