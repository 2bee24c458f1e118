"""A trainer's state after an epoch, kept in the cache so that a killed training can go on."""

import hashlib
import logging
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from stemnist_neuro import __version__
from stemnist_neuro.datasets.cache import cache_folder, store
from stemnist_neuro.datasets.recordings import Recordings
from stemnist_neuro.networks.description import Network
from stemnist_neuro.networks.quantization import Grid
from stemnist_neuro.networks.training.trainer import Epoch, Trainer
from stemnist_neuro.stored import json_as_array, json_from_array

logger = logging.getLogger(__name__)


def checkpoint_path(trainer: Trainer, validation: Recordings) -> Path:
    """Named after all that decides a new trainer's course, so only the same training finds it."""
    settings = trainer.model, trainer.seed, trainer.engine, trainer.device
    data = trainer.data.digest(), validation.digest()
    digest = hashlib.sha256(repr((__version__, torch.__version__, settings, data)).encode())
    digest.update(save(trainer.module.weights()))
    return cache_folder() / "checkpoints" / f"{digest.hexdigest()[:32]}.safetensors"


def save_checkpoint(trainer: Trainer, path: Path) -> None:
    facts = {
        "network": trainer.module.network.to_json(),
        "grids": trainer.grids and [asdict(grid) for grid in trainer.grids],
        "history": [asdict(epoch) for epoch in trainer.history],
    }
    arrays = trainer.module.weights() | {"facts": json_as_array(facts)}
    for index, moments in trainer.optimizer.state_dict()["state"].items():
        arrays |= {f"{index} {name}": value.cpu().numpy() for name, value in moments.items()}
    store(path, lambda scratch: scratch.write_bytes(save(arrays)))


def restore_checkpoint(trainer: Trainer, path: Path) -> None:
    """Bring a new trainer to the saved epoch, if there is one."""
    try:
        arrays = load(path.read_bytes())
    except (OSError, SafetensorError):
        return
    facts = json_from_array(arrays["facts"])
    network = Network.from_json(facts["network"])
    trainer.grids = facts["grids"] and tuple(Grid(**grid) for grid in facts["grids"])
    trainer.history = [Epoch(**epoch) for epoch in facts["history"]]
    trainer.start(network, {key: arrays[key] for key in network.weight_shapes})
    saved = trainer.optimizer.state_dict()
    for key, array in arrays.items():
        index, _, name = key.partition(" ")
        if name:
            saved["state"].setdefault(int(index), {})[name] = torch.tensor(array)
    trainer.optimizer.load_state_dict(saved)
    logger.info("Resuming an interrupted training after epoch %d", len(trainer.history))
