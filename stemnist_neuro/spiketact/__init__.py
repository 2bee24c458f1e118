"""SpikeTact: a simulated skin, its receptors, and the layer that turns their spikes into tokens."""
