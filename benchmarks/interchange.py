"""Our exports in other tools' own loaders: NIR in Norse, and NetX in lava-dl (Four-Q re-encoding).

It needs those two libraries; docs/benchmarks.md says how to install them.
"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.timing import FOUR_Q, FOUR_Q_SPLIT
from stemnist_neuro import export_netx, export_nir, load_recordings, run_integer, train
from stemnist_neuro.hardware.lava.supervisor import supervise
from stemnist_neuro.interchange.netx import LOADER_ARGUMENTS
from stemnist_neuro.networks.inputs import spread_out

#: lava-dl resets at powers of two only.
INTERVAL = 32


def in_norse(path, frames):
    """Spike counts, [samples, classes]."""
    import nir
    import norse.torch
    import torch

    module, state, total = norse.torch.from_nir(nir.read(path), dt=1e-4), None, 0
    with torch.no_grad():
        for step in torch.from_numpy(frames).float().unbind(1):
            spikes, state = module(step, state)
            total = total + spikes
    return total.numpy()


def in_lava_dl(arguments):
    """A job for our worker, which keeps Lava from hanging. NetX takes (column, row, channel)."""
    from lava.lib.dl import netx
    from lava.magma.core.run_conditions import RunSteps
    from lava.magma.core.run_configs import Loihi2SimCfg
    from lava.proc.io import sink, source

    frames, path = arguments["frames"], arguments["path"].tobytes().decode()
    network = netx.hdf5.Network(path, reset_interval=INTERVAL, **LOADER_ARGUMENTS)
    padded = np.pad(frames, [(0, 1), (0, INTERVAL - frames.shape[1]), (0, 0), (0, 0), (0, 0)])
    data = padded.reshape(-1, *frames.shape[2:]).T.astype(np.int32)
    player, recorder = (
        source.RingBuffer(data=data),
        sink.RingBuffer(shape=network.out.shape, buffer=data.shape[-1]),
    )
    player.s_out.connect(network.inp)
    network.out.connect(recorder.a_in)
    network.run(RunSteps(data.shape[-1]), Loihi2SimCfg(select_tag="fixed_pt"))
    spikes = recorder.data.get().T[len(network.layers) :][: len(frames) * INTERVAL]
    network.stop()
    yield {"spikes": spikes.reshape(len(frames), INTERVAL, -1)[:, : frames.shape[1]].copy()}


if __name__ == "__main__":
    from stemnist_neuro.networks.training.modules import SnnTorchNetwork

    recordings = load_recordings(FOUR_Q)
    run = train(recordings, "paper-snn", split=FOUR_Q_SPLIT, epochs=10)
    inputs = run.frames(recordings.batch.take(spread_out(len(recordings), 200)))
    with tempfile.TemporaryDirectory() as folder:
        export_nir(run, nir_file := Path(folder, "a.nir"))
        ours = SnnTorchNetwork(run.network, run.weights).predict(inputs)
        differing = np.sum(in_norse(nir_file, inputs).argmax(1) != ours)
        print(f"Norse: {differing} of 200 predictions differ")
        export_netx(run, netx_file := Path(folder, "a.net"))
        message = {"frames": inputs[::4].copy(), "path": np.frombuffer(bytes(netx_file), np.uint8)}
        (found,) = supervise("benchmarks.interchange:in_lava_dl", message)
        expected = run_integer(run.integer_network, inputs[::4]).spikes
        differing = np.sum(found["spikes"] != expected)
        print(f"lava-dl: {differing} outputs differ, among {expected.sum()} spikes of 50 samples")
