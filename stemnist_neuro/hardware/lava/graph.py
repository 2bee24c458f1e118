"""A network as stock Lava processes, with many samples streamed through one runtime."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from stemnist_neuro.events import Array
from stemnist_neuro.hardware.lava.compat import import_lava
from stemnist_neuro.hardware.lava.stepping import Stepper
from stemnist_neuro.hardware.lowering import Population, Synapses, lower
from stemnist_neuro.networks.integer import DECAY_ONE, INPUT_BITS, INPUT_SHIFT, IntegerNetwork

import_lava()

from lava.proc.io.source import PySendModelFixed, RingBuffer
from lava.proc.lif.models import PyLifModelBitAcc, PyLifResetModelBitAcc
from lava.proc.lif.process import LIF, LIFReset
from lava.proc.sparse.models import PySparseModelBitAcc
from lava.proc.sparse.process import Sparse
from lava.utils.weightutils import SignMode

_BIT_ACCURATE_MODELS = {
    RingBuffer: PySendModelFixed,
    Sparse: PySparseModelBitAcc,
    LIF: PyLifModelBitAcc,
    LIFReset: PyLifResetModelBitAcc,
}


class StockGraph:
    """A chain of ``Sparse`` and ``LIFReset`` that starts a new sample every ``period`` steps.

    Each ``Sparse`` delays by one step, so population ``k``, counted from 1, meets a sample ``k``
    steps late, and is reset that much later.

    Parameters
    ----------
    frames
        [samples, steps, inputs]. Where ``period`` is longer, silence follows each sample.
    adapters
        For a chip: the classes of the processes that carry spikes in and out.
    source
        A process whose ``s_out`` feeds the graph in place of ``frames``, which then give only the
        shape. The caller supplies its model.
    """

    def __init__(
        self,
        integer_network: IntegerNetwork,
        frames: Array,
        *,
        period: int | None = None,
        all_layers: bool = False,
        adapters: tuple[Any, Any] | None = None,
        source: Any = None,
    ) -> None:
        self.samples, self.steps, inputs = frames.shape
        self.period = period or self.steps
        self.populations = lower(integer_network)
        self.processes: list[Any] = []
        self.feedback: dict[int, list[Any]] = {}
        self.taps: dict[int, Any] = {}

        padded = np.pad(frames, [(0, 0), (0, self.period - self.steps), (0, 0)])
        port = (source or self._add(RingBuffer(data=padded.reshape(-1, inputs).T))).s_out
        if adapters:
            port = self._through(port, adapters[0](shape=port.shape, num_message_bits=INPUT_BITS))
        # The simulator multiplies graded spikes far faster than it selects binary ones, and for
        # spikes of 1 the sums are the same. On a chip, binary spikes are the cheaper ones.
        hidden_bits = 0 if adapters else INPUT_BITS
        for depth, population in enumerate(self.populations, start=1):
            self.last = self._populate(port, population, depth, hidden_bits)
            port = self.last.s_out
            if depth == len(self.populations) or (all_layers and not population.is_pool):
                tap = self._through(port, adapters[1](shape=port.shape)) if adapters else port
                # Lava's pipe to the host: reading a sink's buffer back would cost 28 us a value.
                tap.flag_external_pipe(self.period + len(self.populations) + 1)
                self.taps[depth] = tap

    def models(self) -> dict[Any, Any]:
        """Lava's own fixed-point model of each process."""
        return {process: _BIT_ACCURATE_MODELS[type(process)] for process in self.processes}

    def stream(self, stepper: Stepper) -> Iterator[tuple[Array, Array]]:
        """Yield each sample's spikes, [steps, tapped neurons], and its last voltages."""
        received: dict[int, list[Array]] = {depth: [] for depth in self.taps}
        for stop, tasks in sorted(self._schedule().items()):
            start = stepper.now
            stepper.advance(stop - start)
            for depth, tap in self.taps.items():
                for step in range(start - depth, stop - depth):
                    spikes = tap.external_pipe_csp_recv_port.recv()
                    if step >= 0 and step % self.period < self.steps:
                        received[depth].append(spikes)
            for synapses in tasks:
                if synapses is not None:
                    synapses.a_buff.set(np.zeros(synapses.a_buff.shape, np.int32))
                    continue
                yield (
                    np.hstack([rows[: self.steps] for rows in received.values()]),
                    self.last.v.get(),
                )
                for rows in received.values():
                    del rows[: self.steps]
        stepper.stop()

    def _schedule(self) -> dict[int, list[Any]]:
        """After how many steps to read a result (None), or to empty a recurrent connection.

        A reset clears the neurons but not the spikes in flight, which would reach the next sample.
        """
        schedule: dict[int, list[Any]] = defaultdict(list)
        for start in range(0, self.samples * self.period, self.period):
            schedule[start + len(self.populations) + self.steps].append(None)
            for depth, synapses in self.feedback.items():
                schedule[start + depth] += synapses
        return schedule

    def _populate(self, port: Any, population: Population, depth: int, hidden_bits: int) -> Any:
        neurons = self._add(
            LIFReset(
                shape=(population.neurons,),
                du=population.du,
                dv=population.dv,
                vth=population.vth,
                bias_mant=population.bias,
                bias_exp=INPUT_SHIFT,
                reset_interval=self.period,
                reset_offset=(depth + 1) % self.period,
                name=population.name,
            )
        )

        def connect(source: Any, groups: Synapses, bits: int) -> list[Any]:
            made = [
                Sparse(
                    weights=weights,
                    weight_exp=exponent,
                    sign_mode=SignMode.MIXED,
                    num_message_bits=bits,
                )
                for weights, exponent in groups
            ]
            for synapses in map(self._add, made):
                source.connect(synapses.s_in)
                synapses.a_out.connect(neurons.a_in)
            return made

        connect(port, population.weights, INPUT_BITS if depth == 1 else hidden_bits)
        if population.recurrent:
            self.feedback[depth] = connect(neurons.s_out, population.recurrent, hidden_bits)
        if population.drive:
            always_firing = LIF(
                shape=(1,), du=DECAY_ONE - 1, dv=0, vth=1, bias_mant=2 << INPUT_SHIFT
            )
            connect(self._add(always_firing).s_out, population.drive, hidden_bits)
        return neurons

    def _through(self, port: Any, adapter: Any) -> Any:
        port.connect(self._add(adapter).inp)
        return adapter.out

    def _add(self, process: Any) -> Any:
        self.processes.append(process)
        return process
