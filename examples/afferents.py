"""Press one taxel for a second, and count each kind of afferent's spikes."""

import numpy as np

from stemnist_neuro import Afferents, respond_to_pressure

afferents = Afferents(mm_per_unit=0.01)
pressure = np.zeros((240, 16, 16))
pressure[:, 8, 8] = np.interp(np.arange(240) / 120, [0.3, 0.35, 1.35, 1.4], [0, 100, 100, 0])
(events,) = respond_to_pressure([pressure], 120, afferents)

print("      onset  hold  release")
for number, population in enumerate(afferents.populations):
    under_the_pin = events[(events["x"] == 8) & (events["y"] == number * 16 + 8)]
    onset, hold, release = np.histogram(under_the_pin["t"] / 1e6, [0, 0.4, 1.35, 2])[0]
    print(f"{population.name:<5}{onset:>6}{hold:>6}{release:>9}")
