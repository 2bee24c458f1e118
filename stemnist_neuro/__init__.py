"""Neuromorphic touch: from tactile recordings to a spiking network that runs exactly on Lava."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
