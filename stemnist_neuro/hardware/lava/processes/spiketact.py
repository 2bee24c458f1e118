"""The SpikeTact formatting layer as Lava processes, in floating and in fixed point.

None of them delays its output. The floating-point models also take real values, such as rates.
The fixed-point ones keep whole numbers, which saturate at Loihi's 24 bits.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from lava.magma.core.decorator import implements, requires, tag
from lava.magma.core.model.py.model import PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyInPort, PyOutPort
from lava.magma.core.model.py.type import LavaPyType
from lava.magma.core.model.sub.model import AbstractSubProcessModel
from lava.magma.core.process.ports.ports import InPort, OutPort
from lava.magma.core.process.process import AbstractProcess
from lava.magma.core.resources import CPU
from lava.magma.core.sync.protocols.loihi_protocol import LoihiProtocol

from stemnist_neuro.errors import require
from stemnist_neuro.events import Array
from stemnist_neuro.spiketact.formatter import MAX_LEVELS, SpikeTactFormatter, ends_bin, pool_matrix

_LARGEST_FIXED = 2**23 - 1


class TemporalBinning(AbstractProcess):
    """Send each channel's sum on the last step of a bin, and zeros on the other steps.

    Parameters
    ----------
    sample_steps
        Bins start anew after this many steps, so a sample's last bin may be shorter. None is one
        endless recording.
    whole_samples
        Take (channels, sample_steps) and send (bins, channels), in one Lava step.
    """

    def __init__(
        self,
        *,
        channels: int,
        bin_steps: int = 10,
        sample_steps: int | None = None,
        whole_samples: bool = False,
        name: str | None = None,
    ) -> None:
        require(
            min(channels, bin_steps) >= 1 and (sample_steps is None or sample_steps >= 1),
            "channels, bin_steps and sample_steps must be positive, got "
            f"{channels}, {bin_steps} and {sample_steps}",
        )
        require(sample_steps or not whole_samples, "whole_samples needs sample_steps")
        super().__init__(bin_steps=bin_steps, sample_steps=sample_steps, name=name)
        if sample_steps and whole_samples:
            self.s_in = InPort(shape=(channels, sample_steps))
            self.s_out = OutPort(shape=(-(-sample_steps // bin_steps), channels))
        else:
            self.s_in, self.s_out = InPort(shape=(channels,)), OutPort(shape=(channels,))


class SpatialPooling(AbstractProcess):
    """``s_out[..., j]`` is the sum of the ``s_in[..., i]`` with ``pools[i] == j``.

    Parameters
    ----------
    pools
        Each channel's place in the output, such as a formatter's ``pools``.
    bins
        Take (bins, channels) in each step instead of (channels,).
    """

    def __init__(
        self, *, pools: Sequence[int] | Array, bins: int | None = None, name: str | None = None
    ) -> None:
        matrix = pool_matrix(pools)
        super().__init__(matrix=matrix, name=name)
        leading = () if bins is None else (bins,)
        self.s_in = InPort(shape=(*leading, matrix.shape[1]))
        self.s_out = OutPort(shape=(*leading, matrix.shape[0]))


class Quantizer(AbstractProcess):
    """``s_out = clip(floor(s_in), 0, levels - 1)``."""

    def __init__(self, *, shape: tuple[int, ...], levels: int = 8, name: str | None = None) -> None:
        require(2 <= levels <= MAX_LEVELS, f"levels must be 2 to {MAX_LEVELS:,}, got {levels}")
        super().__init__(levels=levels, name=name)
        self.s_in, self.s_out = InPort(shape=shape), OutPort(shape=shape)


class SpikeTactLayer(AbstractProcess):
    """Binning, pooling and quantising in a row, with the settings of ``formatter``.

    ``sample_steps`` and ``whole_samples`` are those of :class:`TemporalBinning`.

    Attributes
    ----------
    s_in
        Spike counts, (channels,); with ``whole_samples``, (channels, sample_steps).
    s_out
        A token on the last step of each bin and else zeros, (dimensions,); with
        ``whole_samples``, (bins, dimensions).
    parts
        The processes inside, from input to output.
    """

    latency_steps = 0

    def __init__(
        self,
        *,
        formatter: SpikeTactFormatter | None = None,
        sample_steps: int | None = None,
        whole_samples: bool = False,
        name: str | None = None,
    ) -> None:
        formatter = formatter or SpikeTactFormatter()
        binning = TemporalBinning(
            channels=formatter.channels,
            bin_steps=formatter.bin_steps,
            sample_steps=sample_steps,
            whole_samples=whole_samples,
        )
        bins = binning.s_out.shape[0] if whole_samples else None
        pooling = SpatialPooling(pools=formatter.pools, bins=bins)
        super().__init__(name=name)
        quantizer = Quantizer(shape=pooling.s_out.shape, levels=formatter.levels)
        self.parts: tuple[Any, ...] = binning, pooling, quantizer
        self.s_in, self.s_out = InPort(shape=binning.s_in.shape), OutPort(shape=pooling.s_out.shape)

    def models(self, *, fixed_point: bool = True) -> dict[Any, Any]:
        """Each part's model, for ``exception_proc_model_map`` or ``Stepper.simulate``."""
        fixed = BinningFixed, PoolingFixed, QuantizerFixed
        floating = BinningFloat, PoolingFloat, QuantizerFloat
        return dict(zip(self.parts, fixed if fixed_point else floating, strict=True))


@implements(proc=SpikeTactLayer, protocol=LoihiProtocol)
class SpikeTactLayerModel(AbstractSubProcessModel):
    def __init__(self, proc: SpikeTactLayer) -> None:
        self.binning, self.pooling, self.quantizer = proc.parts
        proc.s_in.connect(self.binning.s_in)
        for source, target in pairwise(proc.parts):
            source.s_out.connect(target.s_in)
        self.quantizer.s_out.connect(proc.s_out)


class _Float(PyLoihiProcessModel):
    s_in: Any = LavaPyType(PyInPort.VEC_DENSE, float)
    s_out: Any = LavaPyType(PyOutPort.VEC_DENSE, float)

    def receive(self) -> Array:
        return self.s_in.recv().astype(np.float64, copy=False)

    def send(self, values: Array) -> None:
        self.s_out.send(values)


class _Fixed(PyLoihiProcessModel):
    s_in: Any = LavaPyType(PyInPort.VEC_DENSE, np.int32, precision=24)
    s_out: Any = LavaPyType(PyOutPort.VEC_DENSE, np.int32, precision=24)

    def receive(self) -> Array:
        return self.s_in.recv().astype(np.int64)

    def send(self, values: Array) -> None:
        self.s_out.send(np.maximum(np.minimum(values, _LARGEST_FIXED), -_LARGEST_FIXED))


class _Binning(PyLoihiProcessModel):
    total: Any = 0

    def run_spk(self) -> None:
        spikes, bin_steps = self.receive(), self.proc_params["bin_steps"]
        if spikes.ndim == 2:
            self.send(np.add.reduceat(spikes, range(0, spikes.shape[1], bin_steps), axis=1).T)
        elif ends_bin(self.time_step - 1, bin_steps, self.proc_params["sample_steps"]):
            self.send(self.total + spikes)
            self.total = 0
        else:
            self.total = self.total + spikes
            self.s_out.send(np.zeros_like(spikes))


class _Pooling(PyLoihiProcessModel):
    def run_spk(self) -> None:
        self.send((self.proc_params["matrix"] @ self.receive().T).T)


class _Quantizer(PyLoihiProcessModel):
    def run_spk(self) -> None:
        self.s_out.send(
            np.minimum(np.maximum(self.receive() // 1, 0), self.proc_params["levels"] - 1)
        )


@implements(proc=TemporalBinning, protocol=LoihiProtocol)
@requires(CPU)
@tag("floating_pt")
class BinningFloat(_Binning, _Float):
    pass


@implements(proc=TemporalBinning, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class BinningFixed(_Binning, _Fixed):
    pass


@implements(proc=SpatialPooling, protocol=LoihiProtocol)
@requires(CPU)
@tag("floating_pt")
class PoolingFloat(_Pooling, _Float):
    pass


@implements(proc=SpatialPooling, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class PoolingFixed(_Pooling, _Fixed):
    pass


@implements(proc=Quantizer, protocol=LoihiProtocol)
@requires(CPU)
@tag("floating_pt")
class QuantizerFloat(_Quantizer, _Float):
    pass


@implements(proc=Quantizer, protocol=LoihiProtocol)
@requires(CPU)
@tag("fixed_pt")
class QuantizerFixed(_Quantizer, _Fixed):
    pass
