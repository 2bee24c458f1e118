"""Learn characters by STDP with no labels, and see how much of the accuracy is due to it."""

from stemnist_neuro import SimulatedSTEMNIST, StdpModel, run_stdp

data = SimulatedSTEMNIST(train=None, writers=6, repetitions=5)
summary = run_stdp(data, StdpModel("prototype", neurons=100), a_plus=0.15).summary()
for group in ("accuracy", "frozen_control", "no_network"):
    for readout, accuracy in summary[group].items():
        print(f"{group}, {readout}: {accuracy:.1%} ({summary['data']})")
