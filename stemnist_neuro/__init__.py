"""Neuromorphic touch: from tactile recordings to a spiking network that runs exactly on Lava."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package does not import torch, Tonic or numba.
_EXPORTS = {
    "adapters.torch": ["collate_events"],
    "datasets.load": ["load_pressure", "load_recordings"],
    "datasets.splits": ["PAPER_SEEDS", "k_folds", "make_split"],
    "datasets.tonic_datasets": [
        "STEMNIST",
        "STMNIST",
        "EvTouch",
        "SimulatedSTEMNIST",
        "TactileDataset",
    ],
    "encoding": ["FixedThreshold", "PercentileThreshold", "encode_pressure"],
    "errors": ["BackendError", "InputError", "UnavailableError"],
    "events": ["EVENT_DTYPE", "EventBatch"],
    "experiments.deployment": ["deploy"],
    "experiments.evaluation": ["evaluate"],
    "experiments.resources": ["fit"],
    "experiments.stemnist_paper": ["reproduce_stemnist"],
    "experiments.sweeping": ["sweep"],
    "experiments.training": ["train"],
    "hardware.lava.runner": ["run_lava"],
    "interchange.netx": ["export_netx"],
    "interchange.nir_export": ["export_nir"],
    "interchange.nir_import": ["import_nir"],
    "interchange.sequential": ["from_snntorch"],
    "networks.engine": ["run_integer"],
    "networks.run": ["Run", "quantize"],
    "reporting.report": ["write_report"],
    "transforms": ["ToFixedFrames"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULE_OF])
