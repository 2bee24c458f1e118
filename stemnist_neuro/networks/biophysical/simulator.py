"""Choose between Brian2's two ways to run."""

import logging
from typing import TYPE_CHECKING, Literal, TypeAlias

from stemnist_neuro.errors import UnavailableError, require
from stemnist_neuro.networks.biophysical.jobs import Blueprint
from stemnist_neuro.networks.biophysical.standalone import Standalone, find_compiler

if TYPE_CHECKING:
    from stemnist_neuro.networks.biophysical.runtime import Runtime

Mode = Literal["auto", "standalone", "runtime"]
Simulator: TypeAlias = "Standalone | Runtime"

_NO_COMPILER = "No C++ compiler was found (g++ or $CXX, and make)"

logger = logging.getLogger(__name__)


def choose_mode(mode: Mode) -> Mode:
    """Turn ``"auto"`` into the mode that will run, and say so if that is the slow one."""
    require(
        mode in ("auto", "standalone", "runtime"),
        f"mode must be auto, standalone or runtime, got {mode!r}",
    )
    if mode != "auto":
        return mode
    if find_compiler():
        return "standalone"
    logger.warning("%s, so Brian2 runs in runtime mode: the same spikes, far slower", _NO_COMPILER)
    return "runtime"


def open_simulator(
    blueprint: Blueprint, capacity: int, mode: Mode, workers: int | None
) -> Simulator:
    """``workers`` is the most processes at once; None takes one per core."""
    require(workers is None or workers >= 1, f"workers must be 1 or more, got {workers}")
    if choose_mode(mode) == "runtime":
        from stemnist_neuro.networks.biophysical.runtime import Runtime

        return Runtime(blueprint)
    compiler = find_compiler()
    if compiler is None:
        raise UnavailableError(f"{_NO_COMPILER}; install one, or choose the runtime mode")
    from joblib import cpu_count

    return Standalone(blueprint, capacity, compiler, workers or cpu_count())
