"""Import Lava 0.10 on Python 3.10 to 3.12, and say what is missing where it is absent."""

import dataclasses
import importlib
import importlib.util
import multiprocessing
import sys
from functools import partial
from typing import Any
from unittest.mock import patch

from stemnist_neuro.errors import UnavailableError

#: What Intel's Lava extension adds, and a run on the chip needs.
LOIHI_MODULES = {
    "lava.proc.embedded_io.spike": "the spike adapters",
    "lava.magma.core.model.c.model": "the embedded processors' models",
    "lava.magma.core.model.nc.model": "the neuron cores' models",
}


def why_no_lava() -> str | None:
    """Why Lava cannot run here, and how to get it; None if it can. Does not import Lava."""
    if sys.platform == "win32":
        return "Lava's worker needs fork and process groups; on Windows, use WSL"
    if _has_module("lava.magma"):
        return None
    if sys.version_info >= (3, 13):
        return (
            "Lava does not support Python 3.13; in a clone, use `uv run --python 3.12 "
            "stemnist-neuro`"
        )
    return (
        "Lava is not installed, and pip refuses it after Python 3.10; in a clone, use "
        "`uv run stemnist-neuro` or `uv pip install '.[lava]'`"
    )


def why_no_loihi() -> str | None:
    """What a run on a chip lacks here; None if Intel's extension is installed."""
    missing = [
        f"{module} ({role})" for module, role in LOIHI_MODULES.items() if not _has_module(module)
    ]
    if not missing:
        return None
    return why_no_lava() or (
        f"Intel's Lava extension for Loihi is not installed: {', '.join(missing)} are missing. "
        "Intel gives it, with access to a chip, to members of its Neuromorphic Research "
        "Community (INRC). The backend 'lava' simulates the same graph"
    )


def import_lava() -> None:
    """Make ``import lava...`` work. Call it first. Like Lava, it makes fork the start method."""
    if reason := why_no_lava():
        raise UnavailableError(reason)
    # Lava sets the start method on import, which fails once tqdm or a DataLoader has made a lock.
    forced = partial(multiprocessing.set_start_method, force=True)
    with (
        patch("dataclasses.dataclass", _hashable_encoder),
        patch("multiprocessing.set_start_method", forced),
    ):
        importlib.import_module("lava.magma.compiler.var_model")
        importlib.import_module("lava.magma.runtime.message_infrastructure.multiprocessing")


def _hashable_encoder(
    cls: Any = None, /, *, _dataclass: Any = dataclasses.dataclass, **options: Any
) -> Any:
    """Python 3.11 refuses an unhashable field default, and Lava uses a ``ByteEncoder`` as one."""
    if getattr(cls, "__name__", None) == "ByteEncoder":
        options["unsafe_hash"] = True
    return _dataclass(cls, **options)


def _has_module(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:
        return False
