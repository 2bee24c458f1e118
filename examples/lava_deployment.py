"""Run a trained network on Lava: with one call, and then wired into a graph of your own."""

from stemnist_neuro import SimulatedSTEMNIST, quantize, run_integer, run_lava, train
from stemnist_neuro.hardware.lava.processes import ClassReadout, EventPlayer, FusedNetwork

# isort: split
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg

data = SimulatedSTEMNIST(train=None, writers=6, repetitions=5)
run = train(data, "paper-snn", epochs=10)
network, batch = quantize(run), data.recordings.batch.take(range(0, len(data), 50))

expected = run_integer(network, run.frames(batch))
on_stock_processes = run_lava(network, run.frames(batch))
assert not on_stock_processes.differs_from(expected).any()

player = EventPlayer(recordings=batch, transform=run.transform)
fused = FusedNetwork(network=network, reset_interval=player.steps_per_sample)
readout = ClassReadout(
    shape=fused.s_out.shape, samples=len(batch), steps_per_sample=player.steps_per_sample
)
player.s_out.connect(fused.s_in)
fused.s_out.connect(readout.s_in)
readout.run(RunSteps(player.total_steps), Loihi2SimCfg())
predictions = readout.predictions.get().astype(int)
readout.stop()

assert (predictions == expected.predictions).all()
print("Lava read", *(run.classes[label] for label in predictions))
