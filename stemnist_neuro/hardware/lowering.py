"""An integer network as the chip holds it: populations of LIF neurons and sparse matrices."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_matrix

from stemnist_neuro.events import Array
from stemnist_neuro.networks.integer import (
    COARSE_EXP,
    DECAY_ONE,
    MAX_WEIGHT,
    MIN_WEIGHT,
    IntegerNetwork,
)
from stemnist_neuro.networks.wiring import Wiring, wire

#: Matrices of eight-bit weights from one source, each with its exponent. Their sums add up.
Synapses = list[tuple[csr_matrix, int]]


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
    weights: Synapses
    du: int
    dv: int
    vth: int
    bias: Array
    recurrent: Synapses = field(default_factory=list)
    drive: Synapses = field(default_factory=list)

    @property
    def neurons(self) -> int:
        return len(self.bias)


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
                weights=_in_eight_bits(
                    weights if summing is None else weights @ summing, layer.weight_exp
                ),
                du=layer.du,
                dv=layer.dv,
                vth=layer.vth,
                bias=np.resize(layer.bias, placed.neurons),
                recurrent=_in_eight_bits(layer.recurrent, layer.weight_exp)
                if layer.recurrent.any()
                else [],
                drive=_in_eight_bits(drive, layer.drive_exp) if drive.any() else [],
            )
        )
        summing = _windows(wiring) if placed.pool and placed.pool.mode == "sum" else None
        if placed.pool and placed.pool.mode == "max":
            windows, forget = _windows(wiring), DECAY_ONE - 1
            no_bias = np.zeros(windows.shape[0], int)
            populations.append(
                Population(
                    f"{placed.name}_pool",
                    index,
                    True,
                    [(2 * windows, 0)],
                    forget,
                    forget,
                    1,
                    no_bias,
                )
            )
    return populations


def _in_eight_bits(weights: Array | csr_matrix, exponent: int) -> Synapses:
    """Give each weight that eight bits cannot hold a second, coarser synapse."""
    fine = csr_matrix(weights, dtype=np.int32).sorted_indices()
    coarse = fine.copy()
    too_large = (fine.data < MIN_WEIGHT) | (fine.data > MAX_WEIGHT)
    coarse.data = (fine.data >> (COARSE_EXP + 1) << 1) * too_large
    fine.data -= coarse.data << COARSE_EXP
    for matrix in (fine, coarse):
        matrix.eliminate_zeros()
    return [(fine, exponent), (coarse, exponent + COARSE_EXP)][: 2 if coarse.nnz else 1]


def _windows(wiring: Wiring) -> csr_matrix:
    members = np.flatnonzero(wiring.pooled_into >= 0)
    shape = len(wiring.first_in_window), len(wiring.pooled_into)
    return _matrix(np.ones(len(members)), wiring.pooled_into[members], members, shape)


def _matrix(values: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> csr_matrix:
    matrix = csr_matrix((values.astype(np.int32), (rows, columns)), shape)
    matrix.eliminate_zeros()
    return matrix
