"""Neuromorphic touch: from tactile recordings to a spiking network that runs exactly on Lava."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Names load on first use, so that importing the package does not import torch, Tonic or numba.
_EXPORTS = {
    "adapters.brian": ["to_spike_trains", "to_timed_array"],
    "adapters.torch": ["collate_events"],
    "datasets.load": ["load_pressure", "load_recordings"],
    "datasets.spiketact": ["SpikeTactTouches"],
    "datasets.splits": ["PAPER_SEEDS", "k_folds", "make_split"],
    "datasets.tonic_datasets": [
        "STEMNIST",
        "STMNIST",
        "EvTouch",
        "SimulatedSTEMNIST",
        "TactileDataset",
    ],
    "encoding": ["CausalThreshold", "FixedThreshold", "PercentileThreshold", "encode_pressure"],
    "errors": ["BackendError", "InputError", "UnavailableError"],
    "events": ["EVENT_DTYPE", "EventBatch"],
    "experiments.deployment": ["deploy"],
    "experiments.evaluation": ["evaluate"],
    "experiments.live": ["recognise"],
    "experiments.recording": ["record"],
    "experiments.resources": ["fit"],
    "experiments.spiketact.reproduction": ["reproduce_spiketact"],
    "experiments.stdp": ["run_stdp"],
    "experiments.stemnist_paper": ["reproduce_stemnist"],
    "experiments.sweeping": ["sweep"],
    "experiments.training": ["train"],
    "hardware.lava.runner": ["run_lava"],
    "hardware.lava.spiketact": ["tokenize_on_lava"],
    "hardware.sensor.emulator": ["Emulator"],
    "hardware.sensor.port": ["SerialSensor"],
    "hardware.sensor.settings": ["SensorSettings"],
    "interchange.netx": ["export_netx"],
    "interchange.nir_export": ["export_nir"],
    "interchange.nir_import": ["import_nir"],
    "interchange.sequential": ["from_snntorch"],
    "networks.biophysical.afferent_models": ["Afferents"],
    "networks.biophysical.afferents": ["respond_to_events", "respond_to_pressure"],
    "networks.biophysical.models": ["StdpModel"],
    "networks.biophysical.stdp_network": ["StdpNetwork"],
    "networks.engine": ["run_integer"],
    "networks.run": ["Run", "quantize"],
    "networks.training.token_models": ["SpikingTransformer", "TokenEmbedding"],
    "reporting.report": ["write_report"],
    "spiketact.formatter": ["SpikeTactFormatter"],
    "spiketact.simulation": ["simulate_touches"],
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
