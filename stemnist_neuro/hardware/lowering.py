"""An integer network as the chip holds it: populations of LIF neurons and sparse matrices."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from stemnist_neuro.events import Array
from stemnist_neuro.networks.integer import DECAY_ONE, IntegerNetwork
from stemnist_neuro.networks.wiring import Wiring, wire


@dataclass(frozen=True, eq=False)
class Population:
    """Neurons and the synapses that lead to them. Fields mean what they do in ``IntegerLayer``.

    Attributes
    ----------
    layer
        The index of the layer that these neurons belong to.
    is_pool
        Whether they only max-pool that layer's spikes.
    weights
        [neurons, neurons of the population before].
    """

    name: str
    layer: int
    is_pool: bool
    weights: csr_matrix
    weight_exp: int
    du: int
    dv: int
    vth: int
    bias: Array
    recurrent: csr_matrix | None = None
    drive: csr_matrix | None = None
    drive_exp: int = 0

    @property
    def neurons(self) -> int:
        return int(self.weights.shape[0])


def lower(integer_network: IntegerNetwork) -> list[Population]:
    """Unroll convolutions, and turn pooling into synapses.

    Max-pooling of spikes is a population that fires on any input. Sum-pooling needs no neurons:
    each member of a window gets the window's weights in the next layer.
    """
    network = integer_network.network
    populations, summing = [], None
    for index, (placed, layer, wiring) in enumerate(
        zip(network.placed, integer_network.layers, wire(network), strict=True)
    ):
        neuron, source, packed = wiring.synapses()
        weights = _matrix(
            layer.weight.take(wiring.weight_order)[packed],
            neuron,
            source,
            (placed.neurons, len(wiring.first_run) - 1),
        )
        drive = np.resize(layer.drive, (placed.neurons, 1)).astype(np.int32)
        populations.append(
            Population(
                name=placed.name,
                layer=index,
                is_pool=False,
                weights=weights if summing is None else (weights @ summing).sorted_indices(),
                weight_exp=layer.weight_exp,
                du=layer.du,
                dv=layer.dv,
                vth=layer.vth,
                bias=np.resize(layer.bias, placed.neurons),
                recurrent=csr_matrix(layer.recurrent.astype(np.int32))
                if layer.recurrent.any()
                else None,
                drive=csr_matrix(drive) if drive.any() else None,
                drive_exp=layer.drive_exp,
            )
        )
        summing = _windows(wiring) if placed.pool and placed.pool.mode == "sum" else None
        if placed.pool and placed.pool.mode == "max":
            windows, forget = _windows(wiring), DECAY_ONE - 1
            settings: Any = {
                "weight_exp": 0,
                "du": forget,
                "dv": forget,
                "vth": 1,
                "bias": np.zeros(windows.shape[0], int),
            }
            populations.append(
                Population(f"{placed.name}_pool", index, True, 2 * windows, **settings)
            )
    return populations


def _windows(wiring: Wiring) -> csr_matrix:
    members = np.flatnonzero(wiring.pooled_into >= 0)
    shape = len(wiring.first_in_window), len(wiring.pooled_into)
    return _matrix(np.ones(len(members)), wiring.pooled_into[members], members, shape)


def _matrix(values: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_matrix:
    matrix = csr_matrix((values.astype(np.int32), (rows, columns)), shape)
    matrix.eliminate_zeros()
    return matrix
