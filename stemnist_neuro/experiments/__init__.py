"""Protocols: training, scoring, and the whole way from recordings to Lava."""
