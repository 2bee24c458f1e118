"""One Lava graph from 84 channels of spikes, through the SpikeTact layer, to a class."""

from stemnist_neuro import (
    SpikeTactFormatter,
    SpikeTactTouches,
    quantize,
    run_integer,
    simulate_touches,
    train,
)
from stemnist_neuro.hardware.lava.processes import ClassReadout, FusedSampleNetwork, SpikeTactLayer
from stemnist_neuro.networks.description import Dense, Integrator, Network
from stemnist_neuro.networks.presets import Model

# isort: split
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc.io.source import RingBuffer

formatter = SpikeTactFormatter()
layers = Dense("hidden", 48), Dense("readout", 4, Integrator())
model = Model("touches", Network((formatter.dimensions, 1, 1), layers), (formatter,))
run = train(
    SpikeTactTouches(train=None, per_class=60, n_classes=4), model, epochs=30, batch_size=16
)

spikes, labels = simulate_touches(5, seed=1, classes=4)
source = RingBuffer(data=spikes.transpose(1, 2, 0))
layer = SpikeTactLayer(formatter=formatter, sample_steps=1000, whole_samples=True)
classifier = FusedSampleNetwork(network=quantize(run), steps=100)
readout = ClassReadout(shape=(4,), samples=len(spikes), steps_per_sample=1)
source.s_out.connect(layer.s_in)
layer.s_out.connect(classifier.s_in)
classifier.v_out.connect(readout.s_in)
readout.run(RunSteps(len(spikes)), Loihi2SimCfg(select_tag="fixed_pt"))
predictions = readout.predictions.get()
readout.stop()

assert (
    predictions == run_integer(quantize(run), formatter(spikes)[..., None, None]).predictions
).all()
print(f"Lava classified {(predictions == labels).sum()} of {len(labels)} new simulated touches")
