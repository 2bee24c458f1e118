"""Afferents and STDP networks, simulated in Brian2."""
