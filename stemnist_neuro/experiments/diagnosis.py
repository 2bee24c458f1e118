"""What works on this machine. Each library is really imported, and Lava really runs."""

import importlib
import platform
from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from stemnist_neuro.datasets.cache import cache_folder
from stemnist_neuro.errors import UnavailableError
from stemnist_neuro.files import check_free

_LIBRARIES = {
    "numpy": "numpy",
    "h5py": "h5py",
    "numba": "numba",
    "torch": "torch",
    "snntorch": "snntorch",
    "tonic": "tonic",
    "brian2": "brian2",
    "pyserial": "serial",
    "nir": "nir",
}


def diagnose() -> dict[str, dict[str, Any]]:
    """Return ``{name: {"usable": bool, "detail": str}}``; the detail is a version or a cure."""
    probes: dict[str, Callable[[], str]] = {
        "python": platform.python_version,
        **{name: partial(_library, name, module) for name, module in _LIBRARIES.items()},
        "lava": _lava,
        "loihi": _loihi,
        "cuda": _cuda,
        "compiler": _compiler,
        "cache": _cache,
    }
    checks = {}
    for name, probe in probes.items():
        try:
            checks[name] = {"usable": True, "detail": probe()}
        except Exception as error:  # A broken install can raise anything, and is what we look for.
            checks[name] = {"usable": False, "detail": str(error).partition("\n")[0]}
    return checks


def _library(distribution: str, module: str) -> str:
    importlib.import_module(module)
    return metadata.version(distribution)


def _lava() -> str:
    from stemnist_neuro.hardware.lava.runner import run_lava
    from stemnist_neuro.networks.description import Dense, Network
    from stemnist_neuro.networks.quantization import quantize_network

    network = Network((1, 1, 1), (Dense("probe", 1, bias=False),))
    response = run_lava(
        quantize_network(network, {"probe.weight": np.array([[0.6]])}), np.ones((1, 4, 1, 1, 1))
    )
    if response.spikes.ravel().tolist() != [0, 1, 0, 1]:
        raise UnavailableError("a test neuron gave the wrong spikes; reinstall lava-nc 0.10.0")
    return f"{metadata.version('lava-nc')}; a test neuron ran"


def _loihi() -> str:
    from stemnist_neuro.hardware.lava.runner import check_available

    check_available("loihi")
    return "Intel's extension is installed; no chip was contacted"


def _cuda() -> str:
    import torch

    if not torch.cuda.is_available():
        raise UnavailableError("torch sees no GPU; training runs on the CPU")
    return torch.cuda.get_device_name()


def _compiler() -> str:
    from stemnist_neuro.networks.biophysical.standalone import find_compiler

    if not find_compiler():
        raise UnavailableError("g++ or make is missing, so Brian2 runs in its slow runtime mode")
    return "Brian2 can run in C++ standalone mode"


def _cache() -> str:
    check_free(cache_folder() / "packed" / "probe")
    return str(cache_folder())
