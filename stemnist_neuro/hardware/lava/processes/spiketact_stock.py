"""The formatting layer from Lava's stock Loihi 2 processes only: Sparse, GradedReluVec and LIF."""

from typing import Any

import numpy as np
from lava.magma.core.decorator import implements
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol
from lava.proc.graded.models import PyGradedReluVecModelFixed
from lava.proc.graded.process import GradedReluVec
from lava.proc.lif.models import PyLifModelBitAcc
from lava.proc.lif.process import LIF
from lava.proc.sparse.models import PySparseModelBitAcc
from lava.proc.sparse.process import Sparse
from scipy import sparse

from stemnist_neuro.hardware.lava.spiketact import STOCK_MAX_COUNT, check_stock_limits
from stemnist_neuro.networks.integer import DECAY_ONE, INPUT_SHIFT
from stemnist_neuro.spiketact.formatter import SpikeTactFormatter, pool_matrix

_MODELS = {
    Sparse: PySparseModelBitAcc,
    GradedReluVec: PyGradedReluVecModelFixed,
    LIF: PyLifModelBitAcc,
}
_GRADED_BITS = 16
_LARGE_EXP = 7
_LARGE_WEIGHT = STOCK_MAX_COUNT >> _LARGE_EXP


class StockSpikeTactLayer(AbstractProcess):
    """The tokens of ``SpikeTactLayer``, two steps later. A count may not pass ``STOCK_MAX_COUNT``.

    A LIF neuron fires ``tick`` on the last step of each bin. Each place in a token has three
    graded neurons, which all receive ``x = pooled spikes + the previous step's held``::

        count = relu(x)
        over  = relu(x - (levels - 1) * tick)
        held  = relu(x - STOCK_MAX_COUNT * tick)

    So ``held`` integrates until a tick empties it, and the output ``count - over`` is
    ``min(x, levels - 1)`` on a tick and zero between ticks.

    Attributes
    ----------
    parts
        The processes inside. The first takes the input and the last gives the output.
    """

    latency_steps = 2

    def __init__(
        self,
        *,
        formatter: SpikeTactFormatter | None = None,
        sample_steps: int | None = None,
        name: str | None = None,
    ) -> None:
        formatter = formatter or SpikeTactFormatter()
        check_stock_limits(formatter, sample_steps)
        super().__init__(name=name)
        self.s_in = InPort(shape=(formatter.channels,))
        self.s_out = OutPort(shape=(formatter.dimensions,))

        each, every = sparse.eye(formatter.dimensions), np.ones((formatter.dimensions, 1))
        count, over, held = np.eye(3, dtype=int)[..., None]
        all_three = count + over + held
        pooling = _synapses(sparse.kron(all_three, pool_matrix(formatter.pools)))
        neurons = GradedReluVec(shape=(3 * formatter.dimensions,), vth=0)
        pooling.a_out.connect(neurons.a_in)
        # Weights of both signs must be even, so the exponent halves them again.
        output = _synapses(sparse.kron(2 * (count - over).T, each), exponent=-1)
        neurons.s_out.connect(output.s_in)

        bin_steps = min(formatter.bin_steps, sample_steps or formatter.bin_steps)
        tick = _clock(bin_steps)
        inner = [neurons, tick]
        links = [
            (neurons, sparse.kron(all_three @ held.T, each), 0, neurons),
            (tick, np.kron((1 - formatter.levels) * over, every), 0, neurons),
            (tick, np.kron(-_LARGE_WEIGHT * held, every), _LARGE_EXP, neurons),
        ]
        if sample_steps and sample_steps % bin_steps:
            # A second clock forces a tick on a sample's last step. It fires a step early, because
            # its synapse delays by one.
            inner.append(_clock(sample_steps, head_start=1))
            links.append((inner[-1], [[_LARGE_WEIGHT]], _LARGE_EXP, tick))
        for source, weights, exponent, target in links:
            inner.append(_synapses(weights, exponent))
            source.s_out.connect(inner[-1].s_in)
            inner[-1].a_out.connect(target.a_in)
        self.parts = (pooling, *inner, output)

    def models(self) -> dict[Any, Any]:
        """Lava's own fixed-point model of each part."""
        return {part: _MODELS[type(part)] for part in self.parts}


@implements(proc=StockSpikeTactLayer, protocol=LoihiProtocol)
class StockSpikeTactLayerModel(AbstractSubProcessModel):
    def __init__(self, proc: StockSpikeTactLayer) -> None:
        # Lava finds the parts among a model's attributes.
        for index, part in enumerate(proc.parts):
            setattr(self, f"part_{index}", part)
        proc.s_in.connect(proc.parts[0].s_in)
        proc.parts[-1].a_out.connect(proc.s_out)


def _synapses(weights: Any, exponent: int = 0) -> Any:
    matrix = sparse.csr_matrix(weights, dtype=np.int32)
    matrix.eliminate_zeros()
    return Sparse(weights=matrix, weight_exp=exponent, num_message_bits=_GRADED_BITS)


def _clock(period: int, head_start: int = 0) -> Any:
    """A neuron with no leak, whose bias takes it over the threshold every ``period`` steps."""
    unit = 1 << INPUT_SHIFT
    return LIF(
        shape=(1,), du=DECAY_ONE - 1, dv=0, bias_mant=unit, vth=period - 1, v=head_start * unit
    )
