"""Run an integer network on Lava, from any program: Lava itself loads only in the worker."""

from collections.abc import Generator
from contextlib import closing
from typing import Literal

import numpy as np

from stemnist_neuro.errors import UnavailableError, require
from stemnist_neuro.events import Array
from stemnist_neuro.hardware.lava.compat import why_no_lava, why_no_loihi
from stemnist_neuro.hardware.lava.supervisor import Message, supervise
from stemnist_neuro.networks.integer import IntegerNetwork, Response
from stemnist_neuro.progress import progress_bar

LavaBackend = Literal["lava", "lava-fused", "loihi"]

_JOBS = {"lava": "stock", "lava-fused": "fused", "loihi": "loihi"}

#: Input values given to one runtime: 13,000 samples of the paper's SNN. More get another runtime.
MAX_VALUES_PER_RUNTIME = 2**27


def check_available(backend: str) -> None:
    """Raise :class:`UnavailableError`, with the cure, if this backend cannot run here."""
    require(
        backend in _JOBS, f"the Lava backend must be one of {', '.join(_JOBS)}, got {backend!r}"
    )
    if reason := why_no_lava() or (why_no_loihi() if backend == "loihi" else None):
        raise UnavailableError(reason)


def run_lava(
    integer_network: IntegerNetwork,
    frames: Array,
    backend: LavaBackend = "lava",
    *,
    stepwise: bool = False,
    all_layers: bool = False,
    lockstep: bool = False,
) -> Response:
    """Run frames of [samples, steps, *input_shape]. Each sample starts from rest.

    Parameters
    ----------
    backend
        ``"lava"`` is stock processes in Loihi 2's fixed-point simulation, ``"lava-fused"`` is the
        network as one process, and ``"loihi"`` is the stock processes on a chip.
    stepwise
        For ``"lava-fused"``: take one Lava step per frame instead of one per sample.
    all_layers
        For stock processes: return the hidden layers' spikes too.
    lockstep
        Make the simulator wait for every process after each step, as it always does for
        recurrent stock processes. The spikes are the same.
    """
    results = []
    messages = stream_lava(
        integer_network,
        frames,
        backend,
        stepwise=stepwise,
        all_layers=all_layers,
        lockstep=lockstep,
    )
    with closing(messages), progress_bar(f"Running on {backend}", len(frames), "sample") as bar:
        for message in messages:
            results.append(message)
            bar.update(len(message["spikes"]))
    spikes, voltage = (
        np.concatenate([result[key] for result in results]) for key in ("spikes", "voltage")
    )
    return Response(integer_network.network, spikes, voltage)


def stream_lava(
    integer_network: IntegerNetwork,
    frames: Array,
    backend: LavaBackend,
    *,
    stepwise: bool = False,
    all_layers: bool = False,
    lockstep: bool = False,
) -> Generator[Message, None, None]:
    """Yield the ``spikes`` and ``voltage`` of a few samples at a time, as Lava finishes them."""
    check_available(backend)
    require(not stepwise or backend == "lava-fused", "stepwise applies to lava-fused only")
    require(not all_layers or backend != "lava-fused", "lava-fused has no ports for hidden layers")
    flat = integer_network.flatten_frames(frames)
    require(len(flat), "there are no samples to run")
    flags = {"stepwise": stepwise, "all_layers": all_layers, "lockstep": lockstep}
    arguments = integer_network.to_arrays() | {name: np.array(flag) for name, flag in flags.items()}
    per_runtime = max(MAX_VALUES_PER_RUNTIME // flat[0].size, 1)
    for first in range(0, len(flat), per_runtime):
        part = {"frames": flat[first : first + per_runtime]}
        yield from supervise(f"{__package__}.jobs:{_JOBS[backend]}", arguments | part)
