"""What a network needs of a Loihi 2: an estimate from published limits, not Intel's compiler."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.hardware.lowering import Population, Synapses, lower
from stemnist_neuro.networks.engine import layer_spikes, run_integer
from stemnist_neuro.networks.integer import IntegerNetwork


@dataclass(frozen=True)
class Chip:
    """Loihi 2's limits as reported in public, and our assumptions about its memory."""

    cores: int = 128
    neurons_per_core: int = 8192
    bytes_per_core: int = 192 * 1024
    weight_bits: int = 8
    #: Current and voltage of 24 bits each, and a bias of 16.
    bytes_per_neuron: int = 8
    #: Each core keeps one table entry for each input of its population.
    bytes_per_input: int = 4


LOIHI_2 = Chip()


@dataclass(frozen=True)
class PopulationFit:
    """A layer's or a max-pool's share. ``cores`` is None if no number of cores would do."""

    name: str
    neurons: int
    synapses: int
    memory_bytes: int
    cores: int | None


@dataclass(frozen=True)
class Fit:
    populations: tuple[PopulationFit, ...]
    chip: Chip

    @property
    def cores(self) -> int:
        return sum(population.cores or 0 for population in self.populations)

    @property
    def problem(self) -> str | None:
        """Why the network does not fit one chip, or None if it does."""
        for population in self.populations:
            if population.cores is None:
                return (
                    f"layer {population.name}: one neuron's inputs exceed a core's memory; pool "
                    "its input first"
                )
        largest = max(self.populations, key=lambda population: population.cores or 0)
        if self.cores > self.chip.cores:
            return (
                f"needs {self.cores} cores, and a chip has {self.chip.cores}; layer "
                f"{largest.name} takes {largest.cores}, so give it fewer channels or a smaller "
                "input"
            )
        return None

    @property
    def fits(self) -> bool:
        return self.problem is None


def estimate_fit(integer_network: IntegerNetwork, chip: Chip = LOIHI_2) -> Fit:
    """Count what each population needs, with convolutions unrolled and no core shared."""
    return Fit(
        tuple(_fit_population(population, chip) for population in lower(integer_network)), chip
    )


def measure_activity(integer_network: IntegerNetwork, frames: Array) -> dict[str, dict[str, float]]:
    """Each population's mean ``spikes`` and ``synaptic_operations`` per sample of ``frames``.

    A synaptic operation is one spike, binary or graded, that reaches one non-zero weight.
    """
    response = run_integer(integer_network, frames, all_layers=True)
    layers = layer_spikes(integer_network.network, response.spikes)
    arriving = np.count_nonzero(integer_network.flatten_frames(frames), axis=(0, 1))
    activity = {}
    for population in lower(integer_network):
        fired = layers[population.layer][population.is_pool].sum(axis=(0, 1), dtype=np.int64)
        operations = _operations(population.weights, arriving)
        operations += _operations(population.recurrent, fired)
        operations += _operations(population.drive, np.prod(frames.shape[:2], keepdims=True))
        activity[population.name] = {
            "spikes": float(fired.sum() / len(frames)),
            "synaptic_operations": float(operations / len(frames)),
        }
        arriving = fired
    return activity


def _operations(synapses: Synapses, spikes_per_source: Array) -> int:
    return sum(int(spikes_per_source[weights.indices].sum()) for weights, _ in synapses)


def _fit_population(population: Population, chip: Chip) -> PopulationFit:
    matrices = [m for m, _ in population.weights + population.recurrent + population.drive]
    fan_in = sum(np.diff(matrix.indptr) for matrix in matrices)
    synapses, inputs = int(np.sum(fan_in)), sum(matrix.shape[1] for matrix in matrices)
    # A synapse holds its weight and the index of its neuron within the core.
    index_bits = (min(population.neurons, chip.neurons_per_core) - 1).bit_length()
    synapse_bytes = (chip.weight_bits + index_bits) / 8
    memory = math.ceil(synapses * synapse_bytes) + population.neurons * chip.bytes_per_neuron
    room = chip.bytes_per_core - inputs * chip.bytes_per_input
    if room < np.max(fan_in) * synapse_bytes + chip.bytes_per_neuron:
        return PopulationFit(population.name, population.neurons, synapses, memory, None)
    cores = max(math.ceil(population.neurons / chip.neurons_per_core), math.ceil(memory / room))
    return PopulationFit(
        population.name,
        population.neurons,
        synapses,
        memory + cores * inputs * chip.bytes_per_input,
        cores,
    )
